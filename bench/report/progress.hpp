#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "bench/plan/plan.hpp"

namespace memstrata {

// Words the line of progress. It counts only the cases that can run here. The run's list of `cases`
// may grow between calls.
class Progress {
 public:
  explicit Progress(int repetitions) : repetitions_(repetitions) {}

  // Returns the line for a case that starts a repetition, or a later `step` of that repetition.
  // `seconds` have passed since the run began.
  std::string begin(std::span<const Case> cases, const Case& next, const std::string& step,
                    double seconds);

  // Stops waiting for the repetitions that a case has left, since it has ended.
  void finish(std::span<const Case> cases, const Case& ended);

 private:
  void count_new(std::span<const Case> cases);

  int repetitions_;
  int runnable_ = 0;
  std::vector<int> numbers_;  // Each case has its place among the runnable ones, from 1.
  std::vector<int> started_;  // Each case has started this many repetitions.
  std::int64_t all_started_ = 0;
  std::int64_t waiting_ = 0;
};

}  // namespace memstrata
