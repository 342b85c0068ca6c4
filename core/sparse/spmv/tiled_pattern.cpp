#include "core/sparse/spmv/tiled_pattern.hpp"

#include <bit>

#include "core/sparse/format/sliced_ell.hpp"
#include "core/sparse/spmv/blocks.hpp"

namespace memstrata::sparse {
namespace {

using Words = Array<std::uint32_t>;

// The user's matrix in its new numbering, as rows of blocks. A block of size 1 is an entry.
struct BlockRows {
  CheckedCsr csr;
  const std::int32_t* old_of_new;  // Both are null without a permutation.
  const std::int32_t* new_of_old;
  int size;
  Words offsets;  // An empty row counts one block.
  // Blocks of size 1 do without these, since the user's arrays say the same.
  Words columns;
  Words sources;

  KOKKOS_FUNCTION Index old_row(Index row) const {
    return old_of_new != nullptr ? old_of_new[row * size] : row * size;
  }
  KOKKOS_FUNCTION std::uint32_t new_column(Index column) const {
    return static_cast<std::uint32_t>(new_of_old != nullptr ? new_of_old[column] : column);
  }
};

Words block_offsets(const BlockRows& matrix) {
  const Index rows = matrix.csr.rows / matrix.size;
  const auto offsets = allocate<std::uint32_t>("memstrata::sparse::offsets", rows + 1);
  Kokkos::parallel_for(
      "memstrata::sparse::count", Range(0, rows + 1), KOKKOS_LAMBDA(Index row) {
        const Index count =
            row < rows ? count_blocks(matrix.csr, matrix.old_row(row), matrix.size) : 0;
        offsets(row) = count > 0 ? static_cast<std::uint32_t>(count) : 1;
      });
  // The rows and the entries are each fewer than 2^31, so the sum fits.
  Kokkos::parallel_scan(
      "memstrata::sparse::offsets", Range(0, rows + 1),
      KOKKOS_LAMBDA(Index row, std::uint32_t & sum, bool is_final) {
        const std::uint32_t count = offsets(row);
        if (is_final) offsets(row) = sum;
        sum += count;
      });
  return offsets;
}

void list_blocks(const BlockRows& matrix) {
  const int area = matrix.size * matrix.size;
  Kokkos::parallel_for(
      "memstrata::sparse::blocks", Range(0, matrix.csr.rows / matrix.size),
      KOKKOS_LAMBDA(Index row) {
        Index block = matrix.offsets(row);
        const Index end = matrix.offsets(row + 1);
        for (Index i = block * area; i < end * area; ++i) matrix.sources(i) = no_source;
        matrix.columns(block) = 0;
        merge_rows(
            matrix.csr, matrix.old_row(row), matrix.size,
            [&](int place, Index entry) {
              matrix.sources(block * area + place) = static_cast<std::uint32_t>(entry);
            },
            [&](Index column) { matrix.columns(block++) = matrix.new_column(column); });
      });
}

// Writes each lane's start, sources and 32-bit indices.
struct LaneWriter {
  BlockRows matrix;
  TiledPattern out;
  int value_pack;
  int index_pack;

  // Returns the tile's row that holds the entry.
  KOKKOS_FUNCTION Index row_of(const Tile& tile, Index entry) const {
    Index row = tile.first_row;
    for (Index end = row + tile.rows; end - row > 1;) {
      const Index middle = (row + end) / 2;
      (matrix.offsets(middle) <= entry ? row : end) = middle;
    }
    return row;
  }

