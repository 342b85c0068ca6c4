#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/machine/machine.hpp"
#include "core/sparse/format/host_sliced_ell.hpp"

// How the tuned kernels share out the rows of a matrix in CSR, so that no long row keeps the others
// waiting. Gather sums rows, and so does a Scatter that has transposed its matrix.
namespace memstrata::indexed {

// A core's block has at most this many entries.
inline constexpr std::uint32_t core_block_entries = 2048;

// A GPU's lane may load this many adjacent indices at once. So their array is aligned to as many,
// and is padded to a multiple.
inline constexpr std::uint32_t index_pack = 4;

// What the plans depend on.
struct RowProfile {
  sparse::Totals totals;  // These are the totals of all copies.
  std::int64_t item_bytes = 8;
  std::int64_t median_row = 0;
  // Nearly all entries lie within this many columns of the diagonal, which wraps around.
  std::int64_t reach = 0;
  bool is_lean = true;  // The kernel gets by with the registers of full occupancy.
};

// Takes a sample of the rows of one copy. A column's values take `item_bytes`.
RowProfile profile_of(std::span<const std::uint32_t> row_offsets,
                      std::span<const std::uint32_t> column_indices, std::int64_t columns,
                      std::int64_t copies, std::int64_t item_bytes);

struct BlockLimits {
  std::uint32_t entries = 0;     // A block has at most this many.
  std::uint32_t row_length = 0;  // A longer row has blocks of its own.
  // If not 0, at least this many lanes take each of the other rows, which then are in no block.
  int lanes = 0;
  int warp = 1;  // This many lanes take a block.
};

BlockLimits block_limits(std::int64_t median_row, const Device& device);

// One way for a GPU to run the rows that are in no block.
struct RowPlan {
  int lanes = 1;             // This many lanes share a row.
  int team_size = 0;         // This counts all lanes of a team.
  std::int64_t stretch = 0;  // A team takes this many consecutive rows.
  std::int64_t slots = 0;    // It first copies the values of this many columns to scratch.
  // Or it prefetches its indices and its part of the diagonal. Only a lean kernel can do this.
  bool prefetches = false;

  bool operator==(const RowPlan&) const = default;
};

// Returns the plans that are worth a trial. A CPU has one, which says nothing.
std::vector<RowPlan> row_plans(const RowProfile& profile, const Machine& machine);

// Consecutive entries, which are either some whole rows or a piece of a long one.
struct alignas(16) Block {
  std::uint32_t first_entry = 0;
  std::uint32_t entries = 0;
  std::uint32_t first_row = 0;  // For a piece, this is its place among the partial sums.
  std::uint32_t rows = 0;       // For a piece, this is 0.
};

struct Partition {
  BlockLimits limits;
  std::vector<Block> blocks;
  std::vector<sparse::SplitRow> split_rows;
  std::uint32_t pieces = 0;
};

// Shares out the rows of all copies. The result fits in partition_bytes.
Partition partition(std::span<const std::uint32_t> row_offsets, std::int64_t copies,
                    const BlockLimits& limits);

}  // namespace memstrata::indexed
