#pragma once

#include <functional>
#include <string>

#include "bench/cli/options.hpp"
#include "bench/measure/energy/probe.hpp"

namespace memstrata {

// Makes the folder of --energy-trace, if any. Throws UsageError if it cannot be written.
void prepare_trace_folder(const EnergyOptions& options);

// A probe on a real meter. The files of its traces start with `name`.
EnergyProbe make_energy_probe(const EnergyMeter& meter, const EnergyOptions& options,
                              const std::function<void()>& fence, const std::string& name,
                              const std::function<void(const std::string&)>& show_progress);

}  // namespace memstrata
