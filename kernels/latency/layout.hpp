#pragma once

#include <cstdint>
#include <vector>

#include "core/base/permutation.hpp"
#include "core/base/portable.hpp"
#include "core/base/random.hpp"
#include "kernels/latency/config.hpp"

namespace memstrata::latency {

// Returns the offsets in bytes of `lines` cache lines that are spread evenly over `size` bytes, in
// an order that visits all pages in turn. That holds for every page size that is a power of two, so
// a TLB starts to miss abruptly at its reach, and nothing about its entries has to be assumed.
std::vector<std::int64_t> spread_lines(std::int64_t size, std::int64_t lines, int line_bytes,
                                       std::uint64_t seed);

// Says where the nodes of a chase lie, in the order in which it visits them.
class Layout {
 public:
  // With Shape::spread, `listed` points to the result of `spread_lines`.
  Layout(const ChaseConfig& chase, const std::int64_t* listed);

  MEMSTRATA_PORTABLE std::int64_t count() const { return count_; }

  // Returns the offset in bytes of the node that is visited at `place`.
  MEMSTRATA_PORTABLE std::int64_t operator()(std::int64_t place) const {
    switch (shape_) {
      case Shape::dense:
        return order_(place) * line_;
      case Shape::spread:
        return listed_[place];
      case Shape::strided:
        return order_(place) * stride_ + word_within(stride_, place);
      case Shape::paired:
        return first_of_pair(place / 2) ^ (place % 2 * stride_);
    }
    return 0;
  }

 private:
  // A fixed word of each block would reach only some of a cache's sets.
  MEMSTRATA_PORTABLE std::int64_t word_within(std::int64_t bytes, std::int64_t index) const {
    return 8 * std::int64_t{random_.below(index, bytes / 8)};
  }

  // The pairs together touch every line once. The second node is as often before the first as
  // after it, so that a prefetcher cannot guess it.
  MEMSTRATA_PORTABLE std::int64_t first_of_pair(std::int64_t pair) const {
    const std::int64_t start = order_(pair) * line_;
    if (stride_ < line_) return start + word_within(line_, pair);
    const std::int64_t side = random_.below(pair, 2);
    return (2 * (start / stride_) + side) * stride_ + start % stride_;
  }

  Shape shape_;
  std::int64_t line_;
  std::int64_t stride_;
  std::int64_t count_;
  Permutation order_;
  Random random_;
  const std::int64_t* listed_;
};

}  // namespace memstrata::latency
