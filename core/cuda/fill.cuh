#pragma once

#include <cstdint>

#include "core/base/fill.hpp"
#include "core/cuda/resources.cuh"

// A Fill's words, written and checked by the GPU.
namespace memstrata::cuda {

// Only enqueues.
void write_fill(std::uint64_t* words, std::int64_t count, const Fill& fill, const Stream& stream);

std::int64_t count_wrong(const std::uint64_t* words, std::int64_t count, const Fill& fill,
                         const Stream& stream);

}  // namespace memstrata::cuda
