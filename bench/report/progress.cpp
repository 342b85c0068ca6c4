#include "bench/report/progress.hpp"

#include <fmt/format.h>

#include <cmath>

namespace memstrata {
namespace {

std::string time_left_text(double seconds) {
  if (seconds < 100) return fmt::format(", about {:.0f} s left", std::ceil(seconds));
  return fmt::format(", about {:.0f} min left", seconds / 60);
}

}  // namespace

void Progress::count_new(std::span<const Case> cases) {
  for (const Case& planned : cases.subspan(numbers_.size())) {
    if (!planned.obstacle) {
      ++runnable_;
      waiting_ += repetitions_;
    }
    numbers_.push_back(runnable_);
  }
  started_.resize(cases.size());
}

std::string Progress::begin(std::span<const Case> cases, const Case& next, const std::string& step,
                            double seconds) {
  count_new(cases);
  int& started = started_[next.index];
  if (step.empty() && started < repetitions_) {
    ++started;
    ++all_started_;
    --waiting_;
  }
  std::string text = fmt::format("[{}/{}", numbers_[next.index], runnable_);
  if (repetitions_ > 1) text += fmt::format(", repetition {}/{}", started, repetitions_);
  // This repetition and the later ones are assumed to take as long as the earlier ones on average.
  if (all_started_ > 1) {
    text += time_left_text(seconds / static_cast<double>(all_started_ - 1) *
                           static_cast<double>(waiting_ + 1));
  }
  return fmt::format("{}] {}{}{}", text, step, step.empty() ? "" : ": ", next.name);
}

void Progress::finish(std::span<const Case> cases, const Case& ended) {
  count_new(cases);
  if (ended.obstacle) return;
  waiting_ -= repetitions_ - started_[ended.index];
  started_[ended.index] = repetitions_;
}

}  // namespace memstrata
