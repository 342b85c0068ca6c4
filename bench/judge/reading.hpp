#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "bench/judge/run.hpp"

// Reads bench's JSON. Any number of threads may do so at once. Every refusal is a UsageError that
// names the file, and the case and the field if the fault is in one.
namespace memstrata::judge {

inline constexpr int newest_format = 1;

// The file may be a pipe, and may be compressed. It may hold 1 GiB, nested 32 levels deep.
Run read_run(const std::string& path);

// Reads text that is already in memory. `path` names it in messages.
Run parse_run(std::string_view json, const std::string& path);

// Returns only the context, even of a file without cases. It is null if the text is not JSON.
Fact parse_context(std::string_view json);

// Names each run by as little of its path as tells it from the others.
std::vector<Run> read_runs(const std::vector<std::string>& paths);

// Throws UsageError if the run is a prediction or a profile.
void require_measured(const Run& run);

}  // namespace memstrata::judge
