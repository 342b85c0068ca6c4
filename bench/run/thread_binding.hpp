#pragma once

#include <string>
#include <vector>

#include "core/base/job.hpp"

// Threads that migrate lose their caches and leave their memory's NUMA node. So OpenMP's threads
// are bound by default.
namespace memstrata {

extern const bool kokkos_has_openmp;

// Returns the OpenMP variables that a process with this environment and these arguments should set.
Environment binding_variables(const Environment& given, const std::vector<std::string>& arguments,
                              bool uses_gpu);

// Sets those variables. GCC's OpenMP runtime reads them only when it is loaded, so to add places
// this starts the program again in the same process. Call it before anything that must not happen
// twice.
void start_with_bound_threads();

}  // namespace memstrata
