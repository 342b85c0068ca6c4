#pragma once

#include <cstdint>
#include <limits>
#include <string>

#include "core/family/workload.hpp"
#include "kernels/gather/matrix/sparsity.hpp"
#include "kernels/gather/work.hpp"

namespace memstrata::gather {

// Of the rows, the columns and the entries, copies included: offsets and columns are 32 bits wide,
// and signed in Kokkos Kernels.
inline constexpr std::int64_t max_matrix_size = std::numeric_limits<std::int32_t>::max() - 1;

// Each row's columns ascend.
struct Matrix : Sparsity {
  Matrix(std::int64_t column_count, Numbers row_offsets, Numbers entry_columns);

  Totals totals;
  std::int64_t longest_row = 0;
  std::int64_t median_row = 0;
  double mean_distance = 0;  // of an entry from the diagonal, in columns
  Counters facts;            // that explain a result
  std::string digest;
};

// Some copies of a matrix along the diagonal. Of the shape, N, K and D mean nothing.
struct MatrixCase {
  const Matrix* matrix = nullptr;
  std::int64_t copies = 1;
  Shape shape;

  Totals totals() const {
    const Totals& one = matrix->totals;
    return {copies * one.rows, copies * one.columns, copies * one.entries,
            static_cast<double>(copies) * one.touched_columns};
  }
};

}  // namespace memstrata::gather
