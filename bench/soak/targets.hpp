#pragma once

#include <array>
#include <string>
#include <vector>

#include "bench/accept/cases.hpp"
#include "bench/measure/workers.hpp"
#include "core/machine/topology.hpp"
#include "kernels/soak/family.hpp"

// Decides what a soak loads, where each load runs, and which rows report it.
namespace memstrata::soak {

// A GPU or a NUMA node. One worker process loads it.
struct Target {
  std::string name;  // "GPU 3", "node 0"
  Case load;
  WorkerPlace place;
  std::optional<Device> gpu;
  std::optional<NumaNode> node;
  int own_processes = 0;  // Beside its worker, this many of the soak's processes use the GPU.
};

// One load of a target, which has a case of its own in the results.
struct LoadedPart {
  std::size_t target = 0;
  const LoadKind* kind = nullptr;
};

// `cases[i]` reports `parts[i]`, and `tests[i]` says how it is judged.
struct SoakPlan {
  std::vector<Target> targets;
  std::vector<LoadedPart> parts;
  std::vector<Case> cases;
  std::vector<accept::PartTest> tests;
};

// Returns the part of the node that a load of this kind tests.
accept::NodePart part_of(const Target& target, Part kind);

SoakPlan plan_soak(const Options& options, const Setup& setup);

}  // namespace memstrata::soak
