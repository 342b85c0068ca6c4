#pragma once

#include <functional>
#include <memory>

#include "core/kokkos/kokkos.hpp"
#include "kernels/vector_add/create.hpp"

namespace memstrata::vector_add {

// Pointers, so that one kernel serves every kind of memory.
struct Vectors {
  const float* a;
  const float* b;
  float* c;
  Index count;
};

using Kernel = std::function<void(const Case&, const Vectors&)>;

// The arrays, formulas and check around a kernel.
std::unique_ptr<Workload> make_workload(const Case& sum, Kernel kernel);

}  // namespace memstrata::vector_add
