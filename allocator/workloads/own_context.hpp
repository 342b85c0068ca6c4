#pragma once

#include "allocator/workloads/case.hpp"

namespace memstrata::alloc {

// CUDA's heap can be sized only once in a context, and is never given back. So a workload on it
// runs in a context of its own, and one that needs a new heap gets a new context for every pass.
std::unique_ptr<Workload> in_own_context(const Case& test,
                                         std::unique_ptr<Workload> (*make)(const Case&));

}  // namespace memstrata::alloc
