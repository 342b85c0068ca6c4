#pragma once

#include <string>
#include <vector>

#include "bench/plan/plan.hpp"

namespace memstrata {

// Keeps the cases whose name or label matches, as Google Benchmark reads a filter. Throws
// UsageError if it is no extended regular expression, is too large or leaves no case.
void apply_filter(std::vector<Case>& cases, const std::string& filter);

}  // namespace memstrata
