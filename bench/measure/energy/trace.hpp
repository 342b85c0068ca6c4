#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "core/family/workload.hpp"
#include "core/machine/energy_meter.hpp"

namespace memstrata {

struct TimedReading : Reading {
  double seconds = 0;
};

// A device's sensors while it did one thing.
struct Trace {
  std::vector<TimedReading> readings;
  double pass_seconds = 0;  // 0 when idle
};

// The part of a trace between two changes of the energy counter, and what it shows. The
// uncertainty is from its quarters.
struct Window : Power {
  std::size_t first = 0;  // readings
  std::size_t last = 0;
  bool steady = false;
  std::optional<double> sampled_watts;  // the instant power, integrated
  std::optional<double> clock_hz;
  std::optional<std::uint64_t> throttle_reasons;
};

// Leaves out the first fifth, in which power settles. The window is steady if the temperature moves
// by 1 degree at most, and each quarter's power is within `tolerance` of the whole. Throws if the
// counter hardly moves.
Window analyse(const Trace& trace, double tolerance);

// Reads the meter from a thread of its own while `run_batch`, which returns its number of passes,
// is called again and again for `seconds`.
Trace record(const std::function<Reading()>& meter, double seconds,
             const std::function<std::int64_t()>& run_batch);

}  // namespace memstrata
