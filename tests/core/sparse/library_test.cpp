// Tests memstrata::sparse through its public header. All numbers are small integers, so that every
// sum is exact in any order.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <memstrata/sparse.hpp>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <random>
#include <vector>

#if MEMSTRATA_HAS_KOKKOS_KERNELS
#include <KokkosSparse_CrsMatrix.hpp>
#endif

#include "core/kokkos/target.hpp"
#include "tests/core/sparse/library_inputs.hpp"

namespace memstrata::sparse::library_test {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

// Checks a product in the user's numbering, with an infinite x wherever `infinite` says.
template <class Scalar>
FormatInfo expect_product(const TestMatrix& csr, const MatrixOptions& options = {},
                          const std::vector<int>& infinite = {}) {
  const Numbers values = random_numbers(csr.indices.size(), 1);
  Numbers x = random_numbers(csr.columns, 2);
  for (const int column : infinite) x[column] = std::numeric_limits<double>::infinity();
  const DeviceMatrix<Scalar> matrix(csr.pattern(), to_device<Scalar>(values), options);

  const Vector<Scalar> new_x("x", csr.columns);
  const auto new_y = to_device<Scalar>(Numbers(csr.rows(), std::nan("")));
  const Vector<Scalar> y("y", csr.rows());
  options.permutation.to_new(to_device<Scalar>(x), new_x);
  matrix.multiply(new_x, new_y);
  options.permutation.to_old(new_y, y);
  EXPECT_THAT(to_host(y),
              ::testing::Pointwise(::testing::NanSensitiveDoubleEq(), csr.times(values, x)));
  return matrix.info();
}

int few(int row) { return 3 + row % 17; }

TEST(SparseLibrary, MultipliesRowsOfEveryLength) {
  const std::vector<std::function<int(int)>> lengths = {
      few, [](int) { return 1; }, [](int row) { return row % 9 == 4 ? 2 : 0; },
      [](int row) { return 9000 / (1 + row * 37 % 700) / (1 + row % 3); },
      [](int row) {
        return row == 0 || row == 699 ? 8192 : row < 4 ? 4096 : row < 260 ? 16 : 0;
      }};
  for (const auto& length_of : lengths) {
    expect_product<double>(scattered(700, 703, 90, length_of));
    expect_product<float>(scattered(700, 50'001, 50'001, length_of));
  }
  expect_product<double>(scattered(9001, 9001, 1, [](int) { return 1; }));
}

TEST(SparseLibrary, AddsTheSplitRowsOfManyTilesAgainAndAgain) {
  const TestMatrix csr =
      scattered(5, 11, 11, [](int row) { return row % 2 == 0 ? 1500 + 11'000 * row : 1; });
  const Numbers values = random_numbers(csr.indices.size(), 1);
  const DeviceMatrix<double> matrix(csr.pattern(), to_device<double>(values));
  for (const unsigned seed : {2, 3}) {
    const Numbers x = random_numbers(11, seed);
    const Vector<double> y("y", 5);
    matrix.multiply(to_device<double>(x), y);
    EXPECT_EQ(to_host(y), csr.times(values, x));
  }
}

TEST(SparseLibrary, MultipliesTinyAndEmptyMatrices) {
  for (const int columns : {1, 3, 4, 5}) expect_product<double>(scattered(7, columns, 9, few));
  for (const int rows : {0, 6}) {
    for (const int columns : {0, 6}) {
      const TestMatrix empty = scattered(rows, columns, 1, [](int) { return 0; });
      expect_product<double>(empty);
      expect_product<float>(empty, {.format = Format::blocks});
    }
  }
  EXPECT_EQ(DeviceMatrix<float>({0, Vector<int>(), Vector<int>()}, Vector<float>()).rows(), 0);
}

TEST(SparseLibrary, StagesOnlyTheTilesWhoseRowsShareColumns) {
  const FormatInfo near = expect_product<float>(scattered(1500, 1501, 50, few));
  const FormatInfo far = expect_product<double>(scattered(1500, 200'001, 200'001, few));
  EXPECT_EQ(near.staged_share, 1);
  EXPECT_LT(far.staged_share, 0.3);

  TestMatrix mixed = scattered(1500, 200'001, 200'001, few);
  for (int e = 0; e < 9000; ++e) mixed.indices[e] %= 100;
  const FormatInfo info = expect_product<double>(mixed);
  EXPECT_GT(info.staged_share, 0.3);
  EXPECT_LT(info.staged_share, 1);
  EXPECT_LT(info.bytes, far.bytes);
  EXPECT_LE(info.allocated_bytes, device_matrix_bytes(1500, std::ssize(mixed.indices), 8));
}

// A CPU reads x in place if a tile's columns span at most 2^15.
TEST(SparseLibrary, MultipliesBandsOnEitherSideOfTheWidestWindow) {
  for (const int span : {32'768, 32'769}) {
    TestMatrix band = scattered(900, 100'000, 100'000, [](int row) { return row % 4 * 5; });
    for (int& column : band.indices) column = 50'000 + column % span;
    for (std::size_t e = 0; e + 1 < band.indices.size(); e += 500) {
      band.indices[e] = 50'000;
      band.indices[e + 1] = 50'000 + span - 1;
    }
    const FormatInfo info = expect_product<float>(band, {}, {0, 50'000});
    if (!on_gpu) {
      EXPECT_EQ(info.staged_share == 1, span == 32'768);
    }
  }
}

// On a GPU, each of these gaps between a row's columns takes another way to x.
TEST(SparseLibrary, MultipliesLongSortedRows) {
  for (const int gap : {3, 12, 200}) {
    TestMatrix csr = {6001 * gap};
    for (int row = 0; row < 3; ++row) {
      for (int n = row; n < 6000; ++n) csr.indices.push_back(n * gap + row);
      csr.end_row();
      csr.end_row();
    }
    expect_product<double>(csr, {.format = Format::tiles}, {0});
    expect_product<float>(csr, {.format = Format::tiles});
  }
}

TEST(SparseLibrary, FindsBlocks) {
  const TestMatrix nodes = scattered(101, 101, 40, [](int row) { return row % 23; });
  for (const int size : {2, 3, 4, 5, 6}) {
    EXPECT_EQ(expect_product<double>(in_blocks(nodes, size)).block_size, size == 6 ? 3 : size);
    EXPECT_EQ(expect_product<float>(in_blocks(nodes, size, 20)).format, Format::blocks);
  }
  EXPECT_EQ(expect_product<double>(in_blocks(nodes, 3, 2)).format, Format::tiles);
  EXPECT_EQ(expect_product<double>(in_blocks(nodes, 3), {.format = Format::tiles}).block_size, 1);
}

TEST(SparseLibrary, FindsTheBlocksThatAPermutationMakesOfUnsortedRows) {
  // The unknowns are numbered field by field, and each row is shuffled.
  const TestMatrix blocks = in_blocks(scattered(100, 100, 40, few), 3);
  TestMatrix fields = {300};
  std::vector<int> order(300);
  for (int old_row = 0; old_row < 300; ++old_row) {
    const int row = old_row % 100 * 3 + old_row / 100;
    order[row] = old_row;
    for (int e = blocks.offsets[row]; e < blocks.offsets[row + 1]; ++e) {
      fields.indices.push_back(blocks.indices[e] % 3 * 100 + blocks.indices[e] / 3);
    }
    std::shuffle(fields.indices.begin() + fields.offsets.back(), fields.indices.end(),
                 std::mt19937(row));
    fields.end_row();
  }
  const FormatInfo info = expect_product<double>(fields, {Permutation(to_device<int>(order))});
  EXPECT_EQ(info.block_size, 3);
  EXPECT_EQ(info.padding, expect_product<double>(blocks).padding);
}

TEST(SparseLibrary, StoresAnyPatternInBlocksOnRequest) {
  const TestMatrix csr =
      scattered(60, 6000, 6000, [](int row) { return row == 31 ? 2500 : row % 7; });
  for (const int size : {2, 3, 4, 5}) {
    const FormatInfo info =
        expect_product<double>(csr, {.format = Format::blocks, .block_size = size});
    EXPECT_EQ(info.block_size, size);
    EXPECT_GT(info.padding, std::ssize(csr.indices));
  }
}

TEST(SparseLibrary, AnInfinityReachesOnlyTheRowsThatReferToIt) {
  const TestMatrix nodes = scattered(200, 200, 20, [](int row) { return row % 5; });
  expect_product<double>(nodes, {}, {0, 1, 2, 3, 199});
  expect_product<float>(scattered(3000, 90'001, 90'001, [](int row) { return row % 3; }), {}, {0});
  expect_product<double>(in_blocks(nodes, 3, 4), {.format = Format::blocks}, {0, 1, 2, 100, 599});
}

TEST(SparseLibrary, AnEntryOfMinusZeroIsAnEntry) {
  const DeviceMatrix<double> matrix(TestMatrix{1, {0, 1}, {0}}.pattern(),
                                    to_device<double>({-0.0}));
  const Vector<double> y("y", 1);
  matrix.multiply(to_device<double>({std::numeric_limits<double>::infinity()}), y);
  EXPECT_TRUE(std::isnan(to_host(y)[0]));
}

TEST(SparseLibrary, UpdatesValuesAndScales) {
  const TestMatrix csr = scattered(90, 90, 90, [](int row) { return row == 8 ? 9000 : few(row); });
  DeviceMatrix<double> matrix(csr.pattern(),
                              to_device<double>(random_numbers(csr.indices.size(), 1)));
  const Numbers values = random_numbers(csr.indices.size(), 2);
  const Numbers x = random_numbers(90, 3);
  const Numbers before = random_numbers(90, 4);
  matrix.update_values(to_device<double>(values));
  const auto y = to_device<double>(before);
  matrix.multiply(to_device<double>(x), y, 2, -3);

  Numbers expected = csr.times(values, x);
  for (int row = 0; row < 90; ++row) expected[row] = 2 * expected[row] - 3 * before[row];
  EXPECT_EQ(to_host(y), expected);
}

TEST(SparseLibrary, TakesTheUsualTypes) {
  const TestMatrix csr = scattered(50, 40, 9, few);
  const Numbers values = random_numbers(csr.indices.size(), 1);
  const Numbers x = random_numbers(40, 2);
  const auto expect_right = [&](const DeviceMatrix<double>& matrix) {
    const Vector<double> y("y", 50);
    matrix.multiply(to_device<double>(x), y);
    EXPECT_EQ(to_host(y), csr.times(values, x));
  };
  const auto offsets = to_device<std::size_t>(csr.offsets);
  const auto device_values = to_device<double>(values);
  const Vector<const std::int64_t> wide_indices = to_device<std::int64_t>(csr.indices);
  expect_right({{40, offsets, wide_indices}, device_values});
  const Kokkos::View<const double*, Kokkos::HostSpace> host_values(values.data(), values.size());
  const Kokkos::View<const int*, Kokkos::HostSpace> host_indices(csr.indices.data(), values.size());
  expect_right({{40, to_device<unsigned>(csr.offsets), host_indices}, host_values});
#if MEMSTRATA_HAS_KOKKOS_KERNELS
  using Crs = KokkosSparse::CrsMatrix<double, int, Kokkos::Device<ExecutionSpace, MemorySpace>,
                                      void, std::size_t>;
  const Crs crs("A", 50, 40, values.size(), device_values, offsets, to_device<int>(csr.indices));
  expect_right(DeviceMatrix<double>(crs));
#endif
}

// A path of 301 nodes, on which node i lies at place i * 100 mod 301.
constexpr int path_nodes = 301;
int place_on_path(int node) { return node * 100 % path_nodes; }

TestMatrix shuffled_path() {
  TestMatrix path = {path_nodes};
  for (int node = 0; node < path_nodes; ++node) {
    for (int other = 0; other < path_nodes; ++other) {
      if (std::abs(place_on_path(node) - place_on_path(other)) <= 1) path.indices.push_back(other);
    }
    path.end_row();
  }
  return path;
}

TEST(SparseLibrary, OrdersFollowAPathAndKeepItsNodesWhole) {
  const Kokkos::View<float**, Kokkos::LayoutRight, Kokkos::HostSpace> points("points", path_nodes,
                                                                             1);
  for (int node = 0; node < path_nodes; ++node)
    points(node, 0) = static_cast<float>(place_on_path(node));
  for (const int size : {1, 3}) {
    const TestMatrix csr = in_blocks(shuffled_path(), size);
    for (const Permutation& permutation :
         {rcm_permutation(csr.pattern()), hilbert_permutation(csr.pattern(), points)}) {
      const Numbers old_rows = to_host(permutation.old_of_new());
      const auto place_of = [&](int row) {
        return place_on_path(static_cast<int>(old_rows[row]) / size);
      };
      for (int row = size; row < csr.rows(); ++row) {
        ASSERT_EQ(std::abs(place_of(row) - place_of(row - size)), 1);
      }
      EXPECT_EQ(expect_product<double>(csr, {permutation}).block_size, size);
    }
  }
}

TEST(SparseLibrary, AppliesAnyPermutation) {
  const TestMatrix csr = in_blocks(scattered(200, 200, 30, [](int row) { return row % 9; }), 3);
  std::vector<int> order(600);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), std::mt19937(1));
  const Permutation permutation(to_device<std::int64_t>(order));
  EXPECT_EQ(expect_product<float>(csr, {permutation}).format, Format::tiles);

  const Numbers x = random_numbers(600, 1);
  const Vector<double> moved("moved", 600);
  permutation.to_new(to_device<double>(x), moved);
  const Numbers new_x = to_host(moved);
  for (int i = 0; i < 600; ++i) EXPECT_EQ(new_x[i], x[order[i]]);
}

void expect_refusal(const std::string& text, const std::function<void()>& action) {
  EXPECT_THAT(action, ThrowsMessage<UsageError>(HasSubstr(text)));
}

TEST(SparseLibrary, RefusesBadPatternsAndOptions) {
  const auto refuses = [](const char* text, const TestMatrix& csr,
                          const MatrixOptions& options = {}) {
    expect_refusal(text, [&] {
      DeviceMatrix<float>(csr.pattern(), Vector<float>("values", csr.indices.size()), options);
    });
  };
  refuses("column_indices[1] is 2, but the matrix has 2 columns", {2, {0, 1, 2}, {0, 2}});
  refuses("column_indices[0] is -1", {2, {0, 1, 2}, {-1, 5}});
  refuses("row_offsets[0] is 1", {2, {1, 2, 3}, {1, 2}});
  refuses("row_offsets[2] is 1", {2, {0, 2, 1, 2}, {0, 1}});
  refuses("row_offsets[2] is 1", {2, {0, 1, 1}, {0, 1}});
  refuses("row_offsets[1] is 9", {2, {0, 9, 2}, {0, 1}});
  refuses("no row offsets", {2, {}, {0}});
  refuses("-2 columns", {-2, {0}, {}});
  refuses("2147483647 columns", {std::numeric_limits<int>::max(), {0}, {}});

  refuses("at least 80% full", scattered(40'000, 40'000, 9000, few), {.format = Format::blocks});

  const TestMatrix seven = scattered(7, 7, 3, few);
  refuses("no block size", seven, {.format = Format::blocks});
  refuses("do not divide 7 rows", seven, {.format = Format::blocks, .block_size = 2});
  refuses("block_size is 7", seven, {.format = Format::blocks, .block_size = 7});
  refuses("needs Format::blocks", seven, {.block_size = 2});
  refuses("permutation of 2 unknowns", seven, {Permutation(to_device<int>({1, 0}))});
}

TEST(SparseLibrary, RefusesBadVectorsAndOrders) {
  const TestMatrix csr = {2, {0, 1, 2}, {1, 0}};
  const Vector<double> two("two", 2);
  const Vector<double> three("three", 3);
  DeviceMatrix<double> matrix(csr.pattern(), two);
  expect_refusal("values has 3 elements, but must have 2", [&] { matrix.update_values(three); });
  const Kokkos::View<double**, Kokkos::LayoutRight, MemorySpace> table("table", 2, 2);
  expect_refusal("contiguous",
                 [&] { matrix.update_values(Kokkos::subview(table, Kokkos::ALL, 0)); });
  expect_refusal("x has 3", [&] { matrix.multiply(three, two); });
  expect_refusal("y has 3", [&] { matrix.multiply(two, three); });
  expect_refusal("x and y overlap", [&] {
    matrix.multiply(Kokkos::subview(three, std::pair(0, 2)),
                    Kokkos::subview(three, std::pair(1, 3)));
  });

  expect_refusal("permutation[1] is 2", [] { Permutation(to_device<int>({0, 2})); });
  expect_refusal("is 1, which it holds more", [] { Permutation(to_device<int>({1, 0, 1})); });
  const Permutation swap(to_device<int>({1, 0}));
  expect_refusal("overlap", [&] { swap.to_new(two, two); });
  expect_refusal("destination vector has 3", [&] { swap.to_old(two, three); });

  using Points = Kokkos::View<double**, Kokkos::HostSpace>;
  expect_refusal("square", [] { rcm_permutation(scattered(3, 4, 2, few).pattern()); });
  expect_refusal("unknowns_per_node is 3", [&] { rcm_permutation(csr.pattern(), 3); });
  expect_refusal("4 axes", [&] { hilbert_permutation(csr.pattern(), Points("points", 2, 4)); });
  expect_refusal("3 nodes", [&] { hilbert_permutation(csr.pattern(), Points("points", 3, 2)); });
  const Points points("points", 2, 2);
  points(1, 1) = std::nan("");
  expect_refusal("node 1 is not finite", [&] { hilbert_permutation(csr.pattern(), points); });
}

}  // namespace memstrata::sparse::library_test
