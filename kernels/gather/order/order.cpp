#include "kernels/gather/order/order.hpp"

#include <fmt/format.h>

#include <utility>

#include "core/base/permutation.hpp"
#include "core/base/stopwatch.hpp"
#include "kernels/gather/layout/slices.hpp"
#include "kernels/gather/order/graph_orders.hpp"

namespace memstrata::gather {
namespace {

Numbers random_order(std::int64_t count, std::uint64_t seed) {
  const Permutation permutation(count, seed);
  Numbers order(count);
  for (std::int64_t i = 0; i < count; ++i) order[i] = static_cast<std::uint32_t>(permutation(i));
  return order;
}

Numbers order_of_rows(const Matrix& matrix, const Ordering& ordering) {
  if (ordering.order == Order::random) return random_order(matrix.rows(), ordering.seed);
  if (ordering.order == Order::hilbert) return hilbert_order(*ordering.coordinates);
#if MEMSTRATA_HAS_BOOST
  if (ordering.order == Order::rcm) return rcm_order(graph_of(matrix));
#endif
#if MEMSTRATA_HAS_METIS
  if (ordering.order == Order::partition) {
    // A mesh takes under a microsecond for each neighbour, and a graph with no small cuts over ten.
    const Sparsity graph = graph_of(matrix);
    return partition_order(graph, tile_rows, 10 + std::ssize(graph.indices) / 500'000);
  }
#endif
  return identity(matrix.rows());
}

}  // namespace

Problem order_obstacle(Order order, const Totals& matrix) {
  if (order == Order::file || order == Order::random) return {};
  if (matrix.rows != matrix.columns) {
    return fmt::format(
        "this order numbers rows and columns alike, so it needs a square matrix, not {} by {}",
        matrix.rows, matrix.columns);
  }
  if (order == Order::hilbert) return {};
  // An entry can be an edge in both directions, and the libraries count them in 32 signed bits.
  if (2 * matrix.entries > max_matrix_size) {
    return fmt::format("this order takes at most {} entries", max_matrix_size / 2);
  }
  if (order == Order::rcm) {
    return MEMSTRATA_HAS_BOOST != 0 ? Problem() : "this build has no Boost";
  }
  return MEMSTRATA_HAS_METIS != 0 ? Problem() : "this build has no METIS";
}

std::int64_t ordering_bytes(Order order, const Totals& matrix) {
  if (order == Order::file) return 0;
  // The graph, the library's copy of it, and METIS' coarser graphs with their weights.
  const std::int64_t graphs = order == Order::partition ? 10 : order == Order::rcm ? 4 : 1;
  return 4 * graphs * matrix.entries + 48 * (matrix.rows + matrix.columns);
}

Reordered reorder(const Matrix& matrix, const Ordering& ordering) {
  const Stopwatch stopwatch;
  Numbers old_rows = order_of_rows(matrix, ordering);
  Sparsity moved = permuted(
      matrix, old_rows,
      matrix.rows() == matrix.columns ? old_rows : random_order(matrix.columns, ordering.seed + 1));
  const double seconds = stopwatch.seconds();
  Reordered result{std::move(old_rows),
                   {moved.columns, std::move(moved.offsets), std::move(moved.indices)}};
  result.matrix.facts["order_seconds"] = seconds;
  return result;
}

}  // namespace memstrata::gather
