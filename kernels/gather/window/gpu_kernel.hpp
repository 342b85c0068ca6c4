#pragma once

#include <bit>
#include <cstdint>

#include "core/base/sizes.hpp"
#include "kernels/gather/chains.hpp"
#include "kernels/gather/window/arrays.hpp"
#include "kernels/gather/window/gpu_plan.hpp"

namespace memstrata::gather {

// Holds a window's pairs in team scratch. Real pairs lie side by side, so that one load fetches a
// and b. A complex pair takes two loads, and each would find its values in only half of the banks,
// so there all a come before all b.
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
  static constexpr int entities = GpuPlan::entities(method);
  static constexpr bool banked = method == GpuPlan::Method::banked;
  static constexpr int batch = GpuPlan::batch(method, sizeof(T), Single);
  static constexpr int served_together = lanes_per_access(sizeof(T));
  static constexpr int partial_sums = short_rows || !Single ? 2 : 1;

  const std::uint32_t* table;  // Column k starts at k N.
  Source source;
  T* output;
  std::uint32_t N, K, D;
  int U, F;
  std::uint32_t team_size;
  std::uint32_t tiles_per_team;
  std::uint32_t log_copies, log_parts;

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

  // Returns the sum over one row of the table.
  template <class Load>
  KOKKOS_FORCEINLINE_FUNCTION T add_row(std::uint32_t row, const Load& load) const {
    const std::uint32_t rows[] = {row};
    T sums[partial_sums] = {};
    const std::uint32_t* column = table;
    MEMSTRATA_NO_UNROLL
    for (std::uint32_t k = K / batch; k > 0; --k) add_columns<batch>(column, rows, load, sums);
    if (batch > 16 && (K & 16U) != 0) add_columns<16>(column, rows, load, sums);
    if (batch > 8 && (K & 8U) != 0) add_columns<8>(column, rows, load, sums);
    if (batch > 4 && (K & 4U) != 0) add_columns<4>(column, rows, load, sums);
    if ((K & 2U) != 0) add_columns<2>(column, rows, load, sums);
    if ((K & 1U) != 0) add_columns<1>(column, rows, load, sums);
    if constexpr (partial_sums > 1) sums[0] += sums[1];
    return sums[0];
  }

  // `offset` is the thread's first entity within the tile, of which `count` exist.
  template <class Load>
  KOKKOS_FORCEINLINE_FUNCTION void gather(std::uint32_t first, std::uint32_t offset,
                                          std::uint32_t count, const Load& load) const {
    if (offset >= count) return;
    const std::uint32_t row = first + offset;
    if constexpr (short_rows) {
      // A second entity beyond the end repeats the first.
      const std::uint32_t rows[] = {row, row + (offset + team_size < count ? team_size : 0)};
      T sums[partial_sums] = {};
      const std::uint32_t* column = table;
      MEMSTRATA_NO_UNROLL
      for (std::uint32_t k = K; k > 0; --k) add_columns<1>(column, rows, load, sums);
      output[rows[0]] = sums[0];
      output[rows[1]] = sums[1];
    } else {
      output[row] = add_row(row, load);
    }
  }

  // The first index of a tile's window, which wraps around.
  struct Start {
    std::uint32_t index;
    std::uint32_t before_wrap;

    KOKKOS_FORCEINLINE_FUNCTION std::uint32_t index_of(std::uint32_t slot) const {
      return slot < before_wrap ? index + slot : slot - before_wrap;
    }
    KOKKOS_FORCEINLINE_FUNCTION std::uint32_t slot_of(std::uint32_t j) const {
      return j >= index ? j - index : j + before_wrap;
    }
  };

  KOKKOS_FORCEINLINE_FUNCTION Start start_of(std::uint32_t first) const {
    const std::uint32_t index = first >= D / 2 ? first - D / 2 : first + (N - D / 2);
    return {index, N - index};
  }

  KOKKOS_FORCEINLINE_FUNCTION void staged_tile(const Team& team, std::uint32_t first,
                                               std::uint32_t rank) const {
    const std::uint32_t width = team_size + D - 1;
    const Start start = start_of(first);
    const Window<T> window{team_scratch<Pair<T>>(team, width), width};
    for (std::uint32_t slot = rank; slot < width && slot < N; slot += team_size) {
      window.set(slot, source(start.index_of(slot)));
    }
    team.team_barrier();
    gather(first, rank, N - first, [=](std::uint32_t j) { return window(start.slot_of(j)); });
  }

