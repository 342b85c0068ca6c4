#pragma once

#include <cstdint>

#include "core/base/random.hpp"
#include "kernels/gather/shape.hpp"

namespace memstrata::gather {

// The indices of a window, computed from the seed. Like MatrixRows, it numbers its entries row by
// row, and `first` takes 0 to N.
class WindowRows {
 public:
  WindowRows(const Shape& shape, std::uint64_t seed) : shape_(shape), table_(seed, 0) {}

  MEMSTRATA_PORTABLE std::int64_t first(std::int64_t i) const { return i * shape_.K; }

  // Entity i's window starts D/2 before it and wraps around.
  MEMSTRATA_PORTABLE std::uint32_t index(std::int64_t i, std::int64_t k) const {
    const std::int64_t j = i - shape_.D / 2 + table_.below(i * shape_.K + k, shape_.D);
    return static_cast<std::uint32_t>(j < 0 ? j + shape_.N : j >= shape_.N ? j - shape_.N : j);
  }

 private:
  Shape shape_;
  Random table_;
};

}  // namespace memstrata::gather
