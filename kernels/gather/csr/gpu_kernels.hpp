#pragma once

#include "core/base/sizes.hpp"
#include "kernels/common/indexed/row_sums.hpp"
#include "kernels/gather/chains.hpp"
#include "kernels/gather/csr/arrays.hpp"
#include "kernels/gather/scratch_pairs.hpp"

namespace memstrata::gather {

// A team takes a stretch of rows, and gives each row to a group of lanes. It also takes its share
// of the long rows and their pieces, and gives each to a warp. `Single` fixes U = F = 1. With
// `Staged`, it may first copy the columns around its stretch of the diagonal to scratch.
template <class Source, bool Single, bool Staged>
struct RowKernel {
  using T = typename Source::Scalar;
  static constexpr int batch = row_batch(is_complex<T>, Single);
  static constexpr std::uint32_t slot_bytes = ScratchPairs<T>::slot_bytes;

  BlockPass<Source> pass;
  std::uint32_t rows, columns, blocks;
  std::uint64_t blocks_per_team;  // This has 32 bits after the point.
  std::uint32_t team_size, stretch, log_lanes, log_warp;
  std::uint32_t slots;    // This many columns are staged.
  float columns_per_row;  // This is the slope of the diagonal.

  // Adds the terms of every `lanes`th entry, with a batch of them in flight.
  template <class Load>
  KOKKOS_FORCEINLINE_FUNCTION T add_entries(std::uint32_t entry, std::uint32_t end,
                                            std::uint32_t lanes, const Load& load) const {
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
        const Pair<T> pair = entry + m * lanes < end ? load(indices[m]) : Pair<T>{T(0), T(0)};
        a[m] = pair.a;
        b[m] = pair.b;
      }
      add_chains(a, b, Single ? 1 : pass.U, Single ? 1 : pass.F, sum);
    }
    return sum[0];
  }

  // The blocks are in the order of the rows, so those of a team need the same part of A and B as
  // the teams that run beside it.
  MEMSTRATA_TEAM_FUNCTION void add_blocks(const LargeTeam& team) const {
    const auto first_of = [&](std::uint32_t number) {
      const std::uint64_t first = number * blocks_per_team >> 32U;
      return first < blocks ? static_cast<std::uint32_t>(first) : blocks;
    };
    const std::uint32_t end = first_of(team.number() + 1);
    MEMSTRATA_NO_UNROLL
    for (std::uint32_t number = first_of(team.number()) + team.group(log_warp); number < end;
         number += team_size >> log_warp) {
      const Block block = pass.blocks[number];
      T* const result = (block.rows == 0 ? pass.partial_sums : pass.output) + block.first_row;
      team.store_sum(log_warp, result, [&](std::uint32_t lane) {
        return add_entries(block.first_entry + lane, block.first_entry + block.entries,
                           1U << log_warp, pass.source);
      });
    }
  }

  // A group loads the offsets of its next row while it works on the present one.
  template <class Load>
  MEMSTRATA_TEAM_FUNCTION void add_rows(const LargeTeam& team, std::uint32_t tile,
                                        std::uint32_t end_row, const Load& load) const {
    const std::uint32_t groups = team_size >> log_lanes;
    std::uint32_t row = tile + team.group(log_lanes);
    std::uint32_t next_first = row < end_row ? pass.row_offsets[row] : 0;
    std::uint32_t next_end = row < end_row ? pass.row_offsets[row + 1] : 0;
    MEMSTRATA_NO_UNROLL
    for (; tile < end_row; tile += groups, row += groups) {
      const std::uint32_t first = next_first;
      const bool is_own = row < end_row && next_end - first <= pass.limits.row_length;
      const std::uint32_t end = is_own ? next_end : first;
      if (row + groups < end_row) {
        next_first = pass.row_offsets[row + groups];
        next_end = pass.row_offsets[row + groups + 1];
      }
      team.store_sum(log_lanes, is_own ? pass.output + row : nullptr, [&](std::uint32_t lane) {
        return add_entries(first + lane, end, 1U << log_lanes, load);
      });
    }
  }

  // Returns the first of the staged columns, which are centred on a row's place on the diagonal.
  KOKKOS_FORCEINLINE_FUNCTION std::uint32_t first_staged(std::uint32_t row) const {
    const auto middle = static_cast<std::uint32_t>(static_cast<float>(row) * columns_per_row);
    const std::uint32_t start = middle > slots / 2 ? middle - slots / 2 : 0;
    return start < columns - slots ? start : columns - slots;
  }

  MEMSTRATA_TEAM_FUNCTION void operator()(const LargeTeam& team) const {
    const std::uint32_t first = team.number() * stretch;
    const std::uint32_t end = rows - first < stretch ? rows : first + stretch;
    if constexpr (Staged) {
      const ScratchPairs<T> staged{team.scratch<std::byte>(), slots * slot_bytes};
      const std::uint32_t start = first_staged(first + (end - first) / 2);
      if (slots > 0) {
        team.each_lane(log_lanes, [&](std::uint32_t lane) {
          copy_pairs((team.group(log_lanes) << log_lanes) + lane, slots, team_size,
                     [&](std::uint32_t slot) { return pass.source(start + slot); },
                     [&](std::uint32_t slot, const Pair<T>& pair) {
                       staged.set(slot * slot_bytes, pair);
                     });
        });
        team.barrier();
      }
      add_blocks(team);
      add_rows(team, first, end, [&](std::uint32_t j) {
        return j - start < slots ? staged((j - start) * slot_bytes) : pass.source(j);
      });
    } else {
      add_blocks(team);
      add_rows(team, first, end, pass.source);
    }
  }
};

