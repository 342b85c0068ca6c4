#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "bench/cli/options.hpp"
#include "bench/measure/energy/probe.hpp"
#include "bench/plan/plan.hpp"

namespace memstrata {

// Makes the folder of --energy-trace, if any. Throws UsageError if it cannot be written.
void prepare_trace_folder(const EnergyOptions& options);

// The files that are there already, and that a trace of one of these cases could replace.
std::vector<std::filesystem::path> earlier_traces(const EnergyOptions& options,
                                                  const std::vector<Case>& cases);

// A probe on a real meter. The files of its traces start with `name`. If one cannot be written, the
// measurement goes on, and `unwritten` says why.
EnergyProbe make_energy_probe(const EnergyMeter& meter, const EnergyOptions& options,
                              const std::function<void()>& fence, const std::string& name,
                              const std::function<void(const std::string&)>& show_progress,
                              std::string& unwritten);

}  // namespace memstrata
