#include "kernels/gather/matrix/sparsity.hpp"

#include <algorithm>
#include <iterator>
#include <numeric>

namespace memstrata::gather {

Sparsity transposed(const Sparsity& matrix) {
  Sparsity result{matrix.rows(), Numbers(matrix.columns + 1), Numbers(matrix.indices.size())};
  for (const std::uint32_t j : matrix.indices) ++result.offsets[j];
  std::partial_sum(result.offsets.begin(), result.offsets.end(), result.offsets.begin());
  for (auto i = static_cast<std::uint32_t>(matrix.rows()); i-- > 0;) {
    for (std::uint32_t entry = matrix.offsets[i + 1]; entry-- > matrix.offsets[i];) {
      // In a file with no order, both accesses miss the caches.
      if (entry >= 32) {
        __builtin_prefetch(&result.offsets[matrix.indices[entry - 32]]);
        __builtin_prefetch(&result.indices[result.offsets[matrix.indices[entry - 16]] - 1]);
      }
      result.indices[--result.offsets[matrix.indices[entry]]] = i;
    }
  }
  return result;
}

Sparsity permuted(const Sparsity& matrix, const Numbers& old_rows, const Numbers& old_columns) {
  const Numbers new_columns = inverse(old_columns);
  Sparsity result{matrix.columns, {0}};
  result.offsets.reserve(matrix.offsets.size());
  result.indices.reserve(matrix.indices.size());
  for (const std::uint32_t i : old_rows) {
    for (const std::uint32_t j : matrix.row(i)) result.indices.push_back(j);
    result.offsets.push_back(static_cast<std::uint32_t>(result.indices.size()));
  }
  // In a loop of their own, many of these misses are in flight.
  for (std::uint32_t& j : result.indices) j = new_columns[j];
  for (std::int64_t i = 0; i < result.rows(); ++i) {
    std::sort(result.indices.begin() + result.offsets[i],
              result.indices.begin() + result.offsets[i + 1]);
  }
  return result;
}

Sparsity graph_of(const Sparsity& matrix) {
  const Sparsity mirror = transposed(matrix);
  Sparsity graph{matrix.columns, {0}};
  graph.indices.reserve(matrix.indices.size());
  Numbers neighbours;
  for (std::uint32_t i = 0; i < matrix.rows(); ++i) {
    neighbours.clear();
    std::ranges::merge(matrix.row(i), mirror.row(i), std::back_inserter(neighbours));
    std::erase(neighbours, i);
    std::unique_copy(neighbours.begin(), neighbours.end(), std::back_inserter(graph.indices));
    graph.offsets.push_back(static_cast<std::uint32_t>(graph.indices.size()));
  }
  return graph;
}

Numbers identity(std::int64_t count) {
  Numbers result(count);
  std::iota(result.begin(), result.end(), 0);
  return result;
}

Numbers inverse(const Numbers& permutation) {
  Numbers result(permutation.size());
  for (std::uint32_t i = 0; i < permutation.size(); ++i) result[permutation[i]] = i;
  return result;
}

}  // namespace memstrata::gather
