#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/base/portable.hpp"

// The geometry of a DeviceMatrix. Its entries, or its blocks, are taken in the order of CSR and cut
// into tiles of equal capacity. A tile is cut into lanes of `depth` consecutive entries, so every
// lane has the same work whatever the lengths of the rows. A lane is a GPU's thread, or a lane of a
// CPU's vector. The lowest bit of an entry's index marks the end of a row. This is a segmented sum,
// as in CSR5 (Liu and Vinter), with the tile's part of x staged so that an index needs 16 bits.
namespace memstrata::sparse {

// A tile stages x in granules of this many columns, which is a GPU's sector of doubles.
inline constexpr int granule_columns = 4;

struct TileShape {
  int block = 1;  // An entry has this many rows and columns.
  int lanes = 1;
  int depth = 1;
  int load_bytes = 1;  // A lane loads up to this much at once, but at least one item.

  MEMSTRATA_PORTABLE constexpr int capacity() const { return lanes * depth; }
  MEMSTRATA_PORTABLE constexpr int lane_values() const { return depth * block * block; }
  MEMSTRATA_PORTABLE constexpr int tile_values() const { return lanes * lane_values(); }

  // A tile that would need more granules has 32-bit indices and reads x directly. So do blocks,
  // whose indices are too small a part of their bytes to repay the staging.
  MEMSTRATA_PORTABLE constexpr int most_granules() const {
    return block == 1 ? capacity() / granule_columns : 0;
  }

  // Returns how many of its `count` items a lane loads at once. That is a power of two.
  MEMSTRATA_PORTABLE constexpr int pack(int count, int item_bytes) const {
    int items = 1;
    while (2 * items * item_bytes <= load_bytes && count % (2 * items) == 0) items *= 2;
    return items;
  }

  // Returns where in its tile a lane's item lies. The lanes take turns, a pack at a time.
  MEMSTRATA_PORTABLE constexpr int position(int lane, int item, int pack_items) const {
    const int in_pack = item & (pack_items - 1);
    return (item - in_pack) * lanes + lane * pack_items + in_pack;
  }
};

// A GPU's thread holds all its values in registers, about 128 bytes of them.
constexpr TileShape tile_shape(bool for_gpu, int block, int scalar_bytes) {
  if (!for_gpu) return {block, 8, block == 1 ? 256 : 512 / (block * block), 1};
  const int depth = block == 1 ? 16 : block == 2 ? 4 : block == 3 ? 16 / scalar_bytes : 1;
  return {block, 256, depth, 16};
}

// Rows and entries are those of the matrix of blocks. An empty row has one entry, which is absent.
struct alignas(16) Tile {
  std::uint32_t first_row = 0;
  std::uint32_t first_entry = 0;
  std::uint16_t rows = 0;  // This includes a row that is split.
  std::uint16_t entries = 0;
  std::uint16_t granules = 0;  // With 0, the tile reads x directly.
  std::uint16_t is_split = 0;  // Its last row goes on in the next tile.
};

// Where a lane's first row lies in its tile.
struct alignas(4) LaneStart {
  std::uint16_t row;
  std::uint16_t earlier_lanes;  // If it ends in this lane, so many lanes before have a part of it.
};

// A row whose parts in some tiles are added by a second kernel to the part in its last tile.
struct SplitTiles {
  std::uint32_t row = 0;
  std::uint32_t first_tile = 0;
  std::uint32_t tiles = 0;
};

struct Tiling {
  std::vector<Tile> tiles;
  std::vector<SplitTiles> split_rows;
  int most_rows = 0;  // No tile has more.
};

// Cuts rows that are not empty into tiles. A tile ends with a row unless that wastes much of it.
Tiling cut_into_tiles(std::span<const std::uint32_t> row_offsets, int capacity);

}  // namespace memstrata::sparse
