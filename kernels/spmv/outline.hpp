#pragma once

#include <functional>

#include "kernels/common/indexed/work.hpp"
#include "kernels/spmv/axes.hpp"

// SpMV without its kernels.
namespace memstrata::spmv {

// What a point asks for.
struct Resolved {
  Plan plan;  // It has no `create`.
  // Builds or reorders the matrix, which can take long. A synthetic one is kept in `storage`.
  std::function<indexed::RepeatedMatrix(std::optional<sparse::Matrix>& storage)> matrix;
};

// Fills in the point. Throws UsageError.
Resolved resolve(Point& point, const Setup& setup);

// Returns the work of a product that reads `matrix_bytes` of its matrix, or else the CSR arrays.
Work product_work(const indexed::RepeatedMatrix& repeated,
                  std::optional<std::int64_t> matrix_bytes);

// Returns the family, with plans that create nothing.
Family outline();

}  // namespace memstrata::spmv
