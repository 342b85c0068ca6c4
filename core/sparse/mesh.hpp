#pragma once

#include <optional>
#include <string>

#include "core/sparse/matrix.hpp"

namespace memstrata::sparse {

// What a user's file holds: a matrix, and in a mesh's own file also elements and points.
struct Mesh {
  // Takes the matrix of a file that holds nothing else. A rectangular one may be a table of
  // elements by nodes; it stays as it is.
  explicit Mesh(Matrix pattern);

  // Takes the nodes of each element, in any order, and their points if the file has them. There
  // must be an element with a node. Throws UsageError if the matrix would exceed max_matrix_size.
  Mesh(Sparsity element_nodes, std::optional<Coordinates> points);

  // With elements, this has a row and a column for each node, and an entry for each two nodes that
  // share an element. A node of no element has only its diagonal entry.
  Matrix matrix;
  std::optional<Sparsity> elements;  // It has a row for each element and a column for each node.
  std::optional<Coordinates> coordinates;
  // Case names hold this. It covers all of the above, and is the matrix's if there is no more.
  std::string digest;
};

}  // namespace memstrata::sparse
