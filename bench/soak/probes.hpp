#pragma once

#include <functional>

#include "bench/soak/targets.hpp"
#include "core/machine/sensors.hpp"

namespace memstrata::soak {

// Reads a target's sensors. It gives those of `watts`, `celsius`, `memory_celsius` and
// `throttled_readings` (0 or 1) that can be read, and the rise of each of `error_counters` since
// the last call.
using Probe = std::function<Counters()>;

Probe make_probe(const Target& target, const Sensors& sensors, const Options& options);

}  // namespace memstrata::soak
