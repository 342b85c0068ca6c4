#pragma once

#include <optional>

#include "kernels/gather/layout/slices.hpp"
#include "kernels/gather/matrix/choice.hpp"

// Gather without its kernels.
namespace memstrata::gather {

enum class Variant { plain, tuned, paired, spmv };

// What a point asks for.
struct Resolved {
  Plan plan;  // without `create`
  Variant variant = Variant::tuned;
  Shape shape;
  std::optional<MatrixChoice> matrix;
  std::optional<Layout> sliced;    // for the kernels of layout/
  std::int64_t beside_slices = 0;  // of the device's memory

  // Of the matrix in its order. Throws Unavailable if they do not fit.
  Slices slices(const Machine& machine) const;
};

// Fills in the point. Throws UsageError.
Resolved resolve(Point& point, const Setup& setup);

// For a point with a matrix, whose U and F are filled in.
Resolved resolve_matrix(Point& point, const Setup& setup);

// The family, whose plans create nothing.
Family outline();

}  // namespace memstrata::gather
