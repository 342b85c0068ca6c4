#pragma once

#include <cstdint>
#include <vector>

#include "core/machine/machine.hpp"
#include "kernels/gather/matrix/matrix.hpp"

// How the tuned kernel shares out a matrix, so that no long row keeps the others waiting.
namespace memstrata::gather {

struct BlockLimits {
  std::uint32_t entries = 0;
  std::uint32_t row_length = 0;  // a longer row has blocks of its own
  // If not 0, this many vector lanes take each of the other rows, which then are in no block.
  int lanes = 0;
  int warp = 1;  // the lanes that take a block
};

inline constexpr std::uint32_t core_block_entries = 2048;

BlockLimits block_limits(const Matrix& matrix, const Device& device);

// The sizes of PackedKernel's teams that are worth a trial. 0 stands for the kernels of
// BlockLimits.
std::vector<int> packed_teams_for(const MatrixCase& one, const BlockLimits& limits,
                                  int max_team_size);

// Consecutive entries: some whole rows, or a piece of a long one.
struct alignas(16) Block {
  std::uint32_t first_entry = 0;
  std::uint32_t entries = 0;
  std::uint32_t first_row = 0;  // of a piece: its place among the partial sums
  std::uint32_t rows = 0;       // of a piece: 0
};

// A row in several pieces, whose partial sums a second kernel adds.
struct SplitRow {
  std::uint32_t row = 0;
  std::uint32_t first_piece = 0;
  std::uint32_t pieces = 0;
};

struct Partition {
  std::vector<Block> blocks;
  std::vector<SplitRow> split_rows;
  std::uint32_t pieces = 0;
};

Partition partition(const MatrixCase& one, const BlockLimits& limits);

// The most that a partition and its partial sums take, with the limits of any device.
std::int64_t partition_bytes(const Totals& totals);

// Of Gather on the copies, and the one that the check reads. An item of a field takes `s` bytes.
std::int64_t matrix_device_bytes(const Totals& one, std::int64_t copies, std::int64_t s, bool spmv);

}  // namespace memstrata::gather
