#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "bench/cli/options.hpp"
#include "bench/measure/outcome.hpp"
#include "core/machine/sensors.hpp"

namespace memstrata {

using Json = nlohmann::ordered_json;

// This is raised whenever an older file could no longer be read as it is.
inline constexpr int format_version = 1;

// Describes the machine, the build and the command. Unknown facts are left out.
Json describe_context(const Options& options, const Machine& machine, const Sensors& sensors);

Json describe_ranks(const std::vector<Rank>& rank_list);

// Returns the context's keys for one GPU. `loaded_link` is its link's best state under load.
Json describe_gpu(const Device& gpu, const GpuHealth& health, std::optional<Link> loaded_link);

// Returns the keys for the host and its own GPU that the context and each of its ranks have.
Json describe_facts(const Machine& machine, const Sensors& sensors,
                    std::optional<Link> loaded_link = {});

// Returns whether a cgroup or a ulimit leaves the cases on CPUs much less memory than the host has.
bool is_memory_limited(const Machine& machine);

}  // namespace memstrata
