#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/pattern/layout.hpp"

namespace memstrata::pattern {

// These are consecutive slots of a tile. In a contiguous segment each slot's word follows that of
// the slot before, among both the loads and the stores, so a core can move whole vectors.
struct Segment {
  std::int16_t first = 0;
  std::int16_t count = 0;
  bool contiguous = false;

  bool operator==(const Segment&) const = default;
};

// Holds the slots of a layout's first block, as a core reads them.
struct Tiling {
  Tiling(const Config& config, const Layout& layout);

  // The segments of a block's tile keep the order of its slots.
  std::span<const Segment> segments_of(std::int64_t tile) const {
    return {segments.data() + segment_offsets[tile], segments.data() + segment_offsets[tile + 1]};
  }

  // These are the words of the slots. The dense buffer has none.
  std::vector<std::int64_t> loads;
  std::vector<std::int64_t> stores;
  std::vector<Segment> segments;
  std::vector<std::int64_t> segment_offsets;
};

}  // namespace memstrata::pattern
