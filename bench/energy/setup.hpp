#pragma once

#include <functional>
#include <string>

#include "bench/energy/probe.hpp"
#include "bench/options.hpp"
#include "core/nvml.hpp"

namespace memstrata {

// The device's meter: NVML's for a GPU, powercap for CPUs. Throws, with the reason, if it has none.
EnergyMeter open_energy_meter(const Device& device, const Nvml& nvml, const EnergyOptions& options);

// Makes the folder of --energy-trace, if any. Throws UsageError if it cannot be written.
void prepare_trace_folder(const EnergyOptions& options);

// A probe on a real meter. The files of its traces start with `name`.
EnergyProbe make_energy_probe(const EnergyMeter& meter, const EnergyOptions& options,
                              const std::function<void()>& fence, const std::string& name,
                              const std::function<void(const std::string&)>& show_progress);

}  // namespace memstrata
