#include "bench/predict/model/product_tiles.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/errors.hpp"
#include "core/base/parallel.hpp"
#include "core/base/sizes.hpp"

namespace memstrata::model {
namespace {

using sparse::granule_columns;
using sparse::IndexVector;
using sparse::XAccess;

// Copies are written out until they have this many entries.
constexpr std::int64_t usual_entries = 1 << 20;

// Appends the block columns of a row of blocks, in ascending order.
void append_blocks(const sparse::Matrix& matrix, std::int64_t block_row, int size,
                   IndexVector& columns) {
  const std::ptrdiff_t first = std::ssize(columns);
  for (std::int64_t row = block_row * size; row < (block_row + 1) * size; ++row) {
    const std::ptrdiff_t middle = std::ssize(columns);
    for (const std::uint32_t column : matrix.row(row)) columns.push_back(column / size);
    if (size == 1) return;
    std::inplace_merge(columns.begin() + first, columns.begin() + middle, columns.end());
    columns.erase(std::unique(columns.begin() + first, columns.end()), columns.end());
  }
}

int block_size_of(const sparse::Matrix& matrix, std::int64_t copies, sparse::Format format,
                  int scalar_bytes) {
  const bool is_required = format == sparse::Format::blocks;
  if (format == sparse::Format::tiles) return 1;
  if (!is_required && matrix.longest_row > sparse::longest_block_row) return 1;
  const auto fill_of = [&](int size) {
    const std::int64_t block_rows = matrix.rows() / size;
    const std::int64_t samples = std::min(block_rows, sparse::sampled_block_rows);
    IndexVector columns;
    double entries = 0;
    for (std::int64_t sample = 0; sample < samples; ++sample) {
      const std::int64_t row = sparse::sampled_block_row(sample, samples, block_rows);
      append_blocks(matrix, row, size, columns);
      entries += matrix.row_offsets[(row + 1) * size] - matrix.row_offsets[row * size];
    }
    return entries / std::max(static_cast<double>(columns.size()) * size * size, 1.0);
  };
  sparse::Totals totals = matrix.totals;
  totals.entries *= copies;
  const int size = sparse::best_block_size(totals, scalar_bytes, is_required, fill_of);
  if (is_required && size == 1) throw Unavailable("the matrix has no blocks that are 80% full");
  return size;
}

sparse::Sparsity blocks_of(const sparse::Matrix& matrix, std::int64_t copies, int size) {
  sparse::Sparsity blocks{copies * matrix.columns / size, {0}};
  IndexVector& columns = blocks.column_indices;
  columns.reserve(copies * matrix.totals.entries / size / size);
  for (std::int64_t copy = 0; copy < copies; ++copy) {
    const auto shift = static_cast<std::uint32_t>(copy * matrix.columns / size);
    for (std::int64_t row = 0; row < matrix.rows() / size; ++row) {
      append_blocks(matrix, row, size, columns);
      for (auto& column : std::span(columns).subspan(blocks.row_offsets.back())) column += shift;
      if (columns.size() == blocks.row_offsets.back()) columns.push_back(0);
      blocks.row_offsets.push_back(static_cast<std::uint32_t>(columns.size()));
    }
  }
  return blocks;
}

// Column 0 does not count, since it also stands for padding and for empty rows.
bool fits_window(const IndexVector& columns) {
  const std::uint32_t highest = std::ranges::max(columns);
  return std::ranges::all_of(columns, [highest](std::uint32_t column) {
    return column == 0 || highest - column < sparse::window_columns;
  });
}

}  // namespace

ProductTiles::ProductTiles(const sparse::Matrix& matrix, std::int64_t copies, sparse::Format format,
                           int scalar_bytes, bool for_gpu)
    : shape(sparse::tile_shape(for_gpu, block_size_of(matrix, copies, format, scalar_bytes))) {
  const std::int64_t written =
      std::min(copies, divide_up(usual_entries, matrix.totals.entries + matrix.empty_rows));
  repeats = static_cast<double>(copies) / static_cast<double>(written);
  blocks = blocks_of(matrix, written, shape.block);
  tiling = sparse::cut_into_tiles(blocks.row_offsets, shape.capacity());
  if (shape.block == 1) choose_access(scalar_bytes);
  take_stock(scalar_bytes);
}

IndexVector ProductTiles::columns_of(std::int64_t tile) const {
  IndexVector columns(blocks.column_indices.begin() + tiling.entry_offsets[tile],
                      blocks.column_indices.begin() + tiling.entry_offsets[tile + 1]);
  columns.resize(shape.capacity());
  return columns;
}

IndexVector ProductTiles::stage(IndexVector& columns) const {
  if (blocks.columns < granule_columns) return {};
  IndexVector firsts;
  IndexVector places(columns.size());
  // This hash table holds 1 plus a place in `firsts`, or 0.
  std::vector<std::uint16_t> table(1U << 12);
  for (std::size_t at = 0; at < columns.size(); ++at) {
    const std::uint32_t first = columns[at] / granule_columns * granule_columns;
    std::size_t slot = first * 0x9e3779b1U >> 20;
    while (table[slot] > 0 && firsts[table[slot] - 1] != first) slot = (slot + 1) % table.size();
    if (table[slot] == 0) {
      if (std::ssize(firsts) == shape.capacity() / granule_columns) return {};
      firsts.push_back(first);
      table[slot] = static_cast<std::uint16_t>(firsts.size());
    }
    places[at] = granule_columns * (table[slot] - 1) + columns[at] - first;
  }
  columns = std::move(places);
  return firsts;
}

void ProductTiles::choose_access(int scalar_bytes) {
  access = XAccess::staged;
  if (!shape.for_gpu) return;
  const std::int64_t tiles = std::ssize(tiling.tiles);
  const std::int64_t samples = std::min(tiles, sparse::sampled_tiles);
  std::vector<XAccess> votes;
  for (std::int64_t sample = 0; sample < samples; ++sample) {
    IndexVector columns = columns_of((2 * sample + 1) * tiles / (2 * samples));
    votes.push_back(sparse::best_access(
        shape.lanes, scalar_bytes,
        [&](int lane, int k) { return std::int64_t{columns[lane * shape.depth + k]}; },
        [&] { return !stage(columns).empty(); }));
  }
  access = sparse::elected_access(votes);
}

void ProductTiles::take_stock(int scalar_bytes) {
  const auto count_granules = [&](std::int64_t tile) {
    IndexVector columns = columns_of(tile);
    tiling.tiles[tile].granules =
        !shape.for_gpu && fits_window(columns) ? 1 : stage(columns).size();
  };
  if (access == XAccess::staged) parallel::for_each(std::ssize(tiling.tiles), count_granules, 16);
  std::int64_t total = shape.for_gpu ? 0 : 2 * blocks.rows();
  for (const sparse::Tile& tile : tiling.tiles) {
    const auto granules = static_cast<int>(tile.granules);
    total += shape.tile_values() * scalar_bytes + shape.index_bytes(granules) + int{sizeof(tile)};
    if (!shape.for_gpu || granules == 0)
      total += shape.lanes * std::int64_t{sizeof(sparse::LaneStart)};
    // A CPU also has the start of the tile's indices, and the ends of its rows.
    if (!shape.for_gpu) total += (shape.block == 1 ? 8 : 0) + 2 + shape.capacity() / 8;
    most_staged =
        std::max(most_staged, granules > 0 ? granules * granule_columns : shape.capacity());
  }
  bytes = std::llround(repeats * static_cast<double>(total));
}

}  // namespace memstrata::model
