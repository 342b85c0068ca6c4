#pragma once

#include "kernels/gather/window/direct_kernels.hpp"
#include "kernels/gather/window/ring_kernel.hpp"

namespace memstrata::gather {

// Copies A and B to one array of pairs, so that an index takes one sector of L2 instead of two.
template <class T>
void interleave(const Split<T>& source, const Interleaved<T>& pairs) {
  Kokkos::parallel_for(
      "Gather::interleave", Range(0, static_cast<Index>(source.a.size())),
      KOKKOS_LAMBDA(Index j) { pairs.set(j, source(narrow(j))); });
}

template <class Source>
void gather_by(const Arrays<Source>& arrays, const GpuPlan& plan) {
  if (plan.method == GpuPlan::Method::ring) return ring_pass(arrays, plan);
  direct_pass(arrays, plan);
}

// Runs one pass. If the plan interleaves, `pairs` must have room for all of A and B.
template <class Source, class T>
void gpu_pass(const Arrays<Source>& arrays, const GpuPlan& plan, const Interleaved<T>& pairs) {
  if constexpr (std::is_same_v<Source, Split<T>>) {
    if (plan.interleaves) {
      interleave(arrays.source, pairs);
      return gather_by(Arrays<Interleaved<T>>{arrays.shape, arrays.table, pairs, arrays.output},
                       plan);
    }
  }
  gather_by(arrays, plan);
}

}  // namespace memstrata::gather
