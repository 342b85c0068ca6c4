#pragma once

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "core/base/sizes.hpp"
#include "kernels/gather/chains.hpp"
#include "kernels/gather/cpu_lanes.hpp"
#include "kernels/gather/window/arrays.hpp"
#include "kernels/gather/window/cpu_plan.hpp"

// On a CPU each entity is one vector lane. The entities of one vector are a slice, whose indices
// are stored by columns, as in sliced ELL. The entities after the last whole slice keep their rows.
// If the window is staged, a slice holds places in the stage, of the same size as the indices.
namespace memstrata::gather {

// `stored(i, j)` gives what a slice keeps for the index j of entity i.
template <Index height, class Stored>
void slice_table(const Table& table, const Shape& shape, Index threads, const Stored& stored) {
  const Index slices = shape.N / height;
  const Index K = shape.K;
  Kokkos::parallel_for("Gather::slice_table", Range(0, threads), [&](Index thread) {
    std::vector<std::uint32_t> rows;
    for (Index s = thread * slices / threads; s < (thread + 1) * slices / threads; ++s) {
      std::uint32_t* const slice = table.data() + s * height * K;
      rows.assign(slice, slice + height * K);
      for (Index k = 0; k < K; ++k) {
        for (Index lane = 0; lane < height; ++lane) {
          slice[k * height + lane] = stored(s * height + lane, rows[lane * K + k]);
        }
      }
    }
  });
}

// A thread's copy of the window, with each a beside its b, so that one load brings both. The pair
// of entity j is at j modulo the size, which is a power of two. Where the window wraps around, j
// goes on below 0 or beyond N.
template <class T>
struct Ring {
  Pair<T>* pairs;
  Index size;

  // Returns where entity i finds the pair of its index j. It counts in units of 8 bytes, since no
  // address scales an index by more.
  std::uint32_t place(const Shape& shape, Index i, Index j) const {
    const Index low = i - shape.D / 2;
    const Index unwrapped = j < low ? j + shape.N : j >= low + shape.N ? j - shape.N : j;
    return static_cast<std::uint32_t>((unwrapped & (size - 1)) * sizeof(Pair<T>) / 8);
  }

  void copy(const Split<T>& source, Index N, Index first, Index end) const {
    while (first < end) {
      const Index slot = first & (size - 1);
      const Index entity = first < 0 ? first + N : first >= N ? first - N : first;
      const Index count = std::min({end - first, size - slot, N - entity});
      T* __restrict const to = &pairs[slot].a;
      const T* const a = source.a.data() + entity;
      const T* const b = source.b.data() + entity;
      for (Index j = 0; j < count; ++j) to[2 * j] = a[j], to[2 * j + 1] = b[j];
      first += count;
    }
  }
};

template <class T>
PairLanes<T> load_lanes(const Ring<T>& ring, const std::uint32_t* places) {
  const auto a = [&](int l) {
    return reinterpret_cast<const char*>(ring.pairs) + 8 * index_of(places, l);
  };
  return load_adjacent<T>(a, a);
}

// Sums one thread's share of the entities.
template <class Source>
struct CpuKernel {
  using T = typename Source::Scalar;
  static constexpr Index height = Lanes<T>::count;
  static constexpr Index group = Chains<T>::batch * height;  // These entities are summed together.
  static constexpr bool can_stage = std::is_same_v<Source, Split<T>> && !is_complex<T>;

  // With more steps for an index, the chains of a whole group must run together.
  static constexpr Index most_short_steps = is_complex<T> ? 8 : 4;
  static constexpr int most_fixed_chains = 4;

  const std::uint32_t* table;
  Source source;
  T* output;
  Shape shape;
  Index threads;
  CpuPlan plan;
  Array<Pair<T>> rings;  // Each thread stages the window in its share of this.

  template <class From>
  PairLanes<T> load(const From& from, const std::uint32_t* indices) const {
    constexpr Index table_distance = 4 * kib / sizeof(std::uint32_t);
    if constexpr (std::is_same_v<From, Source>) {
      prefetch(indices + table_distance);
      constexpr Index value_distance = 32;
      if (plan.prefetches && indices - table + value_distance + height <= shape.N * shape.K) {
        prefetch_lanes(from, indices + value_distance);
      }
    } else {
      __builtin_prefetch(indices + table_distance);  // This one goes on into L1.
    }
    return load_lanes(from, indices);
  }

