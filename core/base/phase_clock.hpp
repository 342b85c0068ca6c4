#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/base/stopwatch.hpp"

namespace memstrata {

// Adds up the time that passes spend in each phase. `Phase` is an enumeration ending in `count`.
template <class Phase>
class PhaseClock {
 public:
  void begin_pass() {
    ++passes_;
    lap_.restart();
  }

  // Books the time since the last call, and returns it.
  double end(Phase phase) {
    const double seconds = lap_.seconds();
    totals_.at(static_cast<std::size_t>(phase)) += seconds;
    lap_.restart();
    return seconds;
  }

  // Drops the time since the last call.
  void skip() { lap_.restart(); }

  double mean(Phase phase) const {
    return totals_.at(static_cast<std::size_t>(phase)) / static_cast<double>(passes_);
  }

 private:
  std::array<double, static_cast<std::size_t>(Phase::count)> totals_{};
  std::int64_t passes_ = 0;
  Stopwatch lap_;
};

}  // namespace memstrata
