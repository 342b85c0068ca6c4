#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/base/file.hpp"
#include "kernels/gather/matrix/sparsity.hpp"

namespace memstrata::gather {

inline constexpr int max_dimensions = 3;

// Where a mesh's points lie.
struct Coordinates {
  std::int64_t points = 0;
  int dimensions = 0;
  std::vector<double> values;  // every x, then every y
  std::string digest;

  std::span<const double> along(int axis) const {
    return std::span(values).subspan(axis * points, points);
  }
};

// A Matrix Market array with a row for each point, or a column.
Coordinates read_coordinates(input::File& file);

// The points in the order in which a Hilbert curve through their bounding cube meets them.
Numbers hilbert_order(const Coordinates& coordinates);

}  // namespace memstrata::gather