  // Sums `count` slices from the entity `first` on, one after the other. The core then overlaps the
  // chains of one index with the loads of the next. A positive `FixedU` is U, and says that F is 1.
  template <int FixedU, class From>
  __attribute__((flatten, noinline)) void short_chains(const From& from, Index first,
                                                       int count) const {
    const int U = FixedU > 0 ? FixedU : shape.U;
    const int F = FixedU > 0 ? 1 : shape.F;
    const std::uint32_t* indices = table + first * shape.K;
    for (int s = 0; s < count; ++s) {
      Lanes<T> sum{};
      for (const auto* end = indices + shape.K * height; indices != end; indices += height) {
        auto [a, b] = load(from, indices);
        for (int u = 1;; ++u) {
          Lanes<T> x = a;
          x.step(b);
          for (int f = 1; f < F; ++f) x.step(b);
          sum += x;
          if (u == U) break;
          a *= static_cast<RealOf<T>>(chain_ratio);
        }
      }
      sum.store(output + first + s * height, plan.bypasses_cache);
    }
  }

  template <class From>
  __attribute__((flatten, noinline)) void chains(const From& from, Index first, int count) const {
    const std::uint32_t* const indices = table + first * shape.K;
    Chains<T> chains;
    for (Index k = 0; k < shape.K; ++k) {
      chains.add(count, shape.U, shape.F,
                 [&](int s) { return load(from, indices + (s * shape.K + k) * height); });
    }
    for (int s = 0; s < count; ++s)
      chains.sums[s].store(output + first + s * height, plan.bypasses_cache);
  }

  template <class From>
  void slices(const From& from, Index first, Index end) const {
    const auto count = static_cast<int>((end - first) / height);
    // The branches of a loop over so few chains would take longer than their steps.
    if (shape.F == 1 && shape.U <= most_fixed_chains) {
      return with_chains<most_fixed_chains>(
          shape.U, [&](auto U) { short_chains<decltype(U)::value>(from, first, count); });
    }
    const bool is_short = Index{shape.U} * shape.F <= most_short_steps;
    is_short ? short_chains<0>(from, first, count) : chains(from, first, count);
  }

  void row(Index i) const {
    T sum[] = {T(0)};
    for (Index entry = i * shape.K; entry < (i + 1) * shape.K; ++entry) {
      const Pair<T>& pair = pair_at(source, table[entry]);
      T a[] = {pair.a};
      add_chains(a, {pair.b}, shape.U, shape.F, sum);
    }
    output[i] = sum[0];
  }

  void operator()(Index thread) const {
    const Index whole = shape.N / height;
    const Index share_end = (thread + 1) * whole / threads * height;
    const Index share_first = thread * whole / threads * height;
    const Index ring_size = static_cast<Index>(rings.size()) / threads;
    [[maybe_unused]] const Ring<T> ring{rings.data() + thread * ring_size, ring_size};
    // The ring holds the pairs before this one.
    [[maybe_unused]] Index staged = share_first - shape.D / 2;
    for (Index first = share_first; first < share_end; first += group) {
      const Index end = std::min(first + group, share_end);
      const Index high = end - 1 - shape.D / 2 + shape.D;  // The group's windows end here.
      // The window's front is touched too unevenly for the hardware prefetchers to follow it.
      constexpr Index line = 64 / (std::is_same_v<Source, Split<T>> ? sizeof(T) : sizeof(Pair<T>));
      for (Index j = high + group; j < std::min(high + 2 * group, shape.N); j += line) {
        source.prefetch(j);
        asm volatile("");  // Otherwise GCC may see no effect in this loop, and drop it.
      }
      if constexpr (can_stage) {
        if (plan.stages) {
          ring.copy(source, shape.N, std::exchange(staged, high), high);
          slices(ring, first, end);
          continue;
        }
      }
      slices(source, first, end);
    }
    for (Index i = whole * height + thread; i < shape.N; i += threads) row(i);
  }
};

// Rearranges the table for the kernel that it returns.
template <class Source>
WindowKernel<Source> cpu_kernel(const Arrays<Source>& arrays, const Machine& machine) {
  using Kernel = CpuKernel<Source>;
  using T = typename Source::Scalar;
  const Shape& shape = arrays.shape;
  const Index threads = machine.threads;
  const CpuPlan plan = plan_for_cpu(shape, std::is_same_v<Source, Interleaved<T>>, machine);
  const auto ring = static_cast<Index>(std::bit_ceil<std::uint64_t>(shape.D + Kernel::group));
  if (shape.K > 1 || plan.stages) {
    slice_table<Kernel::height>(arrays.table, shape, threads, [&](Index i, std::uint32_t j) {
      return plan.stages ? Ring<T>{nullptr, ring}.place(shape, i, j) : j;
    });
  }
  const Kernel kernel{arrays.table.data(),
                      arrays.source,
                      arrays.output.data(),
                      shape,
                      threads,
                      plan,
                      allocate<Pair<T>>("Gather::rings", plan.stages ? threads * ring : 0)};
  return [kernel](const Arrays<Source>& /*same*/) {
    Kokkos::parallel_for("Gather::tuned", Range(0, kernel.threads), kernel);
  };
}

}  // namespace memstrata::gather
