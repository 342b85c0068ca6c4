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

// A CPU's tile that spans at most this many columns reads them in place. Its window of x counts as
// its only granule.
inline constexpr unsigned window_columns = 1U << 15;

struct TileShape {
  bool for_gpu = false;
  int block = 1;  // An entry has this many rows and columns.
  int lanes = 1;
  int depth = 1;

  MEMSTRATA_PORTABLE constexpr int capacity() const { return lanes * depth; }
  MEMSTRATA_PORTABLE constexpr int lane_values() const { return depth * block * block; }
  MEMSTRATA_PORTABLE constexpr int tile_values() const { return lanes * lane_values(); }

  // Returns how much of its indices a tile with that many granules reads.
  constexpr int index_bytes(int granules) const {
    return granules > 0 ? 2 * capacity() + 4 * granules : 4 * capacity();
  }

  // Returns how many of its `count` items a lane loads at once. That is a power of two.
  MEMSTRATA_PORTABLE constexpr int pack(int count, int item_bytes) const {
    int items = 1;
    while (for_gpu && 2 * items * item_bytes <= 16 && count % (2 * items) == 0) items *= 2;
    return items;
  }

  // Returns where in its tile a lane's item lies. The lanes take turns, a pack at a time.
  MEMSTRATA_PORTABLE constexpr int position(int lane, int item, int pack_items) const {
    const int in_pack = item & (pack_items - 1);
    return (item - in_pack) * lanes + lane * pack_items + in_pack;
  }
};

// A GPU's thread holds all its values in registers. A core's sums fill half of its L1 cache.
MEMSTRATA_PORTABLE constexpr TileShape tile_shape(bool for_gpu, int block) {
  if (for_gpu) return {true, block, 256, 32 >> block};
  return {false, block, 8, block == 1 ? 256 : 512 / (block * block)};
}

inline constexpr int swizzle_span = 16;

// Returns the place of an item in a GPU's stage. Items are exchanged within runs of swizzle_span,
// so that threads which read at a stride of a lane's depth meet different banks.
MEMSTRATA_PORTABLE constexpr unsigned swizzled(unsigned item) {
  return item ^ (item / swizzle_span % swizzle_span);
}

// Rows and entries are those of the matrix of blocks. An empty row has one entry, which is absent.
struct alignas(16) Tile {
  std::uint32_t first_row;
  std::uint32_t earlier_parts;  // So many tiles before this one have a part of its first row.
  std::uint32_t later_parts;    // So many tiles after this one have a part of its last row.
  std::uint32_t rows : 16;
  std::uint32_t granules : 15;      // With 0, the tile has 32-bit indices.
  std::uint32_t has_long_rows : 1;  // A row spans more than long_row_lanes.
};

inline constexpr int long_row_lanes = 48;

// Where a lane's first row lies in its tile.
struct alignas(4) LaneStart {
  std::uint16_t row;
  std::uint16_t earlier_lanes;  // If it ends in this lane, so many lanes before have a part of it.

  // A GPU's 16-bit index needs only its lowest 13 bits. The others of a lane's first indices hold
  // the lane's start, which would otherwise be 2.4% of all that is read.
  static constexpr int used_bits = 13;
  static constexpr int spare_bits = 16 - used_bits;
  static constexpr int row_bits = used_bits - 1;
  static constexpr int carrying_indices = 7;

  MEMSTRATA_PORTABLE unsigned spare_bits_for(int k) const {
    const unsigned bits = row | unsigned{earlier_lanes} << row_bits;
    return k < carrying_indices ? (bits >> spare_bits * k) % (1U << spare_bits) << used_bits : 0;
  }

  template <class IndexOf>
  MEMSTRATA_PORTABLE static LaneStart from_spare_bits(const IndexOf& index_of) {
    unsigned bits = 0;
    for (int k = 0; k < carrying_indices; ++k) bits |= index_of(k) >> used_bits << spare_bits * k;
    return {static_cast<std::uint16_t>(bits % (1U << row_bits)),
            static_cast<std::uint16_t>(bits >> row_bits)};
  }
};

struct Tiling {
  std::vector<Tile> tiles;
  std::vector<std::uint32_t> entry_offsets = {0};  // The last one is the number of entries.
  int most_rows = 0;                               // No tile has more.
};

// Cuts rows that are not empty into tiles. A tile ends with a row unless that wastes much of it.
Tiling cut_into_tiles(std::span<const std::uint32_t> row_offsets, int capacity);

}  // namespace memstrata::sparse
