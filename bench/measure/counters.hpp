#pragma once

#include <optional>

#include "core/family/workload.hpp"
#include "core/machine/machine.hpp"

namespace memstrata {

// The counters that follow from a pass's work and time. The measured clock serves a device that
// does not name its own.
Counters rate_counters(const Work& work, double pass_seconds, const Device& device,
                       std::optional<double> measured_hz = {});

// The rate without launches, if those take more than 1% of a pass. Nothing but the floor if they
// leave so little that its noise would decide the figure.
Counters launch_counters(const Work& work, double pass_seconds, double floor_seconds,
                         double fences_per_pass);

}  // namespace memstrata
