#pragma once

#include <optional>

#include "core/sparse/matrix.hpp"

namespace memstrata::sparse {

inline constexpr int max_unknowns = 64;
inline constexpr int max_detected_unknowns = 12;

// With n nodes and b unknowns a node, unknown c of node i is row i * b + c if they are interleaved,
// and row c * n + i if they are numbered field by field.
enum class Numbering { interleaved, fields };

// How the rows of a square matrix, and likewise its columns, belong to the nodes of a mesh.
struct Unknowns {
  int per_node = 1;
  Numbering numbering = Numbering::interleaved;

  std::uint32_t row(std::uint32_t node, std::uint32_t unknown, std::uint32_t nodes) const {
    return numbering == Numbering::fields ? unknown * nodes + node : node * per_node + unknown;
  }
  std::uint32_t node(std::uint32_t row, std::uint32_t nodes) const {
    return numbering == Numbering::fields ? row % nodes : row / per_node;
  }
  std::uint32_t unknown(std::uint32_t row, std::uint32_t nodes) const {
    return numbering == Numbering::fields ? row / nodes : row % per_node;
  }

  bool operator==(const Unknowns&) const = default;
};

// Detects the unknowns from a sample of the rows, in milliseconds. The rows need not be sorted. If
// `per_node` is given, it must divide the rows, and only the numbering is detected. A rectangular
// matrix has one unknown a node.
Unknowns detect_unknowns(const Sparsity& matrix, std::optional<int> per_node = {});

// Returns the pattern that has an entry for each block of the matrix that has one. Its columns
// ascend in each row.
Sparsity node_pattern(const Sparsity& matrix, Unknowns unknowns);

// Returns the order of the rows that has the nodes in the order `old_nodes`, with each node's
// unknowns together and in order.
IndexVector rows_of_nodes(const IndexVector& old_nodes, Unknowns unknowns);

// Returns whether this order of the rows has each node's unknowns together and in order.
bool keeps_nodes(const IndexVector& old_rows, Unknowns unknowns);

}  // namespace memstrata::sparse
