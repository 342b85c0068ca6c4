#include "core/sparse/mesh.hpp"

#include <bit>
#include <utility>

#include "core/base/digest.hpp"
#include "core/sparse/build_rows.hpp"

namespace memstrata::sparse {
namespace {

// Returns the pattern of the matrix that finite elements with one unknown a node assemble.
Sparsity assembled_pattern(const Sparsity& elements) {
  const Sparsity elements_at = transposed(elements);
  return build_rows(elements_at.row_offsets, elements.columns, [&] {
    return [&, seen = RecentIndices()](std::uint32_t node, IndexVector& row) mutable {
      const auto first = std::ssize(row);
      seen.clear();
      row.push_back(node);
      for (const std::uint32_t element : elements_at.row(node)) {
        for (const std::uint32_t other : elements.row(element)) {
          if (other != node && seen.add(other)) row.push_back(other);
        }
      }
      sort_unique(row, first);
    };
  });
}

}  // namespace

Mesh::Mesh(Matrix pattern) : matrix(std::move(pattern)), digest(matrix.digest) {}

Mesh::Mesh(Sparsity element_nodes, std::optional<Coordinates> points)
    : matrix(assembled_pattern(element_nodes)),
      elements(std::move(element_nodes)),
      coordinates(std::move(points)) {
  input::Digest contents;
  contents.add(elements->columns);
  contents.add_sum(digest_sum(elements->row_offsets));
  contents.add_sum(digest_sum(elements->column_indices));
  if (coordinates) {
    contents.add_sum(parallel::sum(std::ssize(coordinates->values), [&](std::int64_t i) {
      return input::Digest::term(i, std::bit_cast<std::int64_t>(coordinates->values[i]));
    }));
  }
  digest = contents.text();
}

}  // namespace memstrata::sparse
