#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "bench/results/results.hpp"
#include "core/machine/gpu_health.hpp"

// What the driver says of each GPU at the end of a run.
namespace memstrata {

struct GpuState {
  Device gpu;
  GpuHealth health;
  std::optional<Link> loaded_link;  // This is the link's best state in the cases that loaded it.
};

// Returns the state of the machine's own GPU, if any, and then of the others on which a case ran.
std::vector<GpuState> gpu_states(const Results& results,
                                 const std::function<GpuHealth(const Device&)>& health_of);

// Returns the context's keys for these GPUs.
Json describe_health(const std::vector<GpuState>& gpus);

}  // namespace memstrata
