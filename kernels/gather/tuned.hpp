#pragma once

#include <memory>

#include "kernels/gather/tuned_cpu.hpp"
#include "kernels/gather/tuned_gpu.hpp"

namespace memstrata::gather {

// The fastest kernel for the shape and backend, over either layout of A and B.
template <template <class> class Layout>
std::unique_ptr<Workload> create_fastest(const Shape& shape, const Device& device,
                                         std::uint64_t seed) {
  return with_scalar(shape.S, [&]<class T>(T /*scalar*/) -> std::unique_ptr<Workload> {
    using Result = GatherWorkload<Layout<T>>;
    if constexpr (on_gpu) {
      return std::make_unique<Result>(shape, seed, gpu_kernel<Layout<T>>(shape, device));
    } else {
      return std::make_unique<Result>(shape, seed, cpu_kernel<Layout<T>>(shape, device));
    }
  });
}

}  // namespace memstrata::gather