template <bool Single, bool Staged, class Source>
void launch_rows(const BlockPass<Source>& pass, const sparse::Totals& totals, Index blocks,
                 const RowPlan& plan) {
  using T = typename Source::Scalar;
  constexpr bool lean = Single && !is_complex<T>;
  const int warp = pass.limits.warp;
  const auto launch = [&](const char* label, Index teams, const RowPlan& part, Index own_blocks) {
    if (teams == 0) return;
    launch_large_teams<lean>(
        label,
        {static_cast<int>(teams), part.team_size, part.lanes, part.slots * Index{sizeof(Pair<T>)}},
        RowKernel<Source, Single, Staged>{
            pass, narrow(totals.rows), narrow(totals.columns), narrow(own_blocks),
            static_cast<std::uint64_t>(divide_up(own_blocks << 32, teams)), narrow(part.team_size),
            narrow(part.stretch), log2_of(part.lanes), log2_of(warp), narrow(part.slots),
            static_cast<float>(totals.columns) / static_cast<float>(totals.rows)});
  };
  // The blocks get a launch of their own if they would keep the rows' few teams busy for long.
  const Index row_teams = divide_up(totals.rows, plan.stretch);
  const Index block_teams = divide_up(blocks, plan.team_size / warp);
  const bool together = LargeTeam::takes_any_lanes && block_teams <= 4 * row_teams;
  if (!together) launch("Gather::long_rows", block_teams, {warp, plan.team_size}, blocks);
  launch("Gather::tuned", row_teams, plan, together ? blocks : 0);
}

template <class Source>
void gpu_rows(const BlockPass<Source>& pass, const sparse::Totals& totals, Index blocks,
              const RowPlan& plan) {
  if (pass.U > 1 || pass.F > 1) return launch_rows<false, true>(pass, totals, blocks, plan);
  // Only the kernels that are short of registers gain from leaving the staging out.
  if constexpr (!is_complex<typename Source::Scalar>) {
    if (plan.slots == 0) return launch_rows<true, false>(pass, totals, blocks, plan);
  }
  launch_rows<true, true>(pass, totals, blocks, plan);
}

// Adds up the pieces of the rows that were split. A CPU runs it too.
template <class T>
struct JoinKernel {
  const sparse::SplitRow* split_rows;
  const T* partial_sums;
  T* output;
  std::uint32_t count;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team) const {
    if (indexed::sum_number(team) >= count) return;
    const sparse::SplitRow split = split_rows[indexed::sum_number(team)];
    indexed::store_sum(team, split.pieces, output + split.row, [&](std::uint32_t piece) {
      return partial_sums[split.first_piece + piece];
    });
  }
};

}  // namespace memstrata::gather
