#pragma once

#include <functional>
#include <memory>

#include "core/kokkos/cpu_vector.hpp"
#include "core/kokkos/kokkos.hpp"
#include "kernels/flops/create.hpp"

namespace memstrata::flops {

// An item is `chains` chains, the c-th starting at input + c/8. Each takes `steps` steps of
// x = factor x + offset, and the output is their sum. The steps move x by far more than they round
// it.
#ifdef __aarch64__
// Its cores keep up to 18 multiply-adds in flight, and have 32 registers.
inline constexpr int chains = on_gpu ? 8 : 24;
#else
inline constexpr int chains = on_gpu ? 8 : 12;
#endif
inline constexpr int steps = 4096;

template <class T>
struct Items {
  const T* input;
  T* output;
  Index count;  // a multiple of 256 and of the backend's threads times a vector's lanes
  T factor;
  T offset;
};

template <class T>
using Kernel = std::function<void(const Items<T>&)>;

// The arrays, formulas and check around a kernel. For float and double.
template <class T>
std::unique_ptr<Workload> make_workload(const Case& flops, Kernel<T> kernel);

}  // namespace memstrata::flops
