#pragma once

// Reads the files that bench reads and writes, for a program that uses memstrata::sparse. See
// docs/meshes.md. A bad file throws memstrata::UsageError, which names it and the cause.

#include <string>
#include <vector>

#include "core/base/errors.hpp"

namespace memstrata::sparse {

// The pattern of a matrix in compressed sparse rows, counted from 0, whose columns ascend in each
// row. For a mesh it has an entry for each two nodes that share an element.
struct MatrixFile {
  int rows = 0;
  int columns = 0;
  std::vector<int> row_offsets;
  std::vector<int> column_indices;
  int dimensions = 0;               // It is 0 unless the file has points.
  std::vector<double> coordinates;  // Every x comes first, then every y, then every z.
};

// Reads any file that `matrix=` takes. A matrix's values are not kept.
MatrixFile read_matrix_file(const std::string& path);

// Reads any file that `order=` takes for a matrix of that many rows. Element i of the result is the
// old row, from 0, that becomes row i.
std::vector<int> read_order_file(const std::string& path, int rows);

}  // namespace memstrata::sparse
