#include "kernels/gather/matrix/blocks.hpp"

#include <algorithm>

#include "core/base/sizes.hpp"

namespace memstrata::gather {
namespace {

void add_long_row(Partition& result, const Block& row, std::uint32_t most_entries) {
  if (row.entries <= most_entries) return result.blocks.push_back(row);
  SplitRow split{row.first_row, result.pieces};
  for (std::uint32_t done = 0; done < row.entries; done += most_entries, ++split.pieces) {
    result.blocks.push_back(
        {row.first_entry + done, std::min(most_entries, row.entries - done), result.pieces++, 0});
  }
  result.split_rows.push_back(split);
}

}  // namespace

BlockLimits block_limits(const Matrix& matrix, const Device& device) {
  if (!device.is_gpu) return {core_block_entries, core_block_entries};
  // A lane gets 6 to 12 entries of a typical row, and at most 64 of any.
  int lanes = 1;
  while (lanes < device.warp_width && 12 * lanes <= matrix.median_row) lanes *= 2;
  const auto row_length = static_cast<std::uint32_t>(64 * lanes);
  return {std::max(row_length, 1024U), row_length, lanes, device.warp_width};
}

std::vector<int> packed_teams_for(const MatrixCase& one, const BlockLimits& limits,
                                  int max_team_size) {
  const bool plain_terms = one.shape.S != 4 && one.shape.U == 1 && one.shape.F == 1;
  const bool short_rows = limits.lanes <= 4 && one.matrix->longest_row <= limits.row_length;
  if (limits.lanes == 0 || !plain_terms || !short_rows) return {0};
  std::vector<int> sizes = {0, 128, 512, 1024};
  std::erase_if(sizes, [=](int size) { return size > max_team_size; });
  return sizes;
}

Partition partition(const MatrixCase& one, const BlockLimits& limits) {
  const std::vector<std::uint32_t>& offsets = one.matrix->offsets;
  Partition result;
  bool is_open = false;  // the last block may take more rows
  Block row{.rows = 1};
  for (std::int64_t copy = 0; copy < one.copies; ++copy) {
    for (std::size_t i = 1; i < offsets.size(); ++i, ++row.first_row) {
      row.first_entry += row.entries;
      row.entries = offsets[i] - offsets[i - 1];
      if (row.entries > limits.row_length) {
        add_long_row(result, row, limits.entries);
        is_open = false;
      } else if (limits.lanes > 0) {
        continue;
      } else if (is_open && result.blocks.back().rows < limits.entries &&
                 result.blocks.back().entries + row.entries <= limits.entries) {
        result.blocks.back().entries += row.entries;
        ++result.blocks.back().rows;
      } else {
        result.blocks.push_back(row);
        is_open = true;
      }
    }
  }
  return result;
}

// A row just too long for its lanes makes the most blocks for its entries.
std::int64_t partition_bytes(const Totals& totals) {
  return (totals.entries / 32 + totals.rows / 128 + 2) * std::int64_t{sizeof(Block)};
}

std::int64_t matrix_device_bytes(const Totals& one, std::int64_t copies, std::int64_t s,
                                 bool spmv) {
  const std::int64_t structure = 4 * (one.entries + one.rows + 1);
  const std::int64_t rest = spmv ? s * (one.entries + one.columns + one.rows)
                                 : s * (2 * one.columns + one.rows) + partition_bytes(one);
  return saturating_sum({saturating_product({copies, structure + rest}), structure});
}

}  // namespace memstrata::gather
