#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <vector>

// Sparse matrices and meshes on the host. io/ reads them, reorder/ renumbers them, and format/
// stores them for kernels. The functions here use all cores.
namespace memstrata::sparse {

using IndexVector = std::vector<std::uint32_t>;

// This limits the rows, the columns and the entries. Offsets and indices are 32 bits wide, and
// Kokkos Kernels takes them as signed.
inline constexpr std::int64_t max_matrix_size = std::numeric_limits<std::int32_t>::max() - 1;

// The sparsity pattern of a matrix, in compressed sparse rows (CSR). It has no values.
struct Sparsity {
  std::int64_t columns = 0;
  IndexVector row_offsets;  // The last one is the number of entries.
  IndexVector column_indices;

  std::int64_t rows() const { return std::ssize(row_offsets) - 1; }
  std::span<const std::uint32_t> row(std::int64_t i) const {
    return {column_indices.data() + row_offsets[i], column_indices.data() + row_offsets[i + 1]};
  }

  bool operator==(const Sparsity&) const = default;
};

// The size of a sparsity pattern, which need not be stored.
struct Totals {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t entries = 0;
  double touched_columns = 0;  // These are the columns that have an entry.
};

// A sparsity pattern whose columns ascend in each row, with its statistics and its digest.
struct Matrix : Sparsity {
  // Sorts each row. There must be at least one row and one entry.
  explicit Matrix(Sparsity pattern);

  Totals totals;
  std::int64_t empty_rows = 0;
  std::int64_t shortest_row = 0;
  std::int64_t median_row = 0;
  std::int64_t longest_row = 0;
  double row_length_stddev = 0;
  // These count the columns between an entry and the diagonal.
  double mean_distance = 0;
  std::int64_t max_distance = 0;
  // Case names and order files hold this. examples/matrices/renumber.py computes it too.
  std::string digest;
};

inline constexpr int max_dimensions = 3;

// The positions of a mesh's points.
struct Coordinates {
  std::int64_t points = 0;
  int dimensions = 0;
  std::vector<double> values;  // Every x comes first, then every y, then every z.
  std::string digest;

  std::span<const double> along(int axis) const {
    return std::span(values).subspan(axis * points, points);
  }
};

// Returns the transpose, whose columns ascend in each row.
Sparsity transposed(const Sparsity& matrix);

// Returns the matrix whose row i is row `old_rows[i]` of this one, and likewise for the columns.
// The columns ascend in each row.
Sparsity permuted(const Sparsity& matrix, const IndexVector& old_rows,
                  const IndexVector& old_columns);

// Returns the undirected graph of a square matrix. The graph has no loop and no edge twice, and its
// columns ascend. That of a rectangular matrix has a vertex for each column, and then for each row.
Sparsity graph_of(const Sparsity& matrix);

// Returns the indices of the keys in ascending order of the keys, which are below `bound`. Equal
// keys keep their order.
IndexVector sorted_by(IndexVector keys, std::int64_t bound);

// Returns what `Digest::add_sum` takes for this list.
std::uint64_t digest_sum(const IndexVector& numbers);

// Returns the permutation that moves nothing.
IndexVector identity(std::int64_t count);

// Returns the permutation that undoes this one.
IndexVector inverse(const IndexVector& permutation);

}  // namespace memstrata::sparse
