#pragma once

#include "core/base/sizes.hpp"
#include "core/kokkos/occupancy.hpp"
#include "kernels/gather/arrays.hpp"
#include "kernels/gather/chains.hpp"
#include "kernels/gather/matrix/block_pass.hpp"

// The GPU's kernels. Each sum belongs to the vector lanes of one thread of a team.
namespace memstrata::gather {

inline constexpr int lanes_per_team = 128;

KOKKOS_FORCEINLINE_FUNCTION std::uint32_t sum_number(const Team& team) {
  return static_cast<std::uint32_t>(team.league_rank()) * team.team_size() + team.team_rank();
}

// Stores the sum of part(lane) over the lanes.
template <class T, class Part>
KOKKOS_FORCEINLINE_FUNCTION void store_sum(const Team& team, std::uint32_t lanes, T* result,
                                           const Part& part) {
  T sum(0);
  Kokkos::parallel_reduce(
      Kokkos::ThreadVectorRange(team, lanes),
      [&](std::uint32_t lane, T& own) { own += part(lane); }, sum);
  Kokkos::single(Kokkos::PerThread(team), [&] { *result = sum; });
}

// The terms of every `lanes`th entry, a batch of them in flight. `Single` fixes U = F = 1.
template <bool Single, class Source, class T = typename Source::Scalar>
KOKKOS_FORCEINLINE_FUNCTION T add_entries(const BlockPass<Source>& pass, std::uint32_t entry,
                                          std::uint32_t end, std::uint32_t lanes) {
  constexpr int batch = is_complex<T> && !Single ? 2 : 4;
  T sum[] = {T(0)};
  MEMSTRATA_NO_UNROLL
  for (; entry < end; entry += batch * lanes) {
    std::uint32_t indices[batch];
    MEMSTRATA_UNROLL
    for (int m = 0; m < batch; ++m)
      indices[m] = entry + m * lanes < end ? pass.indices[entry + m * lanes] : 0;
    T a[batch];
    T b[batch];
    MEMSTRATA_UNROLL
    for (int m = 0; m < batch; ++m) {
      const Pair<T> pair = entry + m * lanes < end ? pass.source(indices[m]) : Pair<T>{T(0), T(0)};
      a[m] = pair.a;
      b[m] = pair.b;
    }
    add_chains(a, b, Single ? 1 : pass.U, Single ? 1 : pass.F, sum);
  }
  return sum[0];
}

// Every row but the long ones. `Alone` fixes one lane.
template <class Source, bool Single, bool Alone>
struct RowKernel {
  BlockPass<Source> pass;
  std::uint32_t count;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team) const {
    const std::uint32_t row = sum_number(team);
    if (row >= count) return;
    const std::uint32_t first = pass.offsets[row];
    const std::uint32_t end = pass.offsets[row + 1];
    if (end - first > pass.limits.row_length) return;
    if constexpr (Alone) {
      pass.output[row] = add_entries<Single>(pass, first, end, 1);
    } else {
      const std::uint32_t lanes = pass.limits.lanes;
      store_sum(team, lanes, pass.output + row, [&](std::uint32_t lane) {
        return add_entries<Single>(pass, first + lane, end, lanes);
      });
    }
  }
};

// The long rows and their pieces.
template <class Source, bool Single>
struct BlockKernel {
  BlockPass<Source> pass;
  std::uint32_t count;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team) const {
    if (sum_number(team) >= count) return;
    const Block block = pass.blocks[sum_number(team)];
    const std::uint32_t end = block.first_entry + block.entries;
    const std::uint32_t warp = pass.limits.warp;
    store_sum(team, warp, (block.rows == 0 ? pass.partial_sums : pass.output) + block.first_row,
              [&](std::uint32_t lane) {
                return add_entries<Single>(pass, block.first_entry + lane, end, warp);
              });
  }
};

// The rows that were split, on a CPU too.
template <class T>
struct JoinKernel {
  const SplitRow* split_rows;
  const T* partial_sums;
  T* output;
  std::uint32_t count;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team) const {
    if (sum_number(team) >= count) return;
    const SplitRow split = split_rows[sum_number(team)];
    store_sum(team, split.pieces, output + split.row,
              [&](std::uint32_t piece) { return partial_sums[split.first_piece + piece]; });
  }
};

// Only the memory-bound real kernels fit the fewest registers.
template <bool Lean, class Kernel>
void launch_lanes(const std::string& label, int lanes, const Kernel& kernel) {
  if (kernel.count == 0) return;
  using Policy = std::conditional_t<Lean, LeanTeams<lanes_per_team>, BoundedTeams<lanes_per_team>>;
  const int threads = on_gpu ? lanes_per_team / lanes : 1;
  Kokkos::parallel_for(
      label, Policy(static_cast<int>(divide_up(kernel.count, threads)), threads, lanes), kernel);
}

template <bool Single, class Source>
void run_lanes(const BlockPass<Source>& pass, std::uint32_t rows, std::uint32_t blocks) {
  constexpr bool lean = Single && !is_complex<typename Source::Scalar>;
  launch_lanes<lean>("Gather::long_rows", pass.limits.warp,
                     BlockKernel<Source, Single>{pass, blocks});
  if (pass.limits.lanes == 1) {
    launch_lanes<lean>("Gather::tuned", 1, RowKernel<Source, Single, true>{pass, rows});
  } else {
    launch_lanes<lean>("Gather::tuned", pass.limits.lanes,
                       RowKernel<Source, Single, false>{pass, rows});
  }
}

}  // namespace memstrata::gather
