#pragma once

#include "core/machine.hpp"
#include "core/sizes.hpp"
#include "kernels/gather/chains.hpp"
#include "kernels/gather/workload.hpp"

namespace memstrata::gather {

// A tile of entities takes the place of a GPU's warp: one vector lane each.
template <class Source, bool Single>
struct CpuKernel {
  using T = typename Source::Scalar;
  static constexpr int tile = 16;

  const std::uint32_t* table;  // row i starts at i K
  Source source;
  T* output;
  Shape shape;

  template <int Lanes>
  KOKKOS_FORCEINLINE_FUNCTION void gather(Index first) const {
    const Index K = shape.K;
    const std::uint32_t* rows = table + first * K;
    T sums[Lanes] = {};
    for (Index k = 0; k < K; ++k) {
      prefetch(rows + Lanes * (K + k));
      T a[Lanes];
      T b[Lanes];
      for (int m = 0; m < Lanes; ++m) {
        const Pair<T> pair = source(rows[m * K + k]);
        a[m] = pair.a;
        b[m] = pair.b;
      }
      add_chains(a, b, Single ? 1 : shape.U, Single ? 1 : shape.F, sums);
    }
    for (int m = 0; m < Lanes; ++m) output[first + m] = sums[m];
  }

  KOKKOS_INLINE_FUNCTION void operator()(Index t) const {
    if ((t + 1) * tile <= shape.N) return gather<tile>(t * tile);
    for (Index i = t * tile; i < shape.N; ++i) gather<1>(i);
  }
};

template <class Source, bool Single>
void cpu_pass(const Arrays<Source>& arrays) {
  using Kernel = CpuKernel<Source, Single>;
  Kokkos::parallel_for(
      "Gather::tuned", Range(0, divide_up(arrays.shape.N, Kernel::tile)),
      Kernel{arrays.table.data(), arrays.source, arrays.output.data(), arrays.shape});
}

template <class Source>
typename GatherWorkload<Source>::Kernel cpu_kernel(const Shape& shape, const Device&) {
  return shape.U == 1 && shape.F == 1 ? cpu_pass<Source, true> : cpu_pass<Source, false>;
}

}  // namespace memstrata::gather
