#pragma once

#include <functional>

#include "core/base/portable.hpp"
#include "core/cuda/resources.cuh"
#include "kernels/memory_type/types.hpp"

namespace memstrata::memory_type {

// Enqueues c = a + b, or c = a b.
using Kernel = std::function<void(const float* a, const float* b, float* c, cudaStream_t)>;

Kernel choose_kernel(const TripConfig& trip);

// These kernels only move data. The first adds the bits of both inputs to a total, modulo 2^32, and
// the second writes result_word(total, i) to each c[i].
void read_inputs(const float* a, const float* b, std::int64_t count, unsigned* total, cudaStream_t);
void write_result(float* c, std::int64_t count, const unsigned* total, cudaStream_t);

MEMSTRATA_PORTABLE float result_word(unsigned total, std::int64_t i) {
  return static_cast<float>((total + static_cast<unsigned>(i)) * 0x61c88647U >> 10);
}

std::unique_ptr<Workload> make_workload(const TripConfig& trip, Kernel kernel);

}  // namespace memstrata::memory_type
