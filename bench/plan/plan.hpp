#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "bench/cli/options.hpp"
#include "bench/cli/selection.hpp"

namespace memstrata {

// Of a case, and of its label.
inline constexpr std::size_t longest_name = 4096;

struct Case {
  std::size_t index = 0;  // its place among the command's cases
  const Family* family = nullptr;
  Point point;        // with every axis that it has
  Plan plan;          // its family's
  std::string name;   // Family/axis:value/...
  std::string label;  // a preset's name
  Problem obstacle;   // why it cannot run here: the plan's, or the machine's
  bool lacks_memory = false;
  bool shrunk_into_cache = false;  // for want of memory, its sizes no longer get it past the caches
  // The cases that one combination of the user's values stands for share a number. At least one
  // of them must run, and none may lack memory. A suite's or an adviser's cases have no number.
  std::optional<std::size_t> request;
  std::optional<Evidence> evidence;
};

// The case of a point that needs no sweep of defaults.
Case plan_case(const Family& family, Point point, const Options& options, const Setup& setup);

// The cases that a command selects, each once and grouped by family.
// Throws UsageError if there is none, or too many.
std::vector<Case> plan_cases(std::vector<Selection> selections, const std::vector<Family>& families,
                             const Options& options, const Setup& setup);

// A case that cannot run, if it was asked for by name or if none can.
const Case* first_unserved(const std::vector<Case>& cases);

// Throws UsageError if there is such a case.
void require_runnable(const std::vector<Case>& cases);

}  // namespace memstrata
