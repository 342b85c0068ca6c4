#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>

namespace memstrata {

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }
  void restart() { start_ = Clock::now(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

// Adds up the time that passes spend in each phase. `Phase` is an enumeration ending in `count`.
template <class Phase>
class PhaseClock {
 public:
  void begin_pass() {
    ++passes_;
    lap_.restart();
  }

  // Adds the time since the last call to the phase, and returns it.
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
