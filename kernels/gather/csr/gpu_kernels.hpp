#pragma once

#include "core/base/sizes.hpp"
#include "core/kokkos/pack.hpp"
#include "kernels/common/indexed/row_sums.hpp"
#include "kernels/gather/chains.hpp"
#include "kernels/gather/csr/arrays.hpp"

namespace memstrata::gather {

using indexed::launch_lanes;
using indexed::store_sum;
using indexed::sum_number;

// Device code cannot call row_batch, which is a host function, but it can read this constant.
template <class T, bool Single>
inline constexpr int lane_batch = row_batch(is_complex<T>, Single);

// Adds the terms of every `lanes`th entry, with a batch of them in flight. `Single` fixes U = F
// = 1.
template <bool Single, class Source, class T = typename Source::Scalar>
KOKKOS_FORCEINLINE_FUNCTION T add_entries(const BlockPass<Source>& pass, std::uint32_t entry,
                                          std::uint32_t end, std::uint32_t lanes) {
  constexpr int batch = lane_batch<T, Single>;
  T sum[] = {T(0)};
  MEMSTRATA_NO_UNROLL
  for (; entry < end; entry += batch * lanes) {
    std::uint32_t indices[batch];
    MEMSTRATA_UNROLL
    for (int m = 0; m < batch; ++m)
      indices[m] = entry + m * lanes < end ? pass.column_indices[entry + m * lanes] : 0;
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

// Adds up every row but the long ones. `Alone` gives each row a single lane.
template <class Source, bool Single, bool Alone>
struct RowKernel {
  BlockPass<Source> pass;
  std::uint32_t count;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team) const {
    const std::uint32_t row = sum_number(team);
    if (row >= count) return;
    const std::uint32_t first = pass.row_offsets[row];
    const std::uint32_t end = pass.row_offsets[row + 1];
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

// Adds up the long rows and their pieces.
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

// Adds up the pieces of the rows that were split. A CPU runs it too.
template <class T>
struct JoinKernel {
  const sparse::SplitRow* split_rows;
  const T* partial_sums;
  T* output;
  std::uint32_t count;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team) const {
    if (sum_number(team) >= count) return;
    const sparse::SplitRow split = split_rows[sum_number(team)];
    store_sum(team, split.pieces, output + split.row,
              [&](std::uint32_t piece) { return partial_sums[split.first_piece + piece]; });
  }
};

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

// In this kernel for short rows, a thread adds up a row alone, which saves the reduction over
// lanes. It loads its indices in aligned packs. A large team keeps neighbouring rows in one L1.
template <class Source>
struct PackedKernel {
  using T = typename Source::Scalar;
  static constexpr std::uint32_t batch = packed_batch;
  static_assert(!on_gpu || batch == Pack<std::uint32_t>::size);

  BlockPass<Source> pass;
  std::uint32_t count;  // There are this many rows.

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team) const {
    const std::uint32_t row = sum_number(team);
    if (row >= count) return;
    const std::uint32_t first = pass.row_offsets[row];
    const std::uint32_t end = pass.row_offsets[row + 1];
    T sum(0);
    MEMSTRATA_NO_UNROLL
    for (std::uint32_t entry = first / batch * batch; entry < end; entry += batch) {
      const Pack<std::uint32_t> indices = load_pack(pass.column_indices, entry);
      Pair<T> pairs[batch];
      MEMSTRATA_UNROLL
      for (std::uint32_t m = 0; m < batch; ++m) {
        const bool is_own = entry + m - first < end - first;
        pairs[m] = is_own ? pass.source(indices.lane[m]) : Pair<T>{T(0), T(0)};
      }
      MEMSTRATA_UNROLL
      for (std::uint32_t m = 0; m < batch; ++m) sum += step(pairs[m].a, pairs[m].b);
    }
    pass.output[row] = sum;
  }
};

template <class Source>
void run_packed(const BlockPass<Source>& pass, std::uint32_t rows, int team_size) {
  Kokkos::parallel_for(
      "Gather::tuned",
      FullOccupancyTeams<1024>(static_cast<int>(divide_up(rows, team_size)), team_size),
      PackedKernel<Source>{pass, rows});
}

}  // namespace memstrata::gather
