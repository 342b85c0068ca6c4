#include "core/sparse/reorder/reorder.hpp"

#include <gmock/gmock.h>

#include <map>
#include <numeric>
#include <set>

#include "core/base/errors.hpp"
#include "core/sparse/reorder/colouring.hpp"
#include "tests/support/meshes.hpp"

namespace memstrata::sparse {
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

std::multiset<std::pair<int, int>> entries_of(const Matrix& matrix, const IndexVector& names) {
  std::multiset<std::pair<int, int>> entries;
  for (std::int64_t i = 0; i < matrix.rows(); ++i) {
    for (const std::uint32_t j : matrix.row(i)) entries.emplace(names[i], names[j]);
  }
  return entries;
}

std::vector<Order> orders_for(const Matrix& matrix) {
  std::vector<Order> orders = {Order::random, Order::rcm, Order::partition};
  std::erase_if(orders, [&](Order order) { return order_skip_reason(order, matrix.totals); });
  return orders;
}

TEST(Order, EachStepOfAHilbertCurveIsToANeighbour) {
  for (const int dimensions : {1, 2, 3}) {
    Coordinates points = lattice(16, dimensions);
    const IndexVector order = hilbert_order(points);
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
  EXPECT_EQ(hilbert_order({3, 1, {1.7e308, -1.7e308, 0}}), IndexVector({1, 2, 0}));
  EXPECT_EQ(hilbert_order({2, 2, {5, 5, 5, 5}}), IndexVector({0, 1}));
}

TEST(Order, EveryOrderKeepsTheEntries) {
  // The first matrix is unsymmetric, with repeats and with rows that nothing joins.
  IndexVector diagonal(1201);
  std::iota(diagonal.begin(), diagonal.end(), 0);
  for (const Matrix& matrix :
       {testing::uneven(3200), Matrix({1200, diagonal, {diagonal.begin(), diagonal.end() - 1}}),
        testing::with_rows({1}, 1)}) {
    IndexVector same(matrix.rows());
    std::iota(same.begin(), same.end(), 0);
    for (const Order order : orders_for(matrix)) {
      Reordered result = reorder(matrix, {order});
      EXPECT_EQ(entries_of(result.matrix, result.old_rows), entries_of(matrix, same));
      std::ranges::sort(result.old_rows);
      EXPECT_EQ(result.old_rows, same);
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

TEST(Order, RcmStartsEachOfManyComponentsAtAnEnd) {
  // The graph has paths of five, each numbered from its middle: 3 - 1 - 0 - 2 - 4.
  constexpr std::uint32_t rows = 500'000;
  IndexVector offsets = {0};
  IndexVector indices;
  for (std::uint32_t i = 0; i < rows; ++i) {
    if (i % 5 > 0) indices.push_back(i % 5 == 1 ? i - 1 : i - 2);
    offsets.push_back(static_cast<std::uint32_t>(indices.size()));
  }
  EXPECT_EQ(reorder(Matrix({rows, offsets, indices}), {Order::rcm}).matrix.mean_distance, 1);
}

#if MEMSTRATA_HAS_METIS
TEST(Order, MetisIsStoppedOnAGraphWithNoSmallCuts) {
  const Sparsity graph = graph_of(testing::with_rows(IndexVector(300'000, 8), 300'000));
  EXPECT_THAT([&graph] { partition_order(graph, 16, 1); },
              ::testing::ThrowsMessage<Unavailable>(::testing::HasSubstr("stopped after 1 s")));
}
#endif

// No run can show a race for certain, so this checks what rules one out.
TEST(Colouring, WhatRunsTogetherSharesNoColumn) {
  for (const Matrix& matrix : {testing::grid(70), testing::with_rows(IndexVector(20'000, 4), 5000),
                               testing::with_rows(IndexVector(300, 2), 3)}) {
    for (const bool for_gpu : {false, true}) {
      const Colouring colouring = colour(matrix, 256, for_gpu).value();
      IndexVector all(matrix.rows());
      std::iota(all.begin(), all.end(), 0);
      IndexVector rows = colouring.rows;
      std::ranges::sort(rows);
      ASSERT_EQ(rows, all);
      for (std::size_t c = 1; c < colouring.colour_offsets.size(); ++c) {
        std::map<std::uint32_t, std::uint32_t> owners;
        for (auto run = colouring.colour_offsets[c - 1]; run < colouring.colour_offsets[c]; ++run) {
          for (auto r = colouring.run_offsets[run]; r < colouring.run_offsets[run + 1]; ++r) {
            for (const std::uint32_t j : matrix.row(colouring.rows[r])) {
              const std::uint32_t owner = for_gpu ? r : run;
              ASSERT_EQ(owners.emplace(j, owner).first->second, owner);
            }
          }
        }
      }
    }
  }
}

TEST(Colouring, ACoreGetsNeighbouringRowsAndAStarGetsNoColouring) {
  EXPECT_EQ(colour(testing::grid(70), 256, false)->colour_offsets.size(), 3);
  EXPECT_TRUE(colour(testing::with_rows(IndexVector(1024, 1), 1), 256, true));
  EXPECT_FALSE(colour(testing::with_rows(IndexVector(1025, 1), 1), 256, true));
}

}  // namespace

}  // namespace memstrata::sparse