  // Slot s of copy c lies at s copies + c, so each copy has banks of its own. The table's rows are
  // in the threads' order, so that a warp still loads adjacent indices.
  KOKKOS_FORCEINLINE_FUNCTION void banked_tile(const Team& team, std::uint32_t first,
                                               std::uint32_t rank) const {
    constexpr int in_flight = 2;
    const std::uint32_t last_copy = (1U << log_copies) - 1;
    const std::uint32_t part_mask = (1U << log_parts) - 1;
    const std::uint32_t part = team_size >> log_parts;
    const std::uint32_t part_width = part + D - 1;
    const std::uint32_t width = team_size + D - 1;
    const Start start = start_of(first);
    const Window<T> window{team_scratch<Pair<T>>(team, part_width << log_copies),
                           part_width << log_copies};
    // Lanes begin with different copies, so that their stores have no bank conflicts either.
    const std::uint32_t first_copy = (rank << log_copies) / served_together;
    MEMSTRATA_NO_UNROLL
    for (std::uint32_t base = rank; base < width; base += in_flight * team_size) {
      Pair<T> pairs[in_flight] = {};
      MEMSTRATA_UNROLL
      for (int m = 0; m < in_flight; ++m) {
        if (base + m * team_size < width) pairs[m] = source(start.index_of(base + m * team_size));
      }
      for (std::uint32_t n = 0; n <= last_copy; ++n) {
        const std::uint32_t copy = (first_copy + n) & last_copy;
        MEMSTRATA_UNROLL
        for (int m = 0; m < in_flight; ++m) {
          const std::uint32_t slot = base + m * team_size - (copy & part_mask) * part;
          if (slot < part_width) window.set((slot << log_copies) + copy, pairs[m]);
        }
      }
    }
    team.team_barrier();

    const std::uint32_t skipped = (rank & part_mask) * part;
    const std::uint32_t offset = skipped + (rank >> log_parts);
    if (offset >= N - first) return;
    const std::uint32_t own = (rank & last_copy) - (skipped << log_copies);
    const std::uint32_t stride = last_copy + 1;
    output[first + offset] =
        add_row(first + (N - first >= team_size ? rank : offset),
                [=](std::uint32_t j) { return window(start.slot_of(j) * stride + own); });
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team) const {
    const auto rank = static_cast<std::uint32_t>(team.team_rank());
    const std::uint32_t tile = team_size * entities;
    std::uint32_t first = static_cast<std::uint32_t>(team.league_rank()) * tiles_per_team * tile;
    if constexpr (method == GpuPlan::Method::staged) {
      staged_tile(team, first, rank);
    } else if constexpr (banked) {
      banked_tile(team, first, rank);
    } else {
      MEMSTRATA_NO_UNROLL
      for (std::uint32_t left = tiles_per_team;; first += tile) {
        gather(first, rank, N - first, source);
        if (--left == 0 || N - first <= tile) return;
      }
    }
  }
};

template <class Source, GpuPlan::Method method>
void launch_plan(const Arrays<Source>& arrays, const GpuPlan& plan) {
  const auto narrow = [](Index value) { return static_cast<std::uint32_t>(value); };
  const auto log2 = [&](int power) { return narrow(std::countr_zero(narrow(power))); };
  const Shape& shape = arrays.shape;
  // Scratch holds few banked teams, so their threads may have the registers for a long batch.
  using Policy =
      std::conditional_t<method == GpuPlan::Method::banked, BoundedTeams<2 * small_team, 2>, Teams>;
  Policy policy(static_cast<int>(divide_up(shape.N, plan.tile() * plan.tiles_per_team)),
                plan.team_size);
  if (const Index slots = plan.slots(shape.D); slots > 0) {
    using Slot = Pair<typename Source::Scalar>;
    policy.set_scratch_size(0, Kokkos::PerTeam(team_scratch_bytes<Slot>(slots)));
  }
  const auto launch = [&]<bool Single>(std::bool_constant<Single> /*one_step*/) {
    Kokkos::parallel_for(
        "Gather::tuned", policy,
        GpuKernel<Source, method, Single>{
            arrays.table.data(), arrays.source, arrays.output.data(), narrow(shape.N),
            narrow(shape.K), narrow(shape.D), shape.U, shape.F, narrow(plan.team_size),
            narrow(plan.tiles_per_team), log2(plan.copies), log2(plan.parts)});
  };
  shape.U == 1 && shape.F == 1 ? launch(std::true_type()) : launch(std::false_type());
}

// Returns the order in which a plan needs the table.
inline RowOrder row_order(const GpuPlan& plan) {
  return plan.parts == 1 ? RowOrder() : RowOrder{plan.team_size, plan.parts};
}

template <class Source>
void gpu_pass(const Arrays<Source>& arrays, const GpuPlan& plan) {
  using Method = GpuPlan::Method;
  if (plan.method == Method::short_rows)
    return launch_plan<Source, Method::short_rows>(arrays, plan);
  if (plan.method == Method::staged) return launch_plan<Source, Method::staged>(arrays, plan);
  if (plan.method == Method::banked) return launch_plan<Source, Method::banked>(arrays, plan);
  launch_plan<Source, Method::long_rows>(arrays, plan);
}

}  // namespace memstrata::gather