  KOKKOS_FUNCTION void operator()(Index worker) const {
    const TileShape shape = out.shape;
    const Index number = worker / shape.lanes;
    const auto lane = static_cast<int>(worker % shape.lanes);
    const Tile tile = out.tiles(number);
    const int area = shape.block * shape.block;
    std::uint32_t* const indices = &out.indices(number * shape.capacity());
    std::uint32_t* const sources = &out.sources(number * shape.tile_values());
    const Index first = Index{tile.first_entry} + lane * shape.depth;
    const Index tile_end = Index{tile.first_entry} + tile.entries;

    Index row = row_of(tile, first);
    LaneStart start = {static_cast<std::uint16_t>(row - tile.first_row), 0};
    const Index row_start = Index{matrix.offsets(row)} - tile.first_entry;
    const auto first_lane = static_cast<int>(row_start > 0 ? row_start / shape.depth : 0);

    int k = 0;
    for (Index entry = first; k < shape.depth && entry < tile_end; ++row) {
      const Index row_end = matrix.offsets(row + 1) < tile_end ? matrix.offsets(row + 1) : tile_end;
      const Index old_row = matrix.old_row(row);
      const Index shift = matrix.csr.row_offsets[old_row] - matrix.offsets(row);
      const Index old_end = matrix.csr.row_offsets[old_row + 1];
      for (; k < shape.depth && entry < row_end; ++k, ++entry) {
        std::uint32_t column = 0;
        if (area == 1) {
          const bool exists = entry + shift < old_end;
          if (exists) column = matrix.new_column(matrix.csr.column_indices[entry + shift]);
          sources[shape.position(lane, k, value_pack)] =
              exists ? static_cast<std::uint32_t>(entry + shift) : no_source;
        } else {
          column = matrix.columns(entry);
          for (int place = 0; place < area; ++place) {
            sources[shape.position(lane, k * area + place, value_pack)] =
                matrix.sources(entry * area + place);
          }
        }
        indices[shape.position(lane, k, index_pack)] = 2 * column + (entry + 1 == row_end ? 1 : 0);
      }
      if (entry == row_end) {
        start.earlier_lanes = static_cast<std::uint16_t>(lane - first_lane);
        if (!on_gpu) out.row_ends(number + row) = shape.position(lane, k - 1, 1);
      }
    }
    for (; k < shape.depth; ++k) {
      indices[shape.position(lane, k, index_pack)] = 0;
      for (int place = 0; place < area; ++place) {
        sources[shape.position(lane, k * area + place, value_pack)] = no_source;
      }
    }
    out.lane_starts(worker) = start;
  }
};

// Gives 16-bit indices to each tile whose columns lie in few enough granules. A worker takes one
// tile at a time, and numbers the granules in a hash table as it meets them.
struct Stager {
  TiledPattern out;
  Index columns;
  Index workers;
  int table_bits;
  Words firsts;                 // A worker lists the granules' first columns here.
  Array<std::uint16_t> tables;  // These hold 1 plus a place in `firsts`, or 0.
  Array<std::uint16_t> locals;

  KOKKOS_FUNCTION void stage(Index worker, Index number) const {
    const TileShape shape = out.shape;
    std::uint32_t* const indices = &out.indices(number * shape.capacity());
    std::uint32_t* const first = &firsts(worker * shape.most_granules());
    std::uint16_t* const table = &tables(worker << table_bits);
    std::uint16_t* const local = &locals(worker * shape.capacity());
    const std::uint32_t mask = (1U << table_bits) - 1;
    for (std::uint32_t slot = 0; slot <= mask; ++slot) table[slot] = 0;

    const int wide_pack = shape.pack(shape.depth, 4);
    const int narrow_pack = shape.pack(shape.depth, 2);
    // The last granule is moved back so that it ends with x.
    const auto last_first = static_cast<std::uint32_t>(columns - granule_columns);
    int count = 0;
    for (int lane = 0; lane < shape.lanes; ++lane) {
      for (int k = 0; k < shape.depth; ++k) {
        const std::uint32_t word = indices[shape.position(lane, k, wide_pack)];
        const std::uint32_t aligned = word / 2 / granule_columns * granule_columns;
        const std::uint32_t key = aligned < last_first ? aligned : last_first;
        std::uint32_t slot = key / granule_columns * 0x9e3779b1U >> (32 - table_bits);
        while (table[slot] != 0 && first[table[slot] - 1] != key) slot = (slot + 1) & mask;
        if (table[slot] == 0) {
          if (count == shape.most_granules()) return;
          first[count++] = key;
          table[slot] = static_cast<std::uint16_t>(count);
        }
        local[shape.position(lane, k, narrow_pack)] =
            static_cast<std::uint16_t>(2 * granule_columns * (table[slot] - 1) + (word - 2 * key));
      }
    }
    const int half = shape.capacity() / 2;
    for (int i = 0; i < half; ++i)
      indices[i] = local[2 * i] | std::uint32_t{local[2 * i + 1]} << 16;
    for (int i = 0; i < count; ++i) indices[half + i] = first[i];
    out.tiles(number).granules = static_cast<std::uint16_t>(count);
  }

