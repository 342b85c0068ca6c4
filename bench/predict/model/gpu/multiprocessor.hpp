#pragma once

#include "bench/predict/model/gpu/memory_path.hpp"

// Simulates how one multiprocessor runs the warps of some teams.
namespace memstrata::model::gpu {

struct Timeline {
  double last_start = 0;  // The last team starts at this time.
  double end = 0;
  // All teams would take this long at the pace that they keep while the multiprocessor is full.
  double at_full_pace = 0;
  std::vector<double> durations;  // Each team takes this long.
  Usage usage;
};

// Returns how many of the kernel's teams a multiprocessor holds at once.
int resident_teams(const Kernel& kernel, const Machine& machine);

// Runs these teams of the kernel in their order, each as soon as there is room for it.
Timeline run_teams(const Kernel& kernel, std::span<const std::int64_t> teams,
                   const Surroundings& surroundings, const Rates& rates);

}  // namespace memstrata::model::gpu
