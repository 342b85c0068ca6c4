#pragma once

#include <algorithm>
#include <memory>

#include "core/cuda_device.hpp"
#include "core/sizes.hpp"
#include "kernels/gather/chains.hpp"
#include "kernels/gather/gpu_plan.hpp"
#include "kernels/gather/workload.hpp"

namespace memstrata::gather {

// Pairs in team scratch. Side by side, one load fetches a and b. A complex pair takes two loads,
// and each would find its values in only half of the banks, so there all a come before all b.
template <class T>
struct Window {
  Pair<T>* slots;
  std::uint32_t width;

  KOKKOS_FORCEINLINE_FUNCTION T* values() const { return reinterpret_cast<T*>(slots); }

  KOKKOS_FORCEINLINE_FUNCTION void set(std::uint32_t slot, const Pair<T>& pair) const {
    if constexpr (is_complex<T>) {
      values()[slot] = pair.a;
      values()[width + slot] = pair.b;
    } else {
      slots[slot] = pair;
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION Pair<T> operator()(std::uint32_t slot) const {
    if constexpr (is_complex<T>) {
      return {values()[slot], values()[width + slot]};
    } else {
      return slots[slot];
    }
  }
};

// `Single` fixes U = F = 1, which halves the registers of the memory-bound shapes.
template <class Source, GpuPlan::Method method, bool Single>
struct GpuKernel {
  using T = typename Source::Scalar;
  static constexpr bool short_rows = method == GpuPlan::Method::short_rows;
  static constexpr int entities = short_rows ? 2 : 1;
  static constexpr int batch = short_rows ? 1 : batch_size(sizeof(T));
  static constexpr int partial_sums = short_rows || !Single ? 2 : 1;

  const std::uint32_t* table;  // column k starts at k N
  Source source;
  T* output;
  std::uint32_t N, K, D;
  int U, F;
  std::uint32_t team_size;
  std::uint32_t tiles_per_team;

  template <int Batch, class Load>
  KOKKOS_FORCEINLINE_FUNCTION void add_columns(const std::uint32_t*& column,
                                               const std::uint32_t (&rows)[entities],
                                               const Load& load, T (&sums)[partial_sums]) const {
    constexpr int lanes = entities * Batch;
    std::uint32_t indices[lanes];
    MEMSTRATA_UNROLL
    for (int k = 0; k < Batch; ++k, column += N) {
      MEMSTRATA_UNROLL
      for (int e = 0; e < entities; ++e) indices[k * entities + e] = column[rows[e]];
    }
    T a[lanes];
    T b[lanes];
    MEMSTRATA_UNROLL
    for (int m = 0; m < lanes; ++m) {
      const Pair<T> pair = load(indices[m]);
      a[m] = pair.a;
      b[m] = pair.b;
    }
    add_chains(a, b, Single ? 1 : U, Single ? 1 : F, sums);
  }

  // `offset` is the thread's first entity within the tile, of which `count` exist.
  template <class Load>
  KOKKOS_FORCEINLINE_FUNCTION void gather(std::uint32_t first, std::uint32_t offset,
                                          std::uint32_t count, const Load& load) const {
    if (offset >= count) return;
    // A second entity beyond the end repeats the first.
    std::uint32_t rows[entities] = {first + offset};
    if constexpr (short_rows) rows[1] = rows[0] + (offset + team_size < count ? team_size : 0);
    T sums[partial_sums] = {};
    const std::uint32_t* column = table;
    MEMSTRATA_NO_UNROLL
    for (std::uint32_t k = K / batch; k > 0; --k) add_columns<batch>(column, rows, load, sums);
    if constexpr (short_rows) {
      output[rows[0]] = sums[0];
      output[rows[1]] = sums[1];
    } else {
      if (batch > 4 && (K & 4U) != 0) add_columns<4>(column, rows, load, sums);
      if ((K & 2U) != 0) add_columns<2>(column, rows, load, sums);
      if ((K & 1U) != 0) add_columns<1>(column, rows, load, sums);
      if constexpr (partial_sums > 1) sums[0] += sums[1];
      output[rows[0]] = sums[0];
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team) const {
    const auto rank = static_cast<std::uint32_t>(team.team_rank());
    const std::uint32_t tile = team_size * entities;
    std::uint32_t first = static_cast<std::uint32_t>(team.league_rank()) * tiles_per_team * tile;
    if constexpr (method == GpuPlan::Method::staged) {
      // Slot s holds the pair at (start + s) mod N.
      const std::uint32_t width = tile + D - 1;
      const std::uint32_t start = first >= D / 2 ? first - D / 2 : first + (N - D / 2);
      const std::uint32_t before_wrap = N - start;
      const Window<T> window{team_scratch<Pair<T>>(team, width), width};
      for (std::uint32_t slot = rank; slot < width && slot < N; slot += team_size) {
        window.set(slot, source(slot < before_wrap ? start + slot : slot - before_wrap));
      }
      team.team_barrier();
      gather(first, rank, N - first,
             [=](std::uint32_t j) { return window(j >= start ? j - start : j + before_wrap); });
    } else {
      MEMSTRATA_NO_UNROLL
      for (std::uint32_t left = tiles_per_team;; first += tile) {
        gather(first, rank, N - first, source);
        if (--left == 0 || N - first <= tile) return;
      }
    }
  }
};

template <class Source, GpuPlan::Method method, bool Single>
void gpu_pass(const Arrays<Source>& arrays, const GpuPlan& plan) {
  const auto narrow = [](Index value) { return static_cast<std::uint32_t>(value); };
  const Shape& shape = arrays.shape;
  Teams policy(static_cast<int>(divide_up(shape.N, plan.tile() * plan.tiles_per_team)),
               plan.team_size);
  if (method == GpuPlan::Method::staged) {
    using Slot = Pair<typename Source::Scalar>;
    policy.set_scratch_size(0, Kokkos::PerTeam(team_scratch_bytes<Slot>(plan.tile() + shape.D)));
  }
  Kokkos::parallel_for("Gather::tuned", policy,
                       GpuKernel<Source, method, Single>{
                           arrays.table.data(), arrays.source, arrays.output.data(),
                           narrow(shape.N), narrow(shape.K), narrow(shape.D), shape.U, shape.F,
                           narrow(plan.team_size), narrow(plan.tiles_per_team)});
}

template <class Source>
typename GatherWorkload<Source>::Kernel gpu_kernel(const Shape& shape, const Device& device) {
  using Method = GpuPlan::Method;
  const GpuPlan plan = plan_for_gpu(shape, device, Teams::scratch_size_max(0) - 64);
  const bool single = shape.U == 1 && shape.F == 1;
  auto* pass = single ? gpu_pass<Source, Method::long_rows, true>
                      : gpu_pass<Source, Method::long_rows, false>;
  if (plan.method == Method::short_rows) {
    pass = single ? gpu_pass<Source, Method::short_rows, true>
                  : gpu_pass<Source, Method::short_rows, false>;
  } else if (plan.method == Method::staged) {
    pass =
        single ? gpu_pass<Source, Method::staged, true> : gpu_pass<Source, Method::staged, false>;
  }

  // A random load uses one 32-byte sector, and a miss fetches two unless told otherwise.
  std::shared_ptr<void> granularity;
#ifdef MEMSTRATA_BACKEND_CUDA
  if (plan.misses_cache) granularity = std::make_shared<cuda::FetchGranularity>(32);
#endif
  return [pass, plan, granularity](const Arrays<Source>& arrays) { pass(arrays, plan); };
}

}  // namespace memstrata::gather