  KOKKOS_FUNCTION void operator()(Index worker) const {
    const auto tiles = static_cast<Index>(out.tiles.size());
    for (Index n = worker * tiles / workers; n < (worker + 1) * tiles / workers; ++n) {
      stage(worker, n);
    }
  }
};

void stage_tiles(const TiledPattern& out, Index columns) {
  const int most = out.shape.most_granules();
  if (most == 0 || columns < granule_columns) return;
  const Index workers = std::min<Index>(out.tiles.size(), Exec().concurrency());
  const auto table_bits = static_cast<int>(std::bit_width(2U * most - 1));
  // Small teams spread a GPU's few workers over all its multiprocessors.
  using Workers = Kokkos::RangePolicy<Exec, Kokkos::IndexType<Index>, Kokkos::LaunchBounds<32>>;
  Kokkos::parallel_for(
      "memstrata::sparse::stage", Workers(0, workers),
      Stager{out, columns, workers, table_bits,
             allocate<std::uint32_t>("memstrata::sparse::granules", workers * most),
             allocate<std::uint16_t>("memstrata::sparse::tables", workers << table_bits),
             allocate<std::uint16_t>("memstrata::sparse::locals", workers * out.shape.capacity())});
}

template <class T>
Index bytes_in(const Array<T>& array) {
  return static_cast<Index>(array.size() * sizeof(T));
}

void take_stock(TiledPattern& out, Index entries, int scalar_bytes) {
  const TileShape shape = out.shape;
  const auto tiles = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), out.tiles);
  const auto slots = static_cast<Index>(out.sources.size());
  const Index common = slots * scalar_bytes + bytes_in(out.tiles) + bytes_in(out.lane_starts) +
                       bytes_in(out.row_ends) + bytes_in(out.split_rows);
  out.info = {.format = shape.block > 1 ? Format::blocks : Format::tiles,
              .block_size = shape.block,
              .bytes = common,
              .allocated_bytes = common + bytes_in(out.indices) + bytes_in(out.sources),
              .padding = slots - entries};
  Index staged = 0;
  for (std::size_t n = 0; n < tiles.size(); ++n) {
    const int granules = tiles(n).granules;
    out.info.bytes += granules > 0 ? 2 * shape.capacity() + 4 * granules : 4 * shape.capacity();
    out.most_granules = std::max(out.most_granules, granules);
    staged += granules > 0 ? 1 : 0;
  }
  if (staged > 0) out.info.staged_share = static_cast<double>(staged) / tiles.size();
}

}  // namespace

TiledPattern build_tiles(const CheckedCsr& csr, const Permutation& permutation,
                         const TileShape& shape, int scalar_bytes) {
  const bool renumbers = permutation.size() > 0;
  BlockRows matrix = {csr, renumbers ? permutation.old_of_new().data() : nullptr,
                      renumbers ? permutation.new_of_old().data() : nullptr, shape.block};
  matrix.offsets = block_offsets(matrix);
  const auto offsets = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), matrix.offsets);
  const Index rows = csr.rows / shape.block;
  if (shape.block > 1) {
    const Index blocks = offsets(rows);
    matrix.columns = allocate<std::uint32_t>("memstrata::sparse::block_columns", blocks);
    matrix.sources = allocate<std::uint32_t>("memstrata::sparse::block_sources",
                                             blocks * shape.block * shape.block);
    list_blocks(matrix);
  }

  const Tiling tiling = cut_into_tiles({offsets.data(), offsets.size()}, shape.capacity());
  const Index tiles = std::ssize(tiling.tiles);
  TiledPattern out = {
      .shape = shape,
      .tiles = upload("memstrata::sparse::tiles", tiling.tiles),
      .lane_starts = allocate<LaneStart>("memstrata::sparse::lane_starts", tiles * shape.lanes),
      .indices =
          allocate_aligned<std::uint32_t>("memstrata::sparse::indices", tiles * shape.capacity()),
      .sources = allocate<std::uint32_t>("memstrata::sparse::sources", tiles * shape.tile_values()),
      .row_ends = allocate<std::uint16_t>("memstrata::sparse::row_ends", on_gpu ? 0 : rows + tiles),
      .split_rows = upload("memstrata::sparse::split_rows", tiling.split_rows),
      .most_rows = tiling.most_rows};
  Kokkos::parallel_for("memstrata::sparse::lanes", Range(0, tiles * shape.lanes),
                       LaneWriter{matrix, out, shape.pack(shape.lane_values(), scalar_bytes),
                                  shape.pack(shape.depth, 4)});
  stage_tiles(out, csr.columns);
  Exec().fence();
  take_stock(out, csr.entries, scalar_bytes);
  return out;
}

}  // namespace memstrata::sparse
