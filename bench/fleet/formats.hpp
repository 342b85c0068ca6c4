#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "bench/fleet/verdict.hpp"
#include "core/base/output_file.hpp"

// Writes a verdict in each of the formats.
namespace memstrata::fleet {

std::string to_text(const Verdict& verdict);
std::string to_json(const Verdict& verdict);
std::string to_csv(const Verdict& verdict);
std::string to_hosts(const Verdict& verdict);
std::string to_prometheus(const Verdict& verdict);

// Returns all that the page shows, for bench/analysis/memstrata/fleet to draw. Only that reads it.
std::string describe_page(const Verdict& verdict);

// These tell from the start of a file whether the functions above wrote it.
bool is_text_csv_or_prometheus(std::string_view start);
bool is_host_list(std::string_view start);

struct DrainList {
  std::vector<std::string> hosts;  // The worst is first.
  std::vector<std::string> notes;  // They say which suspects are not listed.
};

// Lists every host with a hard fault, and of the other suspects at most a share of the fleet.
DrainList drain_list(const Verdict& verdict);

// A list of hosts has no mark of its own, so a hidden copy beside it tells that bench-fleet wrote
// it. A list without one, from a person or an earlier release, is kept under the name that is
// returned. Throws UsageError if such a list names no host of the fleet.
std::filesystem::path write_host_list(const Verdict& verdict, const std::filesystem::path& path,
                                      OutputFile& output);

// The rest is what the formats have in common.
std::string_view name_of(Test test);
std::string_view name_of(Reason reason);
std::string summary_line(const Verdict& verdict);

// Returns enough of a GPU's UUID to find it in nvidia-smi -L.
std::string short_name(const std::string& device);

// Returns "a step on DATE" or "a drift since about DATE". The finding must have `since`.
std::string change_text(const Finding& finding);

using Cells = std::vector<std::string>;

// Returns the value, the expected value, the change and the case.
Cells finding_cells(const Finding& finding);

// These return a head, and then a row for each suspect, or for each device whose loss against a
// baseline is undecided.
std::vector<Cells> suspect_table(const Verdict& verdict);
std::vector<Cells> undecided_table(const Verdict& verdict);

}  // namespace memstrata::fleet
