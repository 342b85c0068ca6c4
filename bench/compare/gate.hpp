#pragma once

#include <vector>

#include "bench/compare/comparison.hpp"
#include "core/base/log.hpp"

namespace memstrata::compare {

// Whether check_health finds a fault of the run's node.
bool shows_fault(const Comparison& comparison);

// Does the work of --fail-on-regression: checks each run as bench --expect would, prints what does
// not pass, and returns the exit code.
int run_gate(const std::vector<Comparison>& comparisons, const judge::BaselineRules& rules,
             const Log& log);

}  // namespace memstrata::compare
