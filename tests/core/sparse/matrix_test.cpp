#include "core/sparse/matrix.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "core/base/digest.hpp"
#include "core/sparse/build_rows.hpp"
#include "core/sparse/format/host_sliced_ell.hpp"
#include "tests/support/meshes.hpp"

namespace memstrata::sparse {
namespace {

// This is large enough for every loop to share it out, and has long rows in several parts.
const Matrix& shared_out() {
  static const Matrix matrix = [] {
    IndexVector lengths(9000);
    for (std::uint32_t i = 0; i < lengths.size(); ++i) lengths[i] = i % 25 == 0 ? 1300 : i % 23;
    return testing::with_rows(lengths, 9000);
  }();
  return matrix;
}

// Returns a fingerprint of the entries that `list` gives its argument, in any order.
template <class List>
std::uint64_t fingerprint(const List& list) {
  std::uint64_t sum = 0;
  list([&sum](std::uint32_t i, std::uint32_t j) { sum += Random(7, i).bits(j); });
  return sum;
}

// Returns the fingerprint of the entries after `move` has changed them. The rows must ascend.
template <class Move>
std::uint64_t moved_entries(const Sparsity& matrix, const Move& move) {
  return fingerprint([&](const auto& add) {
    for (std::uint32_t i = 0; i < matrix.rows(); ++i) {
      EXPECT_TRUE(std::ranges::is_sorted(matrix.row(i)));
      for (const std::uint32_t j : matrix.row(i)) std::apply(add, move(i, j));
    }
  });
}

std::uint64_t own_entries(const Sparsity& matrix) {
  return moved_entries(matrix, [](auto i, auto j) { return std::pair(i, j); });
}

TEST(Matrix, RowsOfEveryLengthAreSortedWithTheirRepeats) {
  std::mt19937 random(1);
  for (const std::uint32_t bound : {9U, 70'000U, std::uint32_t{max_matrix_size}}) {
    for (std::size_t length = 0; length < 130; ++length) {
      IndexVector row(length);
      for (std::uint32_t& index : row) index = random() % bound;
      IndexVector expected = row;
      std::ranges::sort(expected);
      sort_row(row);
      ASSERT_EQ(row, expected);
    }
  }
}

TEST(Matrix, ItsDigestAndStatisticsAreThoseOfOneLoop) {
  const Matrix& matrix = shared_out();
  input::Digest digest;
  digest.add(matrix.columns);
  digest.add_all(matrix.row_offsets);
  digest.add_all(matrix.column_indices);
  EXPECT_EQ(matrix.digest, digest.text());
  IndexVector lengths;
  for (int i = 0; i < matrix.rows(); ++i) lengths.push_back(matrix.row(i).size());
  std::ranges::sort(lengths);
  EXPECT_EQ(matrix.median_row, lengths[lengths.size() / 2]);
  EXPECT_EQ(matrix.empty_rows, std::ranges::count(lengths, 0));
  EXPECT_EQ(matrix.longest_row, 1300);
  EXPECT_EQ(Matrix({200, {0, 2, 4}, {199, 64, 64, 3}}).totals.touched_columns, 3);
}

TEST(Matrix, TransposingAndPermutingKeepTheEntries) {
  for (const Matrix& matrix : {shared_out(), testing::uneven(300'000), testing::uneven(1)}) {
    const auto mirror = [](auto i, auto j) { return std::pair(j, i); };
    EXPECT_EQ(moved_entries(transposed(matrix), mirror), own_entries(matrix));
    IndexVector rows = identity(matrix.rows());
    IndexVector columns = identity(matrix.columns);
    std::ranges::shuffle(rows, std::mt19937(1));
    std::ranges::reverse(columns);
    const auto back = [&](auto i, auto j) { return std::pair(rows[i], columns[j]); };
    EXPECT_EQ(moved_entries(permuted(matrix, rows, columns), back), own_entries(matrix));
  }
}

TEST(Matrix, AGraphHasEachEdgeOnceInEachDirection) {
  EXPECT_EQ(graph_of({3, {0, 4, 5, 5}, {2, 0, 1, 2, 0}}),
            (Sparsity{3, {0, 2, 3, 4}, {1, 2, 0, 0}}));
  EXPECT_EQ(graph_of({2, {0, 3}, {1, 0, 1}}), (Sparsity{3, {0, 1, 2, 4}, {2, 2, 0, 1}}));
}

std::uint64_t sliced_entries(const HostSlicedEll& slices) {
  IndexVector row_of = identity(slices.rows + slices.pieces);
  for (const SplitRow& split : slices.split_rows) {
    std::fill_n(row_of.begin() + slices.rows + split.first_piece, split.pieces, split.row);
  }
  const std::size_t height = slices.slicing.height;
  const std::size_t depth = slices.slicing.depth;
  const auto column_at = [&](std::size_t run, std::size_t place) -> std::uint32_t {
    if (slices.slicing.layout != Layout::tiles) return slices.column_indices[place];
    const std::uint32_t local = slices.local_indices[place];
    return local == 0 ? slices.columns : slices.tile_columns[slices.tile_offsets[run] + local - 1];
  };
  return fingerprint([&](const auto& add) {
    for (std::size_t run = 0, slice = 0; slice + 1 < slices.slice_offsets.size(); ++slice) {
      while (slice == slices.run_offsets[run + 1]) ++run;
      const std::size_t end = slices.slice_offsets[slice + 1] * height * depth;
      for (std::size_t place = slices.slice_offsets[slice] * height * depth; place < end; ++place) {
        const std::uint32_t column = column_at(run, place);
        if (column == slices.columns) continue;
        add(row_of.at(slices.row_indices[slice * height + place / depth % height]), column);
      }
    }
  });
}

TEST(HostSlicedEll, ThePartsOfAllCoresJoinUp) {
  const Matrix& matrix = shared_out();
  const std::uint64_t expected = own_entries(matrix);
  for (const Slicing& slicing : {Slicing{Layout::csr}, Slicing{Layout::sell, 8, 4, 8, false},
                                 Slicing{Layout::tiles, 8, 1, 16}}) {
    EXPECT_EQ(sliced_entries(slice(matrix, slicing)), expected);
  }
}

TEST(Colouring, StripesThatAreColouredTogetherShareNoColumn) {
  // Row i has the columns i and i + 1, so neighbouring rows need different colours.
  constexpr std::uint32_t rows = 140'000;
  Sparsity path{rows + 1, {0}};
  for (std::uint32_t i = 0; i < rows; ++i) {
    path.column_indices.insert(path.column_indices.end(), {i, i + 1});
    path.row_offsets.push_back(2 * i + 2);
  }
  const Colouring colouring = colour(path, 256, true).value();
  ASSERT_EQ(colouring.colour_offsets.size(), 3);
  const std::uint32_t half = colouring.run_offsets[colouring.colour_offsets[1]];
  for (std::uint32_t r = 0; r < rows; ++r) ASSERT_EQ(colouring.rows[r], r % half * 2 + r / half);
  EXPECT_EQ(sliced_entries(slice(path, {Layout::sell, 8, 1}, colouring)), own_entries(path));
}

}  // namespace
}  // namespace memstrata::sparse
