#include "core/sparse/spmv/tiling.hpp"

#include <algorithm>

#include "core/base/sizes.hpp"
#include "core/sparse/spmv/format.hpp"

namespace memstrata::sparse {

Tiling cut_into_tiles(std::span<const std::uint32_t> row_offsets, int capacity) {
  const std::int64_t total = row_offsets.back();
  const int most_waste = capacity / 32;

  Tiling tiling;
  std::int64_t row = 0;
  for (std::int64_t first = 0; first < total;) {
    const auto candidates = row_offsets.subspan(row + 1).first(
        std::min<std::int64_t>(capacity, std::ssize(row_offsets) - row - 1));
    const auto whole_rows =
        std::ranges::upper_bound(candidates, first + capacity, std::less<std::int64_t>()) -
        candidates.begin();
    std::int64_t end = row_offsets[row + whole_rows];
    const bool is_split = end < total && first + capacity - end > most_waste;
    if (is_split) end = first + capacity;
    const bool continues = first > row_offsets[row];
    const Tile* const before = continues ? &tiling.tiles.back() : nullptr;
    tiling.tiles.push_back(
        {.first_row = static_cast<std::uint32_t>(row),
         .earlier_parts = continues ? 1 + (before->rows == 1 ? before->earlier_parts : 0) : 0,
         .rows = static_cast<std::uint32_t>(whole_rows + is_split)});
    tiling.entry_offsets.push_back(static_cast<std::uint32_t>(end));
    tiling.most_rows = std::max(tiling.most_rows, static_cast<int>(tiling.tiles.back().rows));
    row += whole_rows;
    first = end;
  }
  for (auto n = std::ssize(tiling.tiles) - 1; n > 0; --n) {
    const Tile& tile = tiling.tiles[n];
    if (tile.earlier_parts > 0) {
      tiling.tiles[n - 1].later_parts = 1 + (tile.rows == 1 ? tile.later_parts : 0);
    }
  }
  return tiling;
}

std::int64_t device_matrix_bytes(std::int64_t rows, std::int64_t entries, int scalar_bytes) {
  // A slot has a value, its source and an index, and the builder has tables beside them. Blocks
  // have more slots than entries, but far fewer indices. A tile may leave a 32nd of its slots
  // empty.
  const std::int64_t slots = (entries + rows) * 32 / 31;
  return slots * (scalar_bytes + 11) + 8 * rows + 32 * mib;
}

}  // namespace memstrata::sparse
