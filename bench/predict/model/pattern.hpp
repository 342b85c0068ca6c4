#pragma once

#include <functional>

#include "core/sparse/format/host_sliced_ell.hpp"
#include "kernels/common/indexed/shape.hpp"

namespace memstrata::model {

using Numbers = sparse::IndexVector;

// This stands in for the index of a lane that has none.
inline constexpr std::uint32_t idle = sparse::no_row;

// Gives a kernel's indices in the order in which it uses them. A group is what one warp of a GPU
// does, or some rows on a CPU. A group is a series of requests, each of `lanes` indices.
struct Pattern {
  int lanes = 1;
  std::int64_t groups = 0;  // This, `slots` and `items` count one copy.
  std::int64_t slots = 0;   // A slot holds an index or is idle.
  std::int64_t items = 0;   // The indices choose among these.
  double copies = 1;
  bool is_uniform = false;  // Any stretch of its groups is like any other.
  std::function<void(std::int64_t group, Numbers& indices)> append;

  double all_slots() const { return copies * static_cast<double>(slots); }
  double all_groups() const { return copies * static_cast<double>(groups); }
};

// Describes the arrays that the indices address.
struct Target {
  int arrays = 1;
  int item_bytes = 8;  // An item takes this much in each array.
  int load_bytes = 8;  // One instruction loads this much.

  int bytes() const { return arrays * item_bytes; }
  int loads() const { return bytes() / load_bytes; }
};

// The patterns below keep references to their arguments. `lanes` is a GPU's warp width, or 1.
Pattern window_pattern(const indexed::Shape& shape, std::uint64_t seed, int lanes);

// These two are a CPU's. The second has sell's column indices, or the tiles' local indices.
Pattern row_pattern(const Numbers& offsets, const Numbers& indices, std::int64_t columns);
Pattern slice_pattern(const sparse::HostSlicedEll& slices);

// Counts what a GPU's L1 has to do for the requests of a pass.
struct Requests {
  double wavefronts = 0;  // Each bank delivers one word in a wavefront.
  double lines = 0;       // It looks up each line that a request touches.
};

// Extrapolates from an even sample of the pattern's groups. The banks together are a line wide.
Requests count_requests(const Pattern& pattern, const Target& target, const Device& device);

}  // namespace memstrata::model
