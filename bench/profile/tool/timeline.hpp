// Divides a run into the time in which something ran and the gaps between.

#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>

namespace memstrata::profile {

struct Interval {
  std::uint64_t start_ns, end_ns;

  std::uint64_t ns() const { return end_ns - start_ns; }
};

// Intervals may overlap and may come in any order, as a GPU's come long after the host's. The sums
// are right after each one, unless it is older than the last `max_gaps` gaps.
class Timeline {
 public:
  static constexpr std::size_t max_gaps = 16'384;

  explicit Timeline(std::uint64_t start_ns) : covered_until_(start_ns) {}

  // Adds an interval, and returns how much of it no earlier one covered. The gap just before it is
  // added to `gap_ns`, and is taken back from there as far as a later interval fills it.
  std::uint64_t add(Interval interval, std::uint64_t& gap_ns);

 private:
  struct Gap {
    Interval interval;
    std::uint64_t* sum_ns;
  };

  std::uint64_t fill_gaps(Interval interval, std::uint64_t& gap_ns);

  std::uint64_t covered_until_;
  std::deque<Gap> gaps_;  // They are disjoint, and in the order of time.
};

}  // namespace memstrata::profile
