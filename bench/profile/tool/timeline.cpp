#include "bench/profile/tool/timeline.hpp"

#include <algorithm>

namespace memstrata::profile {

std::uint64_t Timeline::add(Interval interval, std::uint64_t& gap_ns) {
  if (interval.end_ns <= interval.start_ns) return 0;
  if (interval.end_ns > covered_until_) {
    // The new stretch of the run begins as a gap, of which the interval fills the end.
    gaps_.push_back({{covered_until_, interval.end_ns}, &gap_ns});
    gap_ns += interval.end_ns - covered_until_;
    covered_until_ = interval.end_ns;
  }
  const std::uint64_t filled_ns = fill_gaps(interval, gap_ns);
  while (gaps_.size() > max_gaps) gaps_.pop_front();
  return filled_ns;
}

std::uint64_t Timeline::fill_gaps(Interval interval, std::uint64_t& gap_ns) {
  std::uint64_t filled_ns = 0;
  auto gap = std::ranges::partition_point(
      gaps_, [&](const Gap& earlier) { return earlier.interval.end_ns <= interval.start_ns; });
  while (gap != gaps_.end() && gap->interval.start_ns < interval.end_ns) {
    const Interval before{gap->interval.start_ns,
                          std::max(gap->interval.start_ns, interval.start_ns)};
    const Interval after{std::min(gap->interval.end_ns, interval.end_ns), gap->interval.end_ns};
    filled_ns += after.start_ns - before.end_ns;
    *gap->sum_ns -= after.start_ns - before.start_ns;
    gap_ns += before.ns();

    if (after.ns() > 0) {
      gap->interval = after;
      if (before.ns() > 0) gaps_.insert(gap, {before, &gap_ns});
      break;
    }
    if (before.ns() > 0) {
      *gap++ = {before, &gap_ns};
    } else {
      gap = gaps_.erase(gap);
    }
  }
  return filled_ns;
}

}  // namespace memstrata::profile
