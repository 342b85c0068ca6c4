#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "bench/cli/options.hpp"
#include "bench/measure/outcome.hpp"
#include "core/machine/sensors.hpp"

namespace memstrata {

using Json = nlohmann::ordered_json;

struct GpuState {
  Device gpu;
  GpuHealth health;
  std::optional<Link> loaded_link;  // its best state in the cases that loaded it
};

// Raised whenever an older file could no longer be read as it is.
inline constexpr int format_version = 1;

// What explains a result: the machine, the build and the command. Unknown facts are left out.
Json describe_context(const Options& options, const Machine& machine, const Sensors& sensors);

Json describe_ranks(const std::vector<Rank>& rank_list);

// The GPU's keys after the run, with its link as the cases that loaded it found it.
Json describe_health(const std::vector<GpuState>& gpus);

// Whether a cgroup or a ulimit leaves the cases on CPUs much less memory than the host has.
bool is_memory_limited(const Machine& machine);

}  // namespace memstrata
