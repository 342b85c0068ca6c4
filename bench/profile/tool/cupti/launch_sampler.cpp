#include "bench/profile/tool/cupti/launch_sampler.hpp"

#include <algorithm>

#include "bench/profile/tool/session.hpp"

namespace memstrata::profile {
namespace {

// A crash loses the counts of the open pass, so passes are short at first and then grow.
constexpr std::uint64_t first_pass_ns = 2'000'000'000;
constexpr std::uint64_t max_pass_ns = 30'000'000'000;

}  // namespace

void LaunchSampler::start(CUcontext context, CUdevice device) {
  auto counters = std::make_unique<RangeCounters>(cupti_, context, device);
  counters->start_pass();
  counters_ = std::move(counters);
  start_ns_ = clock_ns();
  next_report_ns_ = start_ns_ + first_pass_ns;
  active_ = true;
}

template <class Step>
void LaunchSampler::or_give_up(const Step& step) {
  try {
    step();
  } catch (const std::exception& error) {
    active_ = false;
    counters_.reset();
    with_recorder([&](auto& recorder) {
      set_text(recorder->ledger().header().no_counters_reason, error.what());
    });
  }
}

void LaunchSampler::begin(std::uint32_t correlation) {
  const std::lock_guard lock(mutex_);
  if (!active_ || range_is_open_) return;
  // The counters see the whole GPU, so the launch runs alone. This wait is the program's own work.
  const std::uint64_t entered_ns = clock_ns();
  if (driver_.cuCtxSynchronize() != CUDA_SUCCESS) return;
  const std::uint64_t idle_ns = clock_ns();
  or_give_up([&] {
    counters_->push_range();
    ranges_.push_back({correlation});
    range_is_open_ = true;
  });
  before_ = {idle_ns, clock_ns()};
  with_recorder([&](auto& recorder) { recorder->leave_out({entered_ns, before_.end_ns}); });
}

void LaunchSampler::end(std::uint32_t correlation, bool alone) {
  const std::lock_guard lock(mutex_);
  if (!active_ || !range_is_open_ || ranges_.back().correlation != correlation) {
    with_recorder(
        [&](auto& recorder) { recorder->gpu_calls().counted(correlation, std::nullopt); });
    return;
  }
  range_is_open_ = false;
  const std::uint64_t launched_ns = clock_ns();
  ranges_.back().alone = driver_.cuCtxSynchronize() == CUDA_SUCCESS && alone;
  const std::uint64_t finished_ns = clock_ns();
  or_give_up([&] {
    counters_->pop_range();
    const Interval after{finished_ns, clock_ns()};
    with_recorder(
        [&](auto& recorder) { recorder->gpu_calls().sampled(correlation, before_, after); });
    if (ranges_.size() < RangeCounters::max_ranges && after.end_ns < next_report_ns_) return;
    report_pass();
    counters_->start_pass();
    next_report_ns_ =
        after.end_ns + std::clamp(after.end_ns - start_ns_, first_pass_ns, max_pass_ns);
    with_recorder([&](auto& recorder) { recorder->add_overhead({after.end_ns, clock_ns()}); });
  });
  with_recorder([&](auto& recorder) { recorder->leave_out({launched_ns, clock_ns()}); });
}

void LaunchSampler::report_pass() {
  const std::vector<Counts> counts = counters_->end_pass();
  with_recorder([&](auto& recorder) {
    for (std::size_t range = 0; range < ranges_.size(); ++range) {
      recorder->gpu_calls().counted(ranges_[range].correlation, ranges_[range].alone
                                                                    ? std::optional(counts[range])
                                                                    : std::nullopt);
    }
  });
  ranges_.clear();
}

void LaunchSampler::stop() {
  const std::lock_guard lock(mutex_);
  if (!active_.exchange(false)) return;
  or_give_up([&] {
    if (range_is_open_) counters_->pop_range();
    report_pass();
  });
  counters_.reset();
}

}  // namespace memstrata::profile
