#pragma once

#include <cstdint>
#include <vector>

#include "kernels/pattern/layout.hpp"

namespace memstrata::pattern {

// These are consecutive slots of a tile. In a contiguous segment each slot's word follows that of
// the slot before, among both the loads and the stores, so a core can move whole vectors.
struct Segment {
  std::int16_t first = 0;
  std::int16_t count = 0;
  bool contiguous = false;
  // By the end of this segment, a core has prefetched this many of the tile's lines.
  std::int16_t prefetched = 0;

  bool operator==(const Segment&) const = default;
};

// Holds some consecutive slots of a layout's first block, as a core reads them.
struct Tile {
  // These are the words of the slots. The dense buffer has none.
  std::vector<std::int64_t> loads;
  std::vector<std::int64_t> stores;
  std::vector<Segment> segments;  // They keep the order of the slots.
  // This has a word of each line that the next round is the first to load, or in a scatter to
  // store. It is empty unless the layout prefetches.
  std::vector<std::int64_t> lines;
  // This is the distance between the words of consecutive slots in a gather or a scatter, or 0 if
  // the distances differ.
  std::int64_t stride = 0;
};

using Tiling = std::vector<Tile>;

Tiling cut_into_tiles(const Config& config, const Layout& layout);

}  // namespace memstrata::pattern
