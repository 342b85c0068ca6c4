#pragma once

#include <optional>

#include "kernels/gather/matrix/choice.hpp"
#include "kernels/scatter/case.hpp"

// Scatter without its kernels.
namespace memstrata::scatter {

// What a point asks for.
struct Resolved {
  Plan plan;  // without `create`
  Case in_file_order;
  std::optional<gather::MatrixChoice> matrix;
  std::vector<Method> methods;  // of which the fastest counts

  Case ordered() const {
    Case one = in_file_order;
    if (matrix) one.matrix = matrix->ordered().matrix;
    return one;
  }
};

// Fills in the point. Throws UsageError.
Resolved resolve(Point& point, const Setup& setup);

// The family, whose plans create nothing.
Family outline();

}  // namespace memstrata::scatter
