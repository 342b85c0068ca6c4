#pragma once

#include <string>
#include <vector>

#include "core/base/sizes.hpp"
#include "core/base/trial.hpp"
#include "kernels/common/indexed/row_plan.hpp"
#include "kernels/common/indexed/row_sums.hpp"
#include "kernels/common/indexed/staging.hpp"

// The GPU's kernel that sums the rows of a matrix in CSR. A family's `Terms` say what is summed:
//
//   Scalar, Item       the types of a sum, and of what a column holds
//   batch              how many items a lane keeps in flight; index_pack if it is lean
//   is_lean            whether it gets by with the registers of full occupancy
//   terms(j)           returns the item of column j
//   prefetch(j)        starts to load that item
//   add(items, sum)    adds the terms of a batch, in which an item of zeros adds nothing
namespace memstrata::indexed {

// What a pass reads and writes, apart from the columns' values.
template <class T>
struct RowPass {
  const Block* blocks;
  const std::uint32_t* row_offsets;
  const std::uint32_t* column_indices;
  T* output;
  T* partial_sums;
  BlockLimits limits;
};

// RowPlan describes these. A kernel that can stage also runs the plans that stage nothing.
enum class RowForm { direct, prefetching, staging };

// A team takes a stretch of rows, and gives each row to a group of lanes. It also takes its share
// of the long rows and their pieces, and gives each to a warp.
template <class Terms, RowForm form>
struct RowKernel {
  using T = typename Terms::Scalar;
  using Item = typename Terms::Item;
  static constexpr std::uint32_t slot_bytes = ScratchItems<Item>::slot_bytes;

  // Packs spare L1 some loads. But their entries of other rows cost a row more turns, and so more
  // arithmetic and more waiting.
  static constexpr bool takes_packs = Terms::is_lean && form != RowForm::prefetching;

  struct alignas(index_pack * sizeof(std::uint32_t)) IndexPack {
    std::uint32_t index[index_pack];
  };

  RowPass<T> pass;
  Terms terms;
  std::uint32_t rows, columns, blocks;
  std::uint64_t blocks_per_team;  // This has 32 bits after the point.
  std::uint32_t team_size, stretch, log_lanes, log_warp;
  std::uint32_t slots;    // This many columns are staged.
  float columns_per_row;  // This is the slope of the diagonal.

  // These two return one lane's share of the sum over some entries. Here the lanes take turns with
  // the packs that hold those, and leave out the entries of other rows.
  template <class Load>
  KOKKOS_FORCEINLINE_FUNCTION T add_packs(std::uint32_t first, std::uint32_t end,
                                          std::uint32_t lane, std::uint32_t lanes,
                                          const Load& load) const {
    const std::uint32_t length = end - first;
    T sum(0);
    MEMSTRATA_NO_UNROLL
    for (std::uint32_t entry = (first / index_pack + lane) * index_pack; entry < end;
         entry += index_pack * lanes) {
      const IndexPack pack = *reinterpret_cast<const IndexPack*>(pass.column_indices + entry);
      Item items[index_pack];
      MEMSTRATA_UNROLL
      for (std::uint32_t m = 0; m < index_pack; ++m)
        items[m] = entry + m - first < length ? load(pack.index[m]) : Item{};
      terms.add(items, sum);
    }
    return sum;
  }

  // Here they take turns with single entries.
  template <class Load>
  KOKKOS_FORCEINLINE_FUNCTION T add_singly(std::uint32_t entry, std::uint32_t end,
                                           std::uint32_t lanes, const Load& load) const {
    T sum(0);
    MEMSTRATA_NO_UNROLL
    for (; entry < end; entry += Terms::batch * lanes) {
      std::uint32_t indices[Terms::batch];
      MEMSTRATA_UNROLL
      for (int m = 0; m < Terms::batch; ++m)
        indices[m] = entry + m * lanes < end ? pass.column_indices[entry + m * lanes] : 0;
      Item items[Terms::batch];
      MEMSTRATA_UNROLL
      for (int m = 0; m < Terms::batch; ++m)
        items[m] = entry + m * lanes < end ? load(indices[m]) : Item{};
      terms.add(items, sum);
    }
    return sum;
  }

