#pragma once

#include <functional>

#include "core/cuda/resources.cuh"
#include "kernels/memory_type/types.hpp"

namespace memstrata::memory_type {

// Enqueues c = a + b, or c = a b.
using Kernel = std::function<void(const float* a, const float* b, float* c, cudaStream_t)>;

Kernel choose_kernel(const Case& trip);

std::unique_ptr<Workload> make_workload(const Case& trip, Kernel kernel);

}  // namespace memstrata::memory_type
