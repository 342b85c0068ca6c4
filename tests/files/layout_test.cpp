#include <gtest/gtest.h>

#include <map>
#include <numeric>

#include "core/base/errors.hpp"
#include "kernels/gather/layout/gather.hpp"
#include "kernels/scatter/case.hpp"
#include "kernels/scatter/colouring.hpp"
#include "tests/files/meshes.hpp"
#include "tests/support/machines.hpp"

namespace memstrata::gather {
namespace {

TEST(Slices, RowsAreSortedAndTakeTurns) {
  const Matrix matrix(9, {0, 1, 4, 6}, {7, 1, 2, 3, 4, 5});
  const Slices slices = slice(matrix, {Layout::sell, 2, 2});
  EXPECT_EQ(slices.targets, Numbers({1, 2, 0, no_row}));
  EXPECT_EQ(slices.starts, Numbers({0, 2, 3}));
  EXPECT_EQ(slices.indices, Numbers({1, 2, 4, 5, 3, 9, 9, 9, 7, 9, 9, 9}));
  EXPECT_EQ(slices.facts().at("padding_fraction"), 0.5);
}

TEST(Slices, EachLayoutCountsItsOwnBytes) {
  const Matrix matrix(9, {0, 2, 4}, {1, 2, 2, 3});
  const auto bytes = [&matrix](Layout layout, int height) {
    return row_sum_work(slice(matrix, {layout, height, 1, 16}), 5, 3, 8, 3).bytes / 5;
  };
  const double fields = 3 * (4 * 16 + 2 * 8);
  EXPECT_EQ(bytes(Layout::csr, 1), fields + 4 * 4);
  EXPECT_EQ(bytes(Layout::sell, 8), fields + 16 * 4);
  EXPECT_EQ(bytes(Layout::tiles, 8), fields + 3 * (16 * 2 + 3 * (4 + 16)));
}

TEST(Slices, NoTileOutgrowsItsStage) {
  const Slices slices = slice(testing::uneven(100'000), {Layout::tiles, 32, 4, 16});
  EXPECT_LE(16 * slices.most_places, tile_bytes);
  EXPECT_GT(16 * slices.most_places, tile_bytes / 2);
}

TEST(Slices, PaddingThatDoesNotFitSkipsTheCase) {
  const Matrix matrix = testing::with_rows({256});
  const Machine machine = testing::gpu_machine(gib);
  EXPECT_THROW(slice(matrix, {Layout::sell, 32, 4, 8, true, 4 * kib}), Unavailable);
  EXPECT_NO_THROW(require_room(slice(matrix, {}), 100'000, 0, machine));
  EXPECT_THROW(require_room(slice(matrix, {Layout::sell, 32, 4}), 100'000, 0, machine),
               Unavailable);
}

// No run can show a race for certain, so this checks what rules one out.
TEST(Colouring, WhatRunsTogetherSharesNoColumn) {
  for (const Matrix& matrix : {testing::grid(70), testing::with_rows(Numbers(20'000, 4), 5000),
                               testing::with_rows(Numbers(300, 2), 3)}) {
    for (const bool for_gpu : {false, true}) {
      const Colouring colouring = scatter::colour(matrix, for_gpu).value();
      Numbers all(matrix.rows());
      std::iota(all.begin(), all.end(), 0);
      Numbers rows = colouring.rows;
      std::ranges::sort(rows);
      ASSERT_EQ(rows, all);
      for (std::size_t c = 1; c < colouring.colour_starts.size(); ++c) {
        std::map<std::uint32_t, std::uint32_t> owners;
        for (auto run = colouring.colour_starts[c - 1]; run < colouring.colour_starts[c]; ++run) {
          for (auto r = colouring.run_starts[run]; r < colouring.run_starts[run + 1]; ++r) {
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
  EXPECT_EQ(scatter::colour(testing::grid(70), false)->colour_starts.size(), 3);
  EXPECT_TRUE(scatter::colour(testing::with_rows(Numbers(1024, 1), 1), true));
  EXPECT_FALSE(scatter::colour(testing::with_rows(Numbers(1025, 1), 1), true));
}

TEST(Scatter, ASumThatAFloatCannotHoldIsSkipped) {
  const Matrix star = testing::with_rows(Numbers(16'385, 1), 1);
  scatter::Case one{.matrix = &star, .shape = {.S = 1}, .one = star.totals};
  EXPECT_THROW(prepare(one, star, scatter::Method::atomic, testing::cpu_machine()), Unavailable);
  one.shape.S = 2;
  EXPECT_NO_THROW(prepare(one, star, scatter::Method::atomic, testing::cpu_machine()));
}

}  // namespace
}  // namespace memstrata::gather