  KOKKOS_FORCEINLINE_FUNCTION void prefetch_indices(std::uint32_t first, std::uint32_t end,
                                                    std::uint32_t rank, std::uint32_t ranks) const {
    constexpr std::uint32_t step = prefetch_bytes / sizeof(std::uint32_t);
    MEMSTRATA_NO_UNROLL
    for (std::uint32_t entry = first + rank * step; entry < end; entry += ranks * step)
      prefetch_on_gpu(pass.column_indices + entry);
  }

  // The blocks are in the order of the rows, so those of a team need the same columns as the teams
  // that run beside it.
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
        const std::uint32_t end_entry = block.first_entry + block.entries;
        if constexpr (form == RowForm::prefetching)
          prefetch_indices(block.first_entry, end_entry, lane, 1U << log_warp);
        if constexpr (Terms::is_lean) {
          return add_packs(block.first_entry, end_entry, lane, 1U << log_warp, terms);
        } else {
          return add_singly(block.first_entry + lane, end_entry, 1U << log_warp, terms);
        }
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
      const bool is_own = row < end_row && next_end - next_first <= pass.limits.row_length;
      const std::uint32_t first = is_own ? next_first : 0;
      const std::uint32_t end = is_own ? next_end : 0;
      if (row + groups < end_row) {
        next_first = pass.row_offsets[row + groups];
        next_end = pass.row_offsets[row + groups + 1];
      }
      team.store_sum(log_lanes, is_own ? pass.output + row : nullptr, [&](std::uint32_t lane) {
        if constexpr (takes_packs) {
          return add_packs(first, end, lane, 1U << log_lanes, load);
        } else {
          return add_singly(first + lane, end, 1U << log_lanes, load);
        }
      });
    }
  }

  // Returns the column in which a row meets the diagonal.
  KOKKOS_FORCEINLINE_FUNCTION std::uint32_t diagonal(std::uint32_t row) const {
    const auto column = static_cast<std::uint32_t>(static_cast<float>(row) * columns_per_row);
    return column < columns ? column : columns - 1;
  }

  // Short rows wait for three loads in a row: an offset, an index and an item. This starts them all
  // at once, for a matrix whose entries lie near the diagonal.
  MEMSTRATA_TEAM_FUNCTION void prefetch_rows(const LargeTeam& team, std::uint32_t first,
                                             std::uint32_t end) const {
    constexpr std::uint32_t items = prefetch_bytes / sizeof(Item);
    team.each_lane(log_lanes, [&](std::uint32_t lane) {
      const std::uint32_t rank = (team.group(log_lanes) << log_lanes) + lane;
      const std::uint32_t first_entry = pass.row_offsets[first];
      const std::uint32_t end_entry = pass.row_offsets[end];
      MEMSTRATA_NO_UNROLL
      for (auto j = diagonal(first) + rank * items; j < diagonal(end); j += team_size * items)
        terms.prefetch(j);
      prefetch_indices(first_entry, end_entry, rank, team_size);
    });
  }

  MEMSTRATA_TEAM_FUNCTION void operator()(const LargeTeam& team) const {
    const std::uint32_t first = team.number() * stretch;
    const std::uint32_t end = rows - first < stretch ? rows : first + stretch;
    if constexpr (form == RowForm::staging) {
      const ScratchItems<Item> staged{team.scratch<std::byte>(), slots * slot_bytes};
      // The staged columns wrap around, as a window and a periodic mesh do.
      const std::uint32_t start =
          wrap(diagonal(first + (end - first) / 2) + columns - slots / 2, columns);
      if (slots > 0) {
        team.each_lane(log_lanes, [&](std::uint32_t lane) {
          copy_items(
              (team.group(log_lanes) << log_lanes) + lane, slots, team_size,
              [&](std::uint32_t slot) { return terms(wrap(start + slot, columns)); },
              [&](std::uint32_t slot, const Item& item) { staged.set(slot * slot_bytes, item); });
        });
        team.barrier();
      }
      add_blocks(team);
      add_rows(team, first, end, [&](std::uint32_t j) {
        const std::uint32_t slot = wrap(j + (columns - start), columns);
        return slot < slots ? staged(slot * slot_bytes) : terms(j);
      });
    } else {
      if constexpr (form == RowForm::prefetching) prefetch_rows(team, first, end);
      add_blocks(team);
      add_rows(team, first, end, terms);
    }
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

// A partition in the device's memory, with room for the sums of its pieces.
template <class T>
struct RowBlocks {
  RowBlocks(const std::string& family_name, const Partition& parts, const sparse::Totals& all)
      : family(family_name),
        totals(all),
        limits(parts.limits),
        blocks(sparse::upload(family + "::blocks", parts.blocks)),
        split_rows(sparse::upload(family + "::split_rows", parts.split_rows)),
        partial_sums(allocate<T>(family + "::partial_sums", parts.pieces)) {}

  RowPass<T> pass(const std::uint32_t* row_offsets, const std::uint32_t* column_indices,
                  T* output) const {
    return {blocks.data(), row_offsets, column_indices, output, partial_sums.data(), limits};
  }

  // Sums the rows and the pieces on a GPU.
  template <class Terms>
  void sum(const std::string& label, const RowPass<T>& arrays, const Terms& terms,
           const RowPlan& plan) const {
    // Only a kernel that is short of registers gains from leaving the staging out.
    if constexpr (Terms::is_lean) {
      if (plan.prefetches) return launch<RowForm::prefetching>(label, arrays, terms, plan);
      if (plan.slots == 0) return launch<RowForm::direct>(label, arrays, terms, plan);
    }
    launch<RowForm::staging>(label, arrays, terms, plan);
  }

  void join(T* output) const {
    launch_lanes(family + "::join", limits.warp,
                 JoinKernel<T>{split_rows.data(), partial_sums.data(), output,
                               static_cast<std::uint32_t>(split_rows.size())});
  }

  std::string family;
  sparse::Totals totals;
  BlockLimits limits;
  Array<Block> blocks;
  Array<sparse::SplitRow> split_rows;
  Array<T> partial_sums;

 private:
  template <RowForm form, class Terms>
  void launch(const std::string& label, const RowPass<T>& arrays, const Terms& terms,
              const RowPlan& plan) const {
    const auto start = [&](const std::string& name, Index teams, const RowPlan& part, Index own) {
      if (teams == 0) return;
      // Of many waves the last takes no blocks, since each would keep the launch from ending.
      const Index wave = Exec().concurrency() / part.team_size;
      const Index takers = part.stretch > 0 && teams > 8 * wave ? teams - wave : teams;
      launch_large_teams<Terms::is_lean>(
          name,
          {static_cast<int>(teams), part.team_size, part.lanes,
           part.slots * Index{sizeof(typename Terms::Item)}},
          RowKernel<Terms, form>{
              arrays, terms, narrow(totals.rows), narrow(totals.columns), narrow(own),
              static_cast<std::uint64_t>(divide_up(own << 32, takers)), narrow(part.team_size),
              narrow(part.stretch), log2_of(part.lanes), log2_of(limits.warp), narrow(part.slots),
              static_cast<float>(totals.columns) / static_cast<float>(totals.rows)});
    };
    // The blocks get a launch of their own if they would keep the rows' few teams busy for long.
    const auto count = static_cast<Index>(blocks.size());
    const Index row_teams = divide_up(totals.rows, plan.stretch);
    const Index block_teams = divide_up(count, plan.team_size / limits.warp);
    const bool together = LargeTeam::takes_any_lanes && block_teams <= 4 * row_teams;
    if (!together) start(family + "::long_rows", block_teams, {limits.warp, plan.team_size}, count);
    start(label, row_teams, plan, together ? count : 0);
  }
};

// Returns the plan with which `run(plan)` is fastest.
template <class Run>
RowPlan fastest_plan(const std::vector<RowPlan>& plans, const Run& run) {
  return plans[fastest_of(plans.size(), [&](std::size_t candidate, int passes) {
    return time_passes(passes, [&] { run(plans[candidate]); });
  })];
}

}  // namespace memstrata::indexed
