#include "core/sparse/spmv/tiling.hpp"

#include <algorithm>

#include "core/base/sizes.hpp"
#include "core/sparse/spmv/format.hpp"

namespace memstrata::sparse {

Tiling cut_into_tiles(std::span<const std::uint32_t> row_offsets, int capacity) {
  const std::int64_t total = row_offsets.back();
  // Splitting a row costs a second launch, which takes longer than a small matrix's padding does.
  const bool is_small = total <= std::int64_t{256} * capacity;
  const int most_waste = is_small ? capacity / 2 : capacity / 16;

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
    if (is_split) {
      end = first + capacity;
      const auto split_row = static_cast<std::uint32_t>(row + whole_rows);
      if (tiling.split_rows.empty() || tiling.split_rows.back().row != split_row) {
        tiling.split_rows.push_back({split_row, static_cast<std::uint32_t>(tiling.tiles.size())});
      }
      ++tiling.split_rows.back().tiles;
    }
    tiling.tiles.push_back({.first_row = static_cast<std::uint32_t>(row),
                            .first_entry = static_cast<std::uint32_t>(first),
                            .rows = static_cast<std::uint16_t>(whole_rows + is_split),
                            .entries = static_cast<std::uint16_t>(end - first),
                            .is_split = is_split});
    tiling.most_rows = std::max<int>(tiling.most_rows, tiling.tiles.back().rows);
    row += whole_rows;
    first = end;
  }
  return tiling;
}

std::int64_t device_matrix_bytes(std::int64_t rows, std::int64_t entries, int scalar_bytes) {
  // A slot has a value, its source, and an index. The builder needs as much again as an index and
  // a source. Blocks have more slots than entries, but far fewer indices.
  const std::int64_t slots = (entries + rows) * 16 / 15;
  return slots * (scalar_bytes + 14) + 8 * rows + 32 * mib;
}

}  // namespace memstrata::sparse
