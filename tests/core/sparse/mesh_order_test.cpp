#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <functional>
#include <limits>

#include "core/base/errors.hpp"
#include "core/base/parallel.hpp"
#include "core/base/random.hpp"
#include "core/sparse/mesh.hpp"
#include "core/sparse/reorder/reorder.hpp"
#include "tests/support/meshes.hpp"

// The orders of meshes as users have them: with bad points, several unknowns, or elements.
namespace memstrata::sparse {
namespace {

using PlanePoint = std::array<double, 2>;

// Quadrilaterals on a grid of points, both numbered at random.
struct Quads {
  Quads(std::uint32_t across, std::uint32_t along) : width(across) {
    Sparsity in_order{std::int64_t{across} * along, {0}};
    for (std::uint32_t i = 0; i + width < in_order.columns; ++i) {
      if (i % width == width - 1) continue;
      for (const auto j : {i, i + 1, i + width, i + width + 1})
        in_order.column_indices.push_back(j);
      in_order.row_offsets.push_back(in_order.column_indices.size());
    }
    Reordered shuffled = reorder(Matrix(in_order), {Order::random});
    elements = shuffled.matrix;
    grid_points = shuffled.old_columns;
  }

  Matrix nodes() const { return Mesh(elements, {}).matrix; }

  Coordinates points(const std::function<PlanePoint(double, double)>& place) const {
    Coordinates result{elements.columns, 2};
    for (const int axis : {0, 1}) {
      for (const std::uint32_t i : grid_points) {
        const std::uint32_t line = i / width;
        result.values.push_back(place(i % width, line)[axis]);
      }
    }
    return result;
  }
  Coordinates points() const {
    return points([](double x, double y) { return PlanePoint{x, y}; });
  }

