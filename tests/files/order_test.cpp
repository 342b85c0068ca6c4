#include "kernels/gather/order/order.hpp"

#include <gmock/gmock.h>

#include <numeric>
#include <set>

#include "core/base/errors.hpp"
#include "kernels/gather/order/graph_orders.hpp"
#include "tests/files/meshes.hpp"
#include "tests/files/reading.hpp"

namespace memstrata::gather {
namespace {

// Point i has the digits of i as its coordinates.
Coordinates lattice(int side, int dimensions) {
  Coordinates result{1, dimensions};
  for (int axis = 0; axis < dimensions; ++axis) result.points *= side;
  for (int axis = 0, unit = 1; axis < dimensions; ++axis, unit *= side) {
    for (int i = 0; i < result.points; ++i) result.values.push_back(i / unit % side);
  }
  return result;
}

std::multiset<std::pair<int, int>> entries_of(const Matrix& matrix, const Numbers& names) {
  std::multiset<std::pair<int, int>> entries;
  for (std::int64_t i = 0; i < matrix.rows(); ++i) {
    for (const std::uint32_t j : matrix.row(i)) entries.emplace(names[i], names[j]);
  }
  return entries;
}

std::vector<Order> orders_for(const Matrix& matrix) {
  std::vector<Order> orders = {Order::random, Order::rcm, Order::partition};
  std::erase_if(orders, [&](Order order) { return order_obstacle(order, matrix.totals); });
  return orders;
}

TEST(Order, EachStepOfAHilbertCurveIsToANeighbour) {
  for (const int dimensions : {1, 2, 3}) {
    Coordinates points = lattice(16, dimensions);
    const Numbers order = hilbert_order(points);
    for (std::size_t i = 1; i < order.size(); ++i) {
      double distance = 0;
      for (int axis = 0; axis < dimensions; ++axis) {
        distance += std::abs(points.along(axis)[order[i]] - points.along(axis)[order[i - 1]]);
      }
      ASSERT_EQ(distance, 1) << dimensions << " dimensions, step " << i;
    }
    if (dimensions == 3) continue;
    ++points.dimensions;
    points.values.resize(points.dimensions * points.points, 7);
    EXPECT_EQ(hilbert_order(points), order) << "in a flat mesh";
  }
  EXPECT_EQ(hilbert_order({3, 1, {1.7e308, -1.7e308, 0}}), Numbers({1, 2, 0}));
  EXPECT_EQ(hilbert_order({2, 2, {5, 5, 5, 5}}), Numbers({0, 1}));
}

TEST(Order, EveryOrderKeepsTheEntries) {
  // Unsymmetric, with repeats and rows that nothing joins; a diagonal; a single entry.
  Numbers diagonal(1201);
  std::iota(diagonal.begin(), diagonal.end(), 0);
  for (const Matrix& matrix :
       {testing::uneven(3200), Matrix(1200, diagonal, {diagonal.begin(), diagonal.end() - 1}),
        testing::with_rows({1}, 1)}) {
    Numbers same(matrix.rows());
    std::iota(same.begin(), same.end(), 0);
    for (const Order order : orders_for(matrix)) {
      auto [old_rows, moved] = reorder(matrix, {order});
      EXPECT_EQ(entries_of(moved, old_rows), entries_of(matrix, same));
      std::ranges::sort(old_rows);
      EXPECT_EQ(old_rows, same);
    }
  }
}

TEST(Order, TheLibrariesUndoAShuffle) {
  const Matrix shuffled = reorder(testing::grid(128), {Order::random}).matrix;
  EXPECT_GT(shuffled.mean_distance, 4000);
  for (const Order order : orders_for(shuffled)) {
    if (order == Order::random) continue;
    EXPECT_LT(reorder(shuffled, {order}).matrix.mean_distance, order == Order::rcm ? 100 : 400);
  }
}

#if MEMSTRATA_HAS_BOOST
TEST(Order, RcmStartsEachOfManyComponentsAtAnEnd) {
  // Paths of five, each numbered from its middle: 3 - 1 - 0 - 2 - 4.
  constexpr std::uint32_t rows = 500'000;
  Numbers offsets = {0};
  Numbers indices;
  for (std::uint32_t i = 0; i < rows; ++i) {
    if (i % 5 > 0) indices.push_back(i % 5 == 1 ? i - 1 : i - 2);
    offsets.push_back(static_cast<std::uint32_t>(indices.size()));
  }
  EXPECT_EQ(reorder(Matrix(rows, offsets, indices), {Order::rcm}).matrix.mean_distance, 1);
}
#endif

#if MEMSTRATA_HAS_METIS
TEST(Order, MetisIsStoppedOnAGraphWithNoSmallCuts) {
  const Sparsity graph = graph_of(testing::with_rows(Numbers(300'000, 8), 300'000));
  EXPECT_THAT([&graph] { partition_order(graph, 16, 1); },
              ::testing::ThrowsMessage<Unavailable>(::testing::HasSubstr("stopped after 1 s")));
}
#endif

Coordinates coordinates_from(const std::string& text) {
  input::File file = testing::file_with(text);
  return read_coordinates(file);
}

const std::string array_banner = "%%MatrixMarket matrix array real general\n";

TEST(Coordinates, EverySpellingGivesTheSamePoints) {
  const Coordinates clean = coordinates_from(array_banner + "4 2\n0\n1\n2\n3\n10\n11\n12\n13\n");
  EXPECT_THAT(clean.along(1), ::testing::ElementsAre(10, 11, 12, 13));
  for (const std::string& text :
       {array_banner + "2 4\n0\n10\n1\n11\n2\n12\n3\n13",
        std::string("\xEF\xBB\xBF%%matrixmarket MATRIX Array integer General\r\n% x, y\r\n\r\n"
                    " 4\t2\r\n-0\r\n1.\r\n+2\r\n3D0\r\n\r\n1e1\r\n11 % eleven\r\n12\r\n13\r\n")}) {
    EXPECT_EQ(coordinates_from(text).values, clean.values);
    EXPECT_EQ(coordinates_from(text).digest, clean.digest);
  }
  EXPECT_NE(coordinates_from(array_banner + "4 2\n0\n1\n2\n3\n10\n11\n13\n12\n").digest,
            clean.digest);
}

TEST(Coordinates, ABadFileIsRefusedWithItsCause) {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"1 2 3\n", "expected the banner"},
           {"%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 1\n", "a dense array"},
           {array_banner, "before the line of sizes"},
           {array_banner + "5 4\n", "dimensions (1 to 3)"},
           {array_banner + "1e15 2\n", "numbers of points"},
           {array_banner + "2000000000 3\n1\n", "ends after 1 of 6000000000"},
           {array_banner + "2 2\n1 2\n3 4\n", "one number a line"},
           {array_banner + "1 1\n1\n2\n", "more numbers than the 1"},
           {array_banner + "1 1\nnan\n", "no finite number"},
           {array_banner + "1 1\n0,5\n", "no finite number"}}) {
    EXPECT_THAT([text = text] { coordinates_from(text); },
                ::testing::ThrowsMessage<UsageError>(::testing::HasSubstr(cause)));
  }
}

}  // namespace
}  // namespace memstrata::gather
