#pragma once

#include <algorithm>

#include "core/base/sizes.hpp"
#include "core/machine/machine.hpp"
#include "kernels/gather/chains.hpp"
#include "kernels/gather/cpu_lanes.hpp"
#include "kernels/gather/window/arrays.hpp"

namespace memstrata::gather {

// Sums a block of entities on a CPU core. `Far` prefetches the values, for a window beyond the
// core's own caches.
template <class Source, bool Far>
struct CpuKernel {
  using T = typename Source::Scalar;
  static constexpr Index tile = Lanes<T>::count;

  const std::uint32_t* table;  // Row i starts at i K.
  Source source;
  T* output;
  Shape shape;
  Index block;  // One call takes this many entities, which is a multiple of the tile.

  // Adds up one row after another. Four indices share the latency of the sum.
  template <bool Single>
  void scalar_rows(Index first, Index end) const {
    const Index K = shape.K;
    const Index last_entry = shape.N * K - 1;
    const auto term = [&](Index entry) {
      if constexpr (Far) source.prefetch(table[std::min(entry + 32, last_entry)]);
      const Pair<T>& pair = pair_at(source, table[entry]);
      if constexpr (Single) return step(pair.a, pair.b);
      T a[] = {pair.a};
      T sum[] = {T(0)};
      add_chains(a, {pair.b}, shape.U, shape.F, sum);
      return sum[0];
    };
    if (K == 1) {
      for (Index i = first; i < end; ++i) output[i] = term(i);
      return;
    }
    for (Index i = first, entry = first * K; i < end; ++i) {
      T sum = term(entry++);
      for (Index left = (K - 1) / 4; left > 0; --left, entry += 4) {
        prefetch(table + std::min(entry + 256, last_entry));
        sum += (term(entry) + term(entry + 1)) + (term(entry + 2) + term(entry + 3));
      }
      // The remainder is unrolled, since entering a vectorized loop costs more than a short row
      // takes.
      const Index left = (K - 1) % 4;
      if (left > 0) sum += term(entry);
      if (left > 1) sum += term(entry + 1);
      if (left > 2) sum += term(entry + 2);
      entry += left;
      output[i] = sum;
    }
  }

  // Gives each entity one vector lane, as a GPU's warp does.
  void vector_rows(Index first) const {
    const Index K = shape.K;
    const std::uint32_t* rows = table + first * K;
    const std::uint32_t* next_rows = first + 2 * tile <= shape.N ? rows + tile * K : rows;
    Lanes<T> sums;
    for (Index k = 0; k < K; ++k) {
      prefetch(next_rows + k * tile);
      prefetch(next_rows + k * tile + tile / 2);
      const std::uint32_t* column = rows + k;
      const std::uint32_t* ahead = k + 2 < K ? column + 2 : next_rows + (k + 2) % K;
      Index offset = -K;
      Lanes<T> start;
      Lanes<T> b;
      Lanes<T>::load(start, b, [&] {
        offset += K;
        if constexpr (Far) source.prefetch(ahead[offset]);
        return source(column[offset]);
      });
      sums.add_chains(start, b, shape.U, shape.F);
    }
    sums.store(output + first);
  }

  __attribute__((flatten)) void operator()(Index number) const {
    Index first = number * block;
    const Index end = std::min(first + block, shape.N);
    // With one step the loads are the limit, and filling vectors would only add to them.
    if (shape.U == 1 && shape.F == 1) return scalar_rows<true>(first, end);
    for (; first + tile <= end; first += tile) vector_rows(first);
    scalar_rows<false>(first, end);
  }
};

template <class Source, bool Far>
void cpu_pass(const Arrays<Source>& arrays) {
  using Kernel = CpuKernel<Source, Far>;
  const Shape& shape = arrays.shape;
  // There are enough blocks to share the rows evenly among the threads.
  const Index block = round_up(divide_up(shape.N, 64 * Exec().concurrency()), Kernel::tile);
  Kokkos::parallel_for(
      "Gather::tuned", Range(0, divide_up(shape.N, block)),
      Kernel{arrays.table.data(), arrays.source, arrays.output.data(), shape, block});
}

template <class Source>
WindowKernel<Source> cpu_kernel(const Shape& shape, const Device& device) {
  const std::int64_t own_cache = device.cache_bytes(2) > 0 ? device.cache_bytes(2) : mib;
  const bool far = 2 * shape.D * shape.scalar_bytes() > own_cache;
  return far ? cpu_pass<Source, true> : cpu_pass<Source, false>;
}

}  // namespace memstrata::gather
