#pragma once

#include <vector>

#include "bench/cli/options.hpp"
#include "bench/cli/selection.hpp"
#include "bench/plan/case.hpp"

namespace memstrata {

// The cases that a command selects, resolved for the machine, each once and grouped by family.
// Throws UsageError if there is none, or too many.
std::vector<Case> plan_cases(std::vector<Selection> selections, const std::vector<Family>& families,
                             const Options& options, const Machine& machine);

// Throws UsageError if something that was asked for by name cannot run, or if nothing can.
void require_runnable(const std::vector<Case>& cases);

}  // namespace memstrata
