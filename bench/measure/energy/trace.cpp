#include "bench/measure/energy/trace.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <future>
#include <memory>
#include <span>
#include <stdexcept>
#include <thread>

#include "core/base/stopwatch.hpp"
#include "core/machine/host.hpp"

namespace memstrata {
namespace {

using Readings = std::span<const TimedReading>;

double power(const TimedReading& from, const TimedReading& to) {
  return (to.joules - from.joules) / (to.seconds - from.seconds);
}

// Over time, by trapezoids. Empty if any reading lacks the sensor.
std::optional<double> mean_of(Readings readings, std::optional<double> Reading::*sensor) {
  double area = 0;
  for (std::size_t r = 1; r < readings.size(); ++r) {
    const auto& before = readings[r - 1].*sensor;
    const auto& after = readings[r].*sensor;
    if (!before || !after) return {};
    area += (*before + *after) / 2 * (readings[r].seconds - readings[r - 1].seconds);
  }
  return area / (readings.back().seconds - readings.front().seconds);
}

}  // namespace

Window analyse(const Trace& trace, double tolerance) {
  constexpr std::size_t parts = 4;
  const Readings all = trace.readings;
  std::vector<std::size_t> changes;
  for (std::size_t r = 1; r < all.size(); ++r) {
    if (all[r].joules > all[r - 1].joules && all[r].seconds >= all.back().seconds / 5) {
      changes.push_back(r);
    }
  }
  if (changes.size() <= parts) {
    throw std::runtime_error("the energy counter hardly moved; a longer --energy-window may help");
  }

  Window window{{.pass_seconds = trace.pass_seconds}, changes.front(), changes.back()};
  window.steady = true;
  window.watts = power(all[window.first], all[window.last]);
  double squares = 0;
  for (std::size_t part = 0; part < parts; ++part) {
    const auto boundary = [&](std::size_t n) {
      return all[changes[n * (changes.size() - 1) / parts]];
    };
    const double deviation = power(boundary(part), boundary(part + 1)) - window.watts;
    squares += deviation * deviation;
    if (std::abs(deviation) > tolerance * window.watts) window.steady = false;
  }
  window.uncertainty = std::sqrt(squares / (parts - 1) / parts);

  const Readings inside = all.subspan(window.first, window.last - window.first + 1);
  window.sampled_watts = mean_of(inside, &Reading::watts);
  window.celsius = mean_of(inside, &Reading::celsius);
  window.clock_hz = mean_of(inside, &Reading::clock_hz);
  if (window.celsius && std::abs(*inside.back().celsius - *inside.front().celsius) > 1) {
    window.steady = false;
  }
  for (const Reading& reading : inside) {
    if (!reading.throttle_reasons) continue;
    window.throttle_reasons = window.throttle_reasons.value_or(0) | *reading.throttle_reasons;
  }
  return window;
}

Trace record(const std::function<Reading()>& meter, double seconds,
             const std::function<std::int64_t()>& run_batch) {
  const Stopwatch clock;
  std::atomic<bool> done = false;
  auto readings = std::async(std::launch::async, [&] {
    unbind_thread(pthread_self());
    std::vector<TimedReading> taken;
    while (!done) {
      const double now = clock.seconds();
      taken.push_back({meter(), now});
      std::this_thread::sleep_for(std::chrono::milliseconds(3));
    }
    return taken;
  });
  std::int64_t passes = 0;
  {
    const std::shared_ptr<void> stop(nullptr, [&done](void*) { done = true; });
    while (clock.seconds() < seconds) passes += run_batch();
  }
  const double elapsed = clock.seconds();
  return {readings.get(), passes > 0 ? elapsed / static_cast<double>(passes) : 0};
}

}  // namespace memstrata
