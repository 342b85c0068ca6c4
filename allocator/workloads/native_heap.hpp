#pragma once

#include "allocator/workloads/own_heap.hpp"
#include "core/family/workload.hpp"

// The native CUDA workloads share these, for CUDA's heap and for ours.
namespace memstrata::alloc {

// CUDA's heap can be sized only once in a context, and is never given back. So a workload on it
// runs in a context of its own, and one that needs a new heap gets a new context for every pass.
using MakeWorkload = std::function<std::unique_ptr<Workload>()>;
std::unique_ptr<Workload> in_own_context(std::int64_t heap_size, bool renews, MakeWorkload make);

}  // namespace memstrata::alloc
