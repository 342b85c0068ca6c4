#include "core/base/job.hpp"

#include <unistd.h>

#include <cstring>

#include "core/base/text.hpp"
#include "core/base/words.hpp"

namespace memstrata {
namespace {

std::optional<int> to_count(std::string_view text) {
  const auto number = input::whole_number(text);
  return number >= 0 && number < 1'000'000'000 ? std::optional<int>(number) : std::nullopt;
}

std::optional<int> first_count(const Environment& variables,
                               std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const auto found = variables.find(name); found != variables.end()) {
      return to_count(found->second);
    }
  }
  return {};
}

// Slurm lists the tasks of all nodes, as in "4(x2),3".
std::optional<int> slurm_tasks_on_host(const Environment& variables) {
  const auto list = variables.find("SLURM_STEP_TASKS_PER_NODE");
  if (list == variables.end()) return {};
  int node = first_count(variables, {"SLURM_NODEID"}).value_or(0);
  for (const std::string& group : split(list->second, ',')) {
    const std::size_t mark = group.find("(x");
    const std::string nodes =
        mark == std::string::npos ? "1" : group.substr(mark + 2, group.size() - mark - 3);
    node -= to_count(nodes).value_or(1);
    if (node < 0) return to_count(group.substr(0, mark));
  }
  return {};
}

}  // namespace

Environment own_environment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const char* const mark = std::strchr(*entry, '=');
    if (mark != nullptr) environment.emplace(std::string(*entry, mark - *entry), mark + 1);
  }
  return environment;
}

Job job_in(const Environment& variables) {
  const int ranks =
      first_count(variables, {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"})
          .value_or(0);
  const bool has_other_rank = variables.contains("PMIX_RANK") || variables.contains("PALS_RANKID");
  if (ranks == 1 || (ranks == 0 && !has_other_rank)) return {};
  const auto on_host =
      first_count(variables, {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "PALS_LOCAL_SIZE"});
  return {.rank = first_count(variables, {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK",
                                          "PALS_RANKID", "SLURM_PROCID"}),
          .ranks = ranks,
          .ranks_on_host = (on_host ? on_host : slurm_tasks_on_host(variables)).value_or(0)};
}

}  // namespace memstrata
