#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace memstrata::gather {

using Numbers = std::vector<std::uint32_t>;

// Where a sparse matrix has entries, in compressed rows.
struct Sparsity {
  std::int64_t columns = 0;
  Numbers offsets;  // one more than the rows
  Numbers indices;

  std::int64_t rows() const { return std::ssize(offsets) - 1; }
  std::span<const std::uint32_t> row(std::int64_t i) const {
    return {indices.data() + offsets[i], indices.data() + offsets[i + 1]};
  }
};

// In the results of these, each row's columns ascend.
Sparsity transposed(const Sparsity& matrix);

// Row i is `old_rows[i]` of the matrix, and likewise the columns.
Sparsity permuted(const Sparsity& matrix, const Numbers& old_rows, const Numbers& old_columns);

// The undirected graph of a square matrix whose columns ascend, with no loop and no edge twice.
Sparsity graph_of(const Sparsity& matrix);

// The permutation that moves nothing.
Numbers identity(std::int64_t count);

// The permutation that undoes this one.
Numbers inverse(const Numbers& permutation);

}  // namespace memstrata::gather
