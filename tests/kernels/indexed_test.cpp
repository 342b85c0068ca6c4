#include <gtest/gtest.h>

#include "core/base/errors.hpp"
#include "kernels/common/indexed/work.hpp"
#include "kernels/scatter/assembly.hpp"
#include "tests/support/machines.hpp"
#include "tests/support/meshes.hpp"
#include "tests/support/planning.hpp"
#include "tests/support/scratch_folder.hpp"

// The plans of Gather and Scatter, which run no kernel.
namespace memstrata::indexed {
namespace {

using sparse::Layout;
using sparse::Matrix;

TEST(Slices, EachLayoutCountsItsOwnBytes) {
  const Matrix matrix({9, {0, 2, 4}, {1, 2, 2, 3}});
  const auto bytes = [&matrix](Layout layout, int height) {
    return row_sum_work(slice(matrix, {layout, height, 1, 16}), 5, 3, 8, 3).bytes / 5;
  };
  const double fields = 3 * (4 * 16 + 2 * 8);
  EXPECT_EQ(bytes(Layout::csr, 1), fields + 4 * 4);
  EXPECT_EQ(bytes(Layout::sell, 8), fields + 16 * 4);
  EXPECT_EQ(bytes(Layout::tiles, 8), fields + 3 * (16 * 2 + 3 * (4 + 16)));
}

TEST(Slices, ThePaddingIsCounted) {
  const Matrix matrix({9, {0, 1, 4, 6}, {7, 1, 2, 3, 4, 5}});
  EXPECT_EQ(layout_counters(slice(matrix, {Layout::sell, 2, 2})).at("padding_fraction"), 0.5);
}

TEST(MatrixCounters, DescribeTheRowsAndTheDistances) {
  const Matrix matrix({8, {0, 1, 1, 4, 4}, {1, 0, 0, 7}});
  const Counters counters = matrix_counters(matrix, {});
  EXPECT_EQ(counters.at("empty_rows"), 2);
  EXPECT_EQ(counters.at("row_length_max"), 3);
  EXPECT_EQ(counters.at("index_distance_mean"), (1 + 4 + 4 + 3) / 4.0);
  EXPECT_EQ(counters.at("index_distance_max"), 4);
}

TEST(Slices, PaddingThatDoesNotFitSkipsTheCase) {
  const Matrix matrix = testing::with_rows({256});
  const Machine machine = testing::gpu_machine(gib);
  EXPECT_NO_THROW(require_room(slice(matrix, {}), 100'000, 0, machine));
  EXPECT_THROW(require_room(slice(matrix, {Layout::sell, 32, 4}), 100'000, 0, machine),
               Unavailable);
}

TEST(Scatter, ASumThatAFloatCannotHoldIsSkipped) {
  const Matrix star = testing::with_rows(sparse::IndexVector(16'385, 1), 1);
  scatter::Assembly assembly{.matrix = &star, .shape = {.S = 1}, .totals = star.totals};
  EXPECT_THROW(prepare(assembly, star, scatter::Method::atomic, testing::cpu_machine()),
               Unavailable);
  assembly.shape.S = 2;
  EXPECT_NO_THROW(prepare(assembly, star, scatter::Method::atomic, testing::cpu_machine()));
}

TEST(Scatter, OnlyTunedOnACpuSlicesAWindowOfShortRows) {
  const auto has_layout = [](const std::string& variant, const Machine& machine,
                             const std::string& layout) {
    const auto cases = testing::plan({"Scatter", "N=1e5", "K=2", "variant=" + variant}, machine);
    return std::get<std::string>(testing::value_of(cases.at(0), "layout")) == layout;
  };
  EXPECT_TRUE(has_layout("tuned", testing::cpu_machine(), "sell"));
  EXPECT_TRUE(has_layout("transposed", testing::cpu_machine(), "csr"));
  EXPECT_TRUE(has_layout("tuned", testing::gpu_machine(), "csr"));
}

TEST(Scatter, TunedOnAGpuTakesCsrForAWindowTooWideForATile) {
  const auto layout_of = [](const std::string& width, const std::string& components) {
    const auto cases =
        testing::plan({"Scatter", "N=1e6", "K=8", width, components}, testing::gpu_machine());
    return std::get<std::string>(testing::value_of(cases.at(0), "layout"));
  };
  EXPECT_EQ(layout_of("D=2000", "components=1"), "tiles");
  EXPECT_EQ(layout_of("D=20000", "components=1"), "csr");
  EXPECT_EQ(layout_of("D=20000", "components=3"), "sell");
}

TEST(MatrixCases, DefaultCopiesExceedTheCachesWithinTheBudget) {
  const testing::ScratchFolder folder;
  folder.write("one.mtx", "%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 1\n");
  const std::vector<std::string> line = {"Gather", "variant=plain,spmv",
                                         "matrix=" + (folder.path() / "one.mtx").string()};
  for (const Case& planned : testing::plan(line, testing::gpu_machine())) {
    EXPECT_EQ(testing::number_of(planned, "copies"), 8 * 50 * mib / (4 + 4 + 3 * 8));
  }
  for (const Case& planned : testing::plan(line, testing::gpu_machine(64 * mib)))
    EXPECT_FALSE(planned.obstacle);
}

}  // namespace

}  // namespace memstrata::indexed
