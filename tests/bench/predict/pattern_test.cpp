#include "bench/predict/model/pattern.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "tests/support/meshes.hpp"

namespace memstrata::model {
namespace {

Numbers sorted_indices(const Pattern& pattern) {
  Numbers indices;
  for (std::int64_t group = 0; group < pattern.groups; ++group) pattern.append(group, indices);
  EXPECT_EQ(std::ssize(indices), pattern.slots);
  std::erase(indices, idle);
  std::ranges::sort(indices);
  return indices;
}

TEST(Pattern, EveryLayoutHasEachEntryOnce) {
  const sparse::Matrix matrix = testing::uneven(3200);
  Numbers entries = matrix.column_indices;
  std::ranges::sort(entries);
  EXPECT_EQ(sorted_indices(row_pattern(matrix.row_offsets, matrix.column_indices, matrix.columns)),
            entries);
  const sparse::HostSlicedEll sell = slice(matrix, {sparse::Layout::sell, 8});
  EXPECT_EQ(sorted_indices(slice_pattern(sell)), entries);
  const sparse::HostSlicedEll tiles = slice(matrix, {sparse::Layout::tiles, 8});
  EXPECT_EQ(sorted_indices(slice_pattern(tiles)).size(), entries.size());
}

TEST(Pattern, AWarpTakesOneIndexOfEachOfItsEntities) {
  Numbers indices;
  window_pattern({.N = 6, .K = 2, .D = 1}, 1, 4).append(1, indices);
  EXPECT_EQ(indices, Numbers({4, 5, idle, idle, 4, 5, idle, idle}));
}

// Counts one request, whose lane l has the index l times `stride`.
Requests strided(std::uint32_t stride, const Target& target) {
  const Pattern warp{
      .lanes = 32, .groups = 1, .slots = 32, .append = [stride](std::int64_t, Numbers& out) {
        for (std::uint32_t lane = 0; lane < 32; ++lane) out.push_back(lane * stride);
      }};
  return count_requests(warp, target, {.line_bytes = 128, .sector_bytes = 32, .warp_width = 32});
}

TEST(Requests, BankConflictsAreAsCudasGuideSays) {
  const Target floats{1, 4, 4};
  EXPECT_EQ(strided(0, floats).wavefronts, 1);
  EXPECT_EQ(strided(1, floats).wavefronts, 1);
  EXPECT_EQ(strided(2, floats).wavefronts, 2);
  EXPECT_EQ(strided(3, floats).wavefronts, 1);
  EXPECT_EQ(strided(32, floats).wavefronts, 32);
  EXPECT_EQ(strided(1, {1, 8, 8}).wavefronts, 2);
  EXPECT_EQ(strided(1, {2, 16, 16}).wavefronts, 8);
}

TEST(Requests, LinesAreCounted) {
  const Target doubles{1, 8, 8};
  EXPECT_EQ(strided(1, doubles).lines, 2);
  EXPECT_EQ(strided(16, doubles).lines, 32);
}

}  // namespace
}  // namespace memstrata::model
