#include "core/sparse/reorder/reorder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/permutation.hpp"
#include "core/base/stopwatch.hpp"
#include "core/sparse/build_rows.hpp"

namespace memstrata::sparse {
namespace {

IndexVector random_order(std::int64_t count, std::uint64_t seed) {
  const Permutation permutation(count, seed);
  auto order = parallel::zeros<std::uint32_t>(count);
  parallel::for_each(
      count, [&](std::int64_t i) { order[i] = static_cast<std::uint32_t>(permutation(i)); });
  return order;
}

// The hash of each entry cancels that of its mirror image. So this needs no transpose, and errs
// with a probability of 2^-64.
bool is_symmetric(const Sparsity& matrix) {
  const auto imbalance = [&matrix](std::int64_t i) {
    std::uint64_t sum = 0;
    for (const std::int64_t j : matrix.row(i)) {
      const std::uint64_t hash = Random(0, 0).bits(std::min(i, j) << 32 | std::max(i, j));
      sum += hash * static_cast<std::uint64_t>((i < j ? 1 : 0) - (j < i ? 1 : 0));
    }
    return sum;
  };
  return matrix.rows() == matrix.columns && parallel::sum(matrix.rows(), imbalance, 2048) == 0;
}

// Returns an order of the vertices of `graph_of(matrix)`. A part has `part_rows` of the rows.
IndexVector graph_order(const Sparsity& matrix, const Ordering& ordering,
                        [[maybe_unused]] std::int64_t part_rows) {
  if (ordering.order == Order::rcm) {
    return is_symmetric(matrix) ? rcm_order(matrix) : rcm_order(graph_of(matrix));
  }
#if MEMSTRATA_HAS_METIS
  // A mesh takes under a microsecond for each neighbour, and a graph with no small cuts over ten.
  const Sparsity graph = graph_of(matrix);
  const auto ample = 10 + std::floor(2e-6 * static_cast<double>(graph.column_indices.size()));
  return partition_order(graph, part_rows * graph.rows() / matrix.rows(),
                         ordering.most_seconds > 0 ? ordering.most_seconds : ample);
#else
  throw Unavailable("this build has no METIS");
#endif
}

// Returns the points of the nodes. With a point for each row, a node takes its first unknown's.
Coordinates points_of_nodes(const Coordinates& points, Unknowns unknowns) {
  const auto nodes = static_cast<std::uint32_t>(points.points / unknowns.per_node);
  Coordinates result{nodes, points.dimensions};
  for (int axis = 0; axis < points.dimensions; ++axis) {
    for (std::uint32_t node = 0; node < nodes; ++node) {
      result.values.push_back(points.along(axis)[unknowns.row(node, 0, nodes)]);
    }
  }
  return result;
}

IndexVector order_of_nodes(const Sparsity& matrix, const Ordering& ordering) {
  const int per_node = ordering.unknowns.per_node;
  if (ordering.order == Order::random) return random_order(matrix.rows() / per_node, ordering.seed);
  if (ordering.order == Order::given) return *ordering.given;
  const Sparsity blocks = per_node > 1 ? node_pattern(matrix, ordering.unknowns) : Sparsity();
  const Sparsity& nodes = per_node > 1 ? blocks : matrix;
  if (ordering.order != Order::hilbert) {
    return graph_order(nodes, ordering, std::max<std::int64_t>(ordering.part_rows / per_node, 1));
  }
  const auto neighbours = [&nodes](std::uint32_t node) { return nodes.row(node); };
  const Coordinates& points = *ordering.coordinates;
  if (points.points == nodes.rows()) return hilbert_order(points, neighbours);
  return hilbert_order(points_of_nodes(points, ordering.unknowns), neighbours);
}

// Orders the columns of a rectangular matrix by the points or the given order, which are theirs.
IndexVector order_of_columns(const Sparsity& matrix, const Ordering& ordering) {
  if (ordering.order == Order::given) return *ordering.given;
  const Sparsity rows_at = transposed(matrix);
  return hilbert_order(*ordering.coordinates, [&](std::uint32_t column) {
    const auto rows = rows_at.row(column);
    return rows.empty() ? rows : matrix.row(rows[column % rows.size()]);
  });
}

// Returns the number of points or of given entries, or nothing for an order that takes neither.
std::optional<std::int64_t> input_size(const Ordering& ordering) {
  if (ordering.order == Order::hilbert) {
    return ordering.coordinates != nullptr ? ordering.coordinates->points : 0;
  }
  if (ordering.order != Order::given) return {};
  return ordering.given != nullptr ? std::ssize(*ordering.given) : 0;
}

Orders orders_of_rectangle(const Sparsity& matrix, const Ordering& ordering) {
  if (ordering.order == Order::random) {
    return {random_order(matrix.rows(), ordering.seed),
            random_order(matrix.columns, ordering.seed + 1)};
  }
  Orders orders;
  if (input_size(ordering) == matrix.rows()) {
    const Sparsity mirror = transposed(matrix);
    orders.old_rows = order_of_columns(mirror, ordering);
    orders.old_columns = rows_following(mirror, orders.old_rows);
    return orders;
  }
  if (input_size(ordering)) {
    orders.old_columns = order_of_columns(matrix, ordering);
  } else {
    orders.old_columns = graph_order(matrix, ordering, ordering.part_rows);
    std::erase_if(orders.old_columns,
                  [&](std::int64_t vertex) { return vertex >= matrix.columns; });
  }
  orders.old_rows = rows_following(matrix, orders.old_columns);
  return orders;
}

}  // namespace

std::optional<std::string> order_skip_reason(Order order, const Totals& matrix) {
  if (order != Order::rcm && order != Order::partition) return {};
  // An entry can be an edge in both directions, and a graph counts them in 32 signed bits.
  if (2 * matrix.entries > max_matrix_size) {
    return fmt::format("this order takes at most {} entries", max_matrix_size / 2);
  }
  if (matrix.rows != matrix.columns && matrix.rows + matrix.columns > max_matrix_size) {
    return fmt::format("this order takes at most {} rows and columns together", max_matrix_size);
  }
  if (order == Order::partition && MEMSTRATA_HAS_METIS == 0) return "this build has no METIS";
  return {};
}

std::int64_t ordering_bytes(Order order, const Totals& matrix) {
  if (order == Order::file) return 0;
  // Memory holds the transpose, the graph twice while it is joined, and METIS' coarser graphs with
  // their weights.
  const std::int64_t graphs = order == Order::partition ? 10 : order == Order::rcm ? 5 : 2;
  return 4 * graphs * matrix.entries + 48 * (matrix.rows + matrix.columns);
}

double estimated_seconds(const Ordering& ordering, const Totals& matrix) {
  if (ordering.order == Order::file) return 0;
  const auto entries = static_cast<double>(matrix.entries);
  const int per_node = ordering.unknowns.per_node;
  const bool is_square = matrix.rows == matrix.columns;
  const double edges = is_square ? entries / per_node / per_node : 2 * entries;
  const double vertices =
      static_cast<double>(matrix.rows + (is_square ? 0 : matrix.columns)) / per_node;
  // These rates are those of one core on a 3D mesh of a million nodes that is numbered at random.
  const double shared = 30e-9 * entries / parallel::threads();
  if (ordering.order == Order::partition) return shared + 1.5e-6 * vertices + 0.3e-6 * edges;
  return shared + (ordering.order == Order::rcm ? 15e-9 * edges : 0);
}

bool fits_matrix(std::int64_t count, const Sparsity& matrix, Unknowns unknowns) {
  return count == matrix.rows() || count * unknowns.per_node == matrix.columns;
}

Orders find_orders(const Sparsity& pattern, const Ordering& ordering) {
  if (ordering.order == Order::file || pattern.rows() == 0 || pattern.columns == 0) {
    return {identity(pattern.rows()), identity(pattern.columns)};
  }
  const bool is_square = pattern.rows() == pattern.columns;
  const int per_node = ordering.unknowns.per_node;
  if (per_node < 1 || pattern.rows() % per_node != 0 || (per_node > 1 && !is_square)) {
    throw UsageError(fmt::format("a matrix of {} by {} cannot have {} unknowns a node",
                                 pattern.rows(), pattern.columns, per_node));
  }
  const auto size = input_size(ordering);
  if (size && !fits_matrix(*size, pattern, ordering.unknowns)) {
    throw UsageError(fmt::format("{} {} do not fit a matrix of {} by {}", *size,
                                 ordering.order == Order::given ? "entries of an order" : "points",
                                 pattern.rows(), pattern.columns));
  }
  if (!is_square) return orders_of_rectangle(pattern, ordering);
  if (ordering.order == Order::given && size == pattern.rows()) {
    return {*ordering.given, *ordering.given};
  }
  IndexVector old_rows = order_of_nodes(pattern, ordering);
  if (per_node > 1) old_rows = rows_of_nodes(old_rows, ordering.unknowns);
  return {old_rows, std::move(old_rows)};
}

Reordered reorder(const Matrix& matrix, const Ordering& ordering) {
  const Stopwatch stopwatch;
  Orders orders = find_orders(matrix, ordering);
  Sparsity moved = permuted(matrix, orders.old_rows, orders.old_columns);
  const double seconds = stopwatch.seconds();
  return {std::move(orders), Matrix(std::move(moved)), seconds};
}

// An element goes where its median node is. The lowest node would not do, since a column that every
// row has would decide it for all.
IndexVector rows_following(const Sparsity& elements, const IndexVector& old_nodes) {
  const IndexVector new_nodes = inverse(old_nodes);
  auto places = parallel::zeros<std::uint32_t>(elements.rows());
  for_row_ranges(elements.row_offsets, [&](std::uint32_t begin, std::uint32_t end) {
    IndexVector nodes;
    for (std::uint32_t i = begin; i < end; ++i) {
      nodes.clear();
      for (const std::uint32_t node : elements.row(i)) nodes.push_back(new_nodes[node]);
      sort_row(nodes);
      places[i] = nodes.empty() ? static_cast<std::uint32_t>(elements.columns)
                                : nodes[(nodes.size() - 1) / 2];
    }
  });
  return sorted_by(std::move(places), elements.columns + 1);
}

}  // namespace memstrata::sparse
