#include "core/sparse/spmv/tiled_pattern.hpp"

#include "core/sparse/format/sliced_ell.hpp"

namespace memstrata::sparse {
namespace {

// Unlike Kokkos' mirrors, the copy has huge pages, which take a fraction of the time to fault in.
template <class T>
Array<T, Kokkos::HostSpace> on_host(const Array<T>& array) {
  if constexpr (std::is_same_v<Memory, Kokkos::HostSpace>) {
    return array;
  } else {
    const auto copy = allocate<T, Kokkos::HostSpace>("memstrata::sparse::host", std::ssize(array));
    Kokkos::deep_copy(copy, array);
    return copy;
  }
}

// Writes each lane's start, sources and 32-bit indices.
struct LaneWriter {
  BlockRows matrix;
  Array<std::uint32_t> entry_offsets;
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
    const Index tile_first = entry_offsets(number);
    const Index tile_end = entry_offsets(number + 1);
    const Index first = tile_first + lane * shape.depth;

    Index row = row_of(tile, first);
    LaneStart start = {static_cast<std::uint16_t>(row - tile.first_row), 0};
    const Index row_start = Index{matrix.offsets(row)} - tile_first;
    const auto first_lane = static_cast<int>(row_start > 0 ? row_start / shape.depth : 0);

    int k = 0;
    for (Index entry = first; k < shape.depth && entry < tile_end; ++row) {
      const Index row_end = matrix.offsets(row + 1) < tile_end ? matrix.offsets(row + 1) : tile_end;
      const auto in_csr = area == 1 ? matrix.entries_of(row) : Kokkos::pair<Index, Index>(0, 0);
      const Index shift = in_csr.first - matrix.offsets(row);
      for (; k < shape.depth && entry < row_end; ++k, ++entry) {
        std::uint32_t column = 0;
        if (area == 1) {
          const bool exists = entry + shift < in_csr.second;
          if (exists) column = matrix.column_of(entry + shift);
          sources[shape.position(lane, k, value_pack)] =
              exists ? static_cast<std::uint32_t>(entry + shift) : no_source;
        } else {
          column = matrix.columns(entry);
          for (int place = 0; place < area; ++place) {
            sources[shape.position(lane, k * area + place, value_pack)] =
                matrix.sources(entry * area + place);
          }
        }
        indices[shape.position(lane, k, index_pack)] =
            2 * column + (on_gpu && entry + 1 == row_end);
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

void mark_row_ends(const TiledPattern& out) {
  const int bytes = out.shape.capacity() / 8;
  Kokkos::parallel_for(
      "memstrata::sparse::row_ends", Range(0, std::ssize(out.tiles)), KOKKOS_LAMBDA(Index number) {
        const Tile tile = out.tiles(number);
        std::uint8_t* const marks = &out.end_marks(number * bytes);
        for (int byte = 0; byte < bytes; ++byte) marks[byte] = 0;
        for (unsigned row = 0; row < tile.rows; ++row) {
          const unsigned position = out.row_ends(number + tile.first_row + row);
          marks[position / 8] |= 1U << position % 8;
        }
      });
}

void mark_long_rows(const TiledPattern& out) {
  Kokkos::parallel_for(
      "memstrata::sparse::long_rows", Range(0, std::ssize(out.tiles)), KOKKOS_LAMBDA(Index number) {
        int longest = 0;
        for (int lane = 0; lane < out.shape.lanes; ++lane) {
          const int span = out.lane_starts(number * out.shape.lanes + lane).earlier_lanes;
          if (span > longest) longest = span;
        }
        out.tiles(number).has_long_rows = longest > long_row_lanes;
      });
}

template <class T>
Index bytes_in(const Array<T>& array) {
  return static_cast<Index>(array.size() * sizeof(T));
}

void take_stock(TiledPattern& out, Index entries, int scalar_bytes) {
  const TileShape shape = out.shape;
  const auto tiles = on_host(out.tiles);
  const auto slots = static_cast<Index>(out.sources.size());
  const Index common = slots * scalar_bytes + bytes_in(out.tiles) + bytes_in(out.lane_starts) +
                       bytes_in(out.index_starts) + bytes_in(out.row_ends) +
                       bytes_in(out.end_marks);
  out.info = {.format = shape.block > 1 ? Format::blocks : Format::tiles,
              .block_size = shape.block,
              .bytes = common,
              .allocated_bytes = common + bytes_in(out.indices) + bytes_in(out.sources),
              .padding = slots - entries};
  Index staged = 0;
  for (std::size_t n = 0; n < tiles.size(); ++n) {
    const auto granules = static_cast<int>(tiles(n).granules);
    out.info.bytes += shape.index_bytes(granules);
    if (on_gpu && granules > 0) out.info.bytes -= shape.lanes * Index{sizeof(LaneStart)};
    out.most_granules = std::max(out.most_granules, granules);
    staged += granules > 0 ? 1 : 0;
  }
  if (staged > 0)
    out.info.staged_share = static_cast<double>(staged) / static_cast<double>(tiles.size());
}

}  // namespace

TiledPattern build_tiles(const Renumbered& renumbered, int block_size, int scalar_bytes) {
  const CheckedCsr& csr = renumbered.csr;
  const TileShape shape = tile_shape(on_gpu, block_size);
  const BlockRows matrix = find_blocks(renumbered, block_size);
  const Index rows = csr.rows / block_size;
  const auto offsets = on_host(matrix.offsets);
  const Tiling tiling = cut_into_tiles({offsets.data(), offsets.size()}, shape.capacity());
  const Index tiles = std::ssize(tiling.tiles);
  TiledPattern out = {
      .shape = shape,
      .tiles = upload("memstrata::sparse::tiles", tiling.tiles),
      .lane_starts = allocate<LaneStart>("memstrata::sparse::lane_starts", tiles * shape.lanes),
      .indices =
          allocate_aligned<std::uint32_t>("memstrata::sparse::indices", tiles * shape.capacity()),
      .sources = allocate<std::uint32_t>("memstrata::sparse::sources", tiles * shape.tile_values()),
      .index_starts =
          allocate<Index>("memstrata::sparse::index_starts", on_gpu || block_size > 1 ? 0 : tiles),
      .row_ends = allocate<std::uint16_t>("memstrata::sparse::row_ends", on_gpu ? 0 : rows + tiles),

      .end_marks = allocate<std::uint8_t>("memstrata::sparse::end_marks",
                                          on_gpu ? 0 : tiles * shape.capacity() / 8),
      .most_rows = tiling.most_rows};
  Kokkos::parallel_for(
      "memstrata::sparse::lanes", Range(0, tiles * shape.lanes),
      LaneWriter{matrix, upload("memstrata::sparse::entry_offsets", tiling.entry_offsets), out,
                 shape.pack(shape.lane_values(), scalar_bytes), shape.pack(shape.depth, 4)});
  on_gpu ? mark_long_rows(out) : mark_row_ends(out);
  // The indices of blocks are too small a part of their bytes to repay the staging.
  if (block_size == 1 && tiles > 0) out.x_access = stage_tiles(out, csr.columns, scalar_bytes);
  Exec().fence();
  take_stock(out, csr.entries, scalar_bytes);
  return out;
}

}  // namespace memstrata::sparse
