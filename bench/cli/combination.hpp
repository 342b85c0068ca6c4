#pragma once

#include <functional>

#include "bench/cli/options.hpp"

namespace memstrata {

// Returns whether the command line has that option.
using IsGiven = std::function<bool(const char* name)>;

// Refuses options that contradict each other, and sets the defaults that depend on other options.
void combine_options(Options& options, bool dry_run, const IsGiven& is_given);

}  // namespace memstrata
