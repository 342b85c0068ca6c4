#pragma once

#include <cstdint>
#include <vector>

#include "core/machine/machine.hpp"
#include "kernels/common/indexed/work.hpp"

// How the tuned kernels share out a matrix in CSR, so that no long row keeps the others waiting.
namespace memstrata::gather {

using indexed::RepeatedMatrix;

// A core's block has at most this many entries, and it adds them up this many at a time.
inline constexpr std::uint32_t core_block_entries = 2048;
inline constexpr int core_batch = 4;

// Returns how many entries a GPU's lane keeps in flight. `single` means U = F = 1.
constexpr int row_batch(bool complex, bool single) { return complex && !single ? 2 : 4; }

struct BlockLimits {
  std::uint32_t entries = 0;     // A block has at most this many.
  std::uint32_t row_length = 0;  // A longer row has blocks of its own.
  // If not 0, at least this many lanes take each of the other rows, which then are in no block.
  int lanes = 0;
  int warp = 1;  // This many lanes take a block.
};

BlockLimits block_limits(const sparse::Matrix& matrix, const Device& device);

// One way for a GPU to run the rows that are in no block.
struct RowPlan {
  int lanes = 1;             // This many lanes share a row.
  int team_size = 0;         // This counts all lanes of a team.
  std::int64_t stretch = 0;  // A team takes this many consecutive rows.
  std::int64_t slots = 0;    // It first copies this many columns of A and B to scratch.

  bool operator==(const RowPlan&) const = default;
};

// Returns the plans that are worth a trial. A CPU has one, which says nothing.
std::vector<RowPlan> row_plans(const RepeatedMatrix& repeated, const Machine& machine);

// Tells whether a row's columns lie so far apart that a core prefetches their values.
bool prefetches(const RepeatedMatrix& repeated, const Device& device);

// Tells whether they lie so far apart that a GPU's cache miss should fetch a single sector.
bool fetches_single_sectors(const RepeatedMatrix& repeated, const Device& device);

// Consecutive entries, which are either some whole rows or a piece of a long one.
struct alignas(16) Block {
  std::uint32_t first_entry = 0;
  std::uint32_t entries = 0;
  std::uint32_t first_row = 0;  // For a piece, this is its place among the partial sums.
  std::uint32_t rows = 0;       // For a piece, this is 0.
};

struct Partition {
  std::vector<Block> blocks;
  std::vector<sparse::SplitRow> split_rows;
  std::uint32_t pieces = 0;
};

// Shares out the rows of all copies. The result fits in indexed::partition_bytes.
Partition partition(const RepeatedMatrix& repeated, const BlockLimits& limits);

}  // namespace memstrata::gather
