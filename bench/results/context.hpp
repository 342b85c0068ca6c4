#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "bench/cli/options.hpp"
#include "bench/measure/outcome.hpp"
#include "bench/measure/sensors.hpp"
#include "core/machine/machine.hpp"

namespace memstrata {

using Json = nlohmann::ordered_json;

// Raised whenever an older file could no longer be read as it is.
inline constexpr int format_version = 1;

// What explains a result: the machine, the build and the command. Unknown facts are left out.
Json describe_context(const Options& options, const Machine& machine, const Sensors& sensors);

// The lines above the console's tables.
std::string context_summary(const Json& context);

std::string info_text(const Json& context);
std::string version_text();

// This process, on that device.
Rank identify_rank(const Device& device);

Json describe_ranks(const std::vector<Rank>& roster);

}  // namespace memstrata
