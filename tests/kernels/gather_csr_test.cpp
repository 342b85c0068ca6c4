#include <gtest/gtest.h>

#include <algorithm>
#include <utility>

#include "core/machine/gpu_facts.hpp"
#include "kernels/gather/csr/arrays.hpp"
#include "kernels/gather/workloads.hpp"
#include "tests/kernels/harness.hpp"
#include "tests/support/machines.hpp"
#include "tests/support/meshes.hpp"

namespace memstrata::gather {
namespace {

using sparse::Matrix;
using testing::uneven;
using testing::with_rows;

enum class RowFault {
  none,
  idle,
  one_wrong_index,
  a_row_short,
  columns_of_the_first_copy,
  empty_row_skipped
};

void faulty_pass(const MatrixArrays<Split<double>>& arrays, RowFault fault) {
  if (fault == RowFault::idle) return;
  const CompressedRows rows = arrays.rows;
  const Split<double> source = arrays.source;
  const Array<double> output = arrays.output;
  Kokkos::parallel_for(
      "faulty", Range(0, static_cast<Index>(output.size())), KOKKOS_LAMBDA(Index i) {
        if (fault == RowFault::empty_row_skipped && i == 0) return;
        const Index end =
            rows.row_offsets(i + 1) - (fault == RowFault::a_row_short && i == 11 ? 1 : 0);
        double sum = 0;
        for (Index entry = rows.row_offsets(i); entry < end; ++entry) {
          Index j = rows.column_indices(entry);
          if (fault == RowFault::one_wrong_index && entry == 10'000) ++j;
          if (fault == RowFault::columns_of_the_first_copy) j %= 777;
          sum += source.a(j) * (1 + source.b(j));
        }
        output(i) = sum;
      });
}

TEST(GatherMatrix, TheCheckCatchesEveryFault) {
  const Matrix matrix = uneven();
  for (const RowFault fault :
       {RowFault::none, RowFault::idle, RowFault::one_wrong_index, RowFault::a_row_short,
        RowFault::columns_of_the_first_copy, RowFault::empty_row_skipped}) {
    const bool passed = testing::passes(matrix_workload<Split<double>>(
        RepeatedMatrix{&matrix, 2}, 1,
        [fault](const auto& arrays) { faulty_pass(arrays, fault); }));
    EXPECT_EQ(passed, fault == RowFault::none) << static_cast<int>(fault);
  }
}

TEST(GatherMatrix, EveryVariantPassesAndIsPoisonedAgain) {
  const Matrix matrix = uneven();
  const Machine machine = testing::this_machine();
  for (const int S : {1, 2, 4}) {
    for (const int chains : {1, 3}) {
      const RepeatedMatrix repeated{&matrix, 3, {.S = S, .U = chains, .F = 2 * chains - 1}};
      std::vector<std::unique_ptr<Workload>> variants;
      variants.push_back(create_plain(repeated, 1));
      for (const bool paired : {false, true}) {
        variants.push_back(create_tuned(repeated, block_limits(matrix, machine.device),
                                        {row_plans(repeated, machine).front()}, machine.device,
                                        paired, 1));
      }
#if MEMSTRATA_HAS_KOKKOS_KERNELS
      variants.push_back(create_spmv(repeated, 1));
#endif
      for (std::size_t v = 0; v < variants.size(); ++v) {
        EXPECT_TRUE(testing::passes(variants[v])) << "S=" << S << " U=" << chains << " #" << v;
        variants[v]->reset();
        EXPECT_TRUE(variants[v]->verify());
      }
    }
  }
}

TEST(GatherMatrix, EveryGpuPlanIsRight) {
  if (!on_gpu) GTEST_SKIP() << "a CPU runs these as emulated_gpu_test";
  const Matrix matrix = uneven();
  const Device device = testing::this_machine().device;
  const int warp = device.warp_width;
  // The staged columns are a few, most, and all of the three copies' 2331.
  const RowPlan plans[] = {{1, 128, 384},        {4, 256, 64},         {warp, 128, 6},
                           {1, 128, 256, 100},   {8, 128, 1000, 1200}, {2, 64, 2000, 2331},
                           {1, 64, 128, 0, true}};
  int turn = 0;
  for (const int S : {1, 2, 4}) {
    for (const int chains : {1, 3}) {
      const RepeatedMatrix repeated{&matrix, 3, {.S = S, .U = chains, .F = chains}};
      for (const RowPlan& plan : plans) {
        if (plan.slots * 8 * S > large_team_scratch(testing::this_machine())) continue;
        const BlockLimits limits{std::max(1024U, 64U * plan.lanes), 64U * plan.lanes, plan.lanes,
                                 warp};
        EXPECT_TRUE(
            testing::passes(create_tuned(repeated, limits, {plan}, device, ++turn % 5 < 2, 1)))
            << "S=" << S << " U=" << chains << " lanes " << plan.lanes << " slots " << plan.slots;
      }
    }
  }
}

// Returns a matrix whose rows have `length` entries, evenly spread over a band.
Matrix banded(std::uint32_t band, std::uint32_t length) {
  sparse::Sparsity pattern;
  const std::uint32_t rows = 5 * band;
  pattern.columns = rows;
  pattern.row_offsets = {0};
  for (std::uint32_t row = 0; row < rows; ++row) {
    const std::uint32_t first = std::clamp(row, band / 2, rows - band / 2) - band / 2;
    for (std::uint32_t k = 0; k < length; ++k)
      pattern.column_indices.push_back(first + k * (band / length));
    pattern.row_offsets.push_back((row + 1) * length);
  }
  return Matrix(std::move(pattern));
}

TEST(GatherMatrix, ABandIsStagedWhereScratchHoldsIt) {
  const auto staged_columns = [](const Matrix& matrix, const Machine& machine) {
    std::int64_t most = 0;
    for (const RowPlan& plan : row_plans({&matrix, 1000}, machine)) {
      EXPECT_LE(16 * plan.slots, large_team_scratch(machine));
      most = std::max(most, plan.slots);
    }
    return most;
  };
  EXPECT_GT(staged_columns(banded(4000, 16), testing::gpu_machine()), 4000);
  EXPECT_EQ(staged_columns(banded(4000, 16), testing::mi300x_machine()), 0);
  EXPECT_EQ(staged_columns(banded(4000, 16), testing::cpu_machine()), 0);
  EXPECT_EQ(staged_columns(banded(40'000, 4), testing::gpu_machine()), 0);
}

TEST(GatherMatrix, TheReachOfAWindowIgnoresThatItWrapsAround) {
  const indexed::WindowRows window({.N = 3000, .K = 5, .D = 1000}, 1);
  sparse::IndexVector offsets = {0};
  sparse::IndexVector indices;
  for (int i = 0; i < 3000; ++i) {
    for (int k = 0; k < 5; ++k) indices.push_back(window.index(i, k));
    offsets.push_back(5 * (i + 1));
  }
  const indexed::RowProfile profile = indexed::profile_of(offsets, indices, 3000, 1, 8);
  EXPECT_EQ(profile.median_row, 5);
  EXPECT_NEAR(profile.reach, 505, 15);
}

TEST(GatherMatrix, BlocksStayWithinTheirLimitsAndTheFootprint) {
  for (const Matrix& matrix :
       {uneven(), with_rows({65, 0, 0}), with_rows({1025, 1, 1}), with_rows({0, 0, 1})}) {
    const RepeatedMatrix repeated{&matrix, 1000};
    for (const Machine& machine :
         {testing::cpu_machine(), testing::gpu_machine(), testing::mi300x_machine()}) {
      const BlockLimits limits = block_limits(matrix, machine.device);
      const indexed::Partition parts = partition(matrix.row_offsets, repeated.copies, limits);
      for (const Block& block : parts.blocks) ASSERT_LE(block.entries, limits.entries);
      EXPECT_LE(sizeof(Block) * (parts.blocks.size() + parts.split_rows.size() + parts.pieces),
                indexed::partition_bytes(repeated.totals()));
    }
  }
}

TEST(GatherMatrix, LanesFollowTheTypicalRow) {
  const Device gpu = testing::gpu_machine().device;
  EXPECT_EQ(block_limits(with_rows({5, 9000, 7}), gpu).lanes, 1);
  EXPECT_EQ(block_limits(with_rows({0, 40, 45}), gpu).lanes, 4);
  EXPECT_EQ(block_limits(with_rows({9000}), gpu).lanes, 32);
  EXPECT_EQ(block_limits(with_rows({9000}), testing::mi300x_machine().device).lanes, 64);
}

}  // namespace
}  // namespace memstrata::gather