  std::uint32_t width;
  Sparsity elements;
  IndexVector grid_points;
};

// Returns the share of the entries that leave their row's block of 64.
double cut_share(const Sparsity& matrix) {
  double cut = 0;
  for (std::uint32_t i = 0; i < matrix.rows(); ++i) {
    for (const std::uint32_t j : matrix.row(i)) cut += i / 64 != j / 64 ? 1 : 0;
  }
  return cut / static_cast<double>(matrix.column_indices.size());
}

double cut_by_curve(const Matrix& matrix, const Coordinates& points) {
  return cut_share(reorder(matrix, {Order::hilbert, &points}).matrix);
}

TEST(Hilbert, FillValuesGradingAndDuplicatesCostLittle) {
  const Quads mesh(70, 70);
  const Matrix matrix = mesh.nodes();
  const double regular = cut_by_curve(matrix, mesh.points());
  EXPECT_LT(regular, 0.2);
  Coordinates filled = mesh.points();
  constexpr double infinity = std::numeric_limits<double>::infinity();
  int point = 0;
  for (const double fill : {1e20, -9999.0, 9.97e36, infinity, -infinity, std::nan("")}) {
    filled.values[++point] = fill;
    filled.values[filled.points + 2 * point] = fill;
  }
  const std::vector<Coordinates> harder = {
      filled, mesh.points([](double x, double y) {
        return PlanePoint{std::pow(2, x), std::pow(0.3, y)};
      }),
      mesh.points([](double x, double y) {
        return PlanePoint{x, 1e-9 * y};
      }),
      mesh.points([](double x, double y) {
        return PlanePoint{x - 1e-4 * y, x + 1e-4 * y};
      }),
      mesh.points([](double x, double y) {
        return PlanePoint{std::floor(x / 2), std::floor(y / 3)};
      })};
  for (std::size_t k = 0; k < harder.size(); ++k) {
    EXPECT_LT(cut_by_curve(matrix, harder[k]), 1.2 * regular) << k;
  }
}

TEST(Hilbert, AStripIsFollowedAlongItsLength) {
  const Quads mesh(4, 1200);
  const auto in_unit_square = [](double x, double y) { return PlanePoint{x / 4, y / 1200}; };
  const Matrix matrix = mesh.nodes();
  const Coordinates points = mesh.points(in_unit_square);
  // A straight cut after every 64 nodes has a share of 0.042.
  EXPECT_LT(cut_by_curve(matrix, points), 2 * 0.042);
  const IndexVector without_edges = hilbert_order(points);
  EXPECT_GT(cut_share(permuted(matrix, without_edges, without_edges)), 0.3);
}

using Couples = std::function<bool(std::uint32_t row, std::uint32_t column)>;

// Gives each node several unknowns. Of each block, it keeps the diagonal and what `couples`.
Matrix with_unknowns(const Sparsity& nodes, Unknowns unknowns, const Couples& couples = {}) {
  const auto count = static_cast<std::uint32_t>(nodes.rows());
  Sparsity result{nodes.rows() * unknowns.per_node, {0}};
  for (std::uint32_t i = 0; i < result.columns; ++i) {
    for (const std::uint32_t node : nodes.row(unknowns.node(i, count))) {
      for (int c = 0; c < unknowns.per_node; ++c) {
        const std::uint32_t j = unknowns.row(node, c, count);
        if (i == j || !couples || couples(i, j)) result.column_indices.push_back(j);
      }
    }
    result.row_offsets.push_back(result.column_indices.size());
  }
  return Matrix(result);
}

TEST(Unknowns, TheyAreDetectedWhetherOrNotTheBlocksAreFull) {
  const std::vector<Couples> three = {
      [](auto i, auto j) { return i % 3 == j % 3; },
      [](auto i, auto j) { return i % 3 == j % 3 || i % 3 == 2 || j % 3 == 2; },
      [](auto i, auto) { return i % 7 != 0; },
      [](auto i, auto j) { return i % 7 != 0 && j % 7 != 0; },
      [](auto i, auto j) { return Random(1, i).below(j, 4) > 0; }};
  for (const Matrix& nodes : {Quads(12, 10).nodes(), testing::grid(12)}) {
    for (const Unknowns unknowns :
         {Unknowns{1}, Unknowns{2}, Unknowns{5}, Unknowns{6}, Unknowns{2, Numbering::fields},
          Unknowns{3, Numbering::fields}}) {
      EXPECT_EQ(detect_unknowns(with_unknowns(nodes, unknowns)), unknowns) << unknowns.per_node;
    }
    for (std::size_t k = 0; k < three.size(); ++k) {
      EXPECT_EQ(detect_unknowns(with_unknowns(nodes, {3}, three[k])), Unknowns{3}) << k;
    }
  }
}

TEST(Unknowns, NoneAreSeenInAScalarProblem) {
  const Unknowns fields{3, Numbering::fields};
  const Matrix copies =
      with_unknowns(testing::grid(12), fields, [](auto i, auto j) { return i / 144 == j / 144; });
  const Matrix dense = with_unknowns(testing::with_rows({1}, 1), {60});
  const Matrix band = with_unknowns(testing::with_rows({1}, 1), {240},
                                    [](int i, int j) { return std::abs(i - j) <= 4; });
  for (const Matrix& matrix : {testing::grid(4), testing::grid(6), copies, dense, band}) {
    EXPECT_EQ(detect_unknowns(matrix), Unknowns{}) << matrix.rows();
  }
  EXPECT_EQ(detect_unknowns(copies, 3), fields);
}

TEST(Unknowns, EveryOrderKeepsThemTogetherAndInOrder) {
  const Quads mesh(20, 15);
  const Matrix nodes = mesh.nodes();
  const Coordinates points = mesh.points();
  for (const Unknowns unknowns : {Unknowns{3}, Unknowns{3, Numbering::fields}}) {
    const Matrix matrix = with_unknowns(nodes, unknowns);
    for (const Order order : {Order::random, Order::rcm, Order::partition, Order::hilbert}) {
      if (order_skip_reason(order, matrix.totals)) continue;
      const Matrix expected = with_unknowns(reorder(nodes, {order, &points, 0, 50}).matrix, {3});
      const Reordered result = reorder(matrix, {order, &points, 0, 150, unknowns});
      EXPECT_TRUE(result.matrix == expected);
      EXPECT_TRUE(keeps_nodes(result.old_rows, unknowns));
    }
    EXPECT_FALSE(keeps_nodes(find_orders(matrix, {Order::rcm}).old_rows, unknowns));
    EXPECT_THROW(find_orders(matrix, {Order::hilbert, &points}), UsageError);
  }
}

TEST(Elements, BothTheyAndTheirNodesGetAnOrder) {
  const Quads mesh(50, 50);
  const Matrix elements(mesh.elements);
  const Coordinates points = mesh.points();
  Coordinates corners{elements.rows(), 2};
  for (const int axis : {0, 1}) {
    for (int i = 0; i < elements.rows(); ++i) {
      const auto of_node = [&](std::uint32_t node) { return points.along(axis)[node]; };
      corners.values.push_back(of_node(std::ranges::min(elements.row(i), {}, of_node)));
    }
  }
  EXPECT_GT(elements.mean_distance, 500);
  for (const Ordering& ordering :
       {Ordering{Order::rcm}, Ordering{Order::partition, nullptr, 0, 64},
        Ordering{Order::hilbert, &points}, Ordering{Order::hilbert, &corners}}) {
    if (order_skip_reason(ordering.order, elements.totals)) continue;
    const Reordered result = reorder(elements, ordering);
    EXPECT_LT(result.matrix.mean_distance, ordering.order == Order::partition ? 150 : 70);
    EXPECT_TRUE(std::ranges::equal(inverse(inverse(result.old_rows)), result.old_rows));
    if (ordering.coordinates == &corners) continue;
    const Ordering again{.order = Order::given, .given = &result.old_columns};
    EXPECT_EQ(find_orders(elements, again).old_rows, result.old_rows);
  }
}

TEST(Rcm, ARowThatJoinsAllNodesDoesNotSpoilTheirOrder) {
  Sparsity arrow = Quads(40, 40).nodes();
  for (const std::uint32_t j : identity(arrow.columns++)) arrow.column_indices.push_back(j);
  arrow.row_offsets.push_back(arrow.column_indices.size());
  Reordered result = reorder(Matrix(arrow), {Order::rcm});
  EXPECT_EQ(result.matrix.max_distance, 800);
  EXPECT_LT(result.matrix.mean_distance, 80);
}

TEST(Order, TheNumberOfThreadsDoesNotMatter) {
  const Quads mesh(150, 120);
  const Matrix matrix = mesh.nodes();
  const Coordinates points = mesh.points();
  const std::array orders{Order::rcm, Order::hilbert};
  const auto digest_of = [&](std::int64_t k, std::int64_t /*end*/) {
    return reorder(matrix, {orders[k], &points}).matrix.digest;
  };
  // Inside a loop, an order is found on one thread.
  EXPECT_EQ(parallel::map_ranges(2, digest_of, 1), std::vector({digest_of(0, 1), digest_of(1, 2)}));
}

}  // namespace
}  // namespace memstrata::sparse
