#pragma once

#include <functional>
#include <memory>

#include "core/family/workload.hpp"
#include "core/kokkos/kokkos.hpp"

namespace memstrata::flops {

// An item is `chains` chains, the c-th starting at input + c/8. Each takes `steps` steps of
// x = factor x + offset, and the output is their sum. The steps move x by far more than they round
// it.
#ifdef __aarch64__
// Arm's cores keep up to 18 multiply-adds in flight, and have 32 registers.
constexpr int chains = on_gpu ? 8 : 24;
#else
constexpr int chains = on_gpu ? 8 : 12;
#endif
constexpr int steps = 4096;

template <class T>
struct Items {
  const T* input;
  T* output;
  // This is a multiple of 256, and of the backend's threads times a vector's lanes.
  Index count;
  T factor;
  T offset;
};

// Launches the kernel over all items.
template <class T>
void pass(const Items<T>& items);

// `peak` is in flops a clock, or 0 if unknown. T is float or double.
template <class T>
std::unique_ptr<Workload> make_workload(
    double peak, std::uint64_t seed, const std::function<void(const Items<T>&)>& kernel = pass<T>);

}  // namespace memstrata::flops
