#include <gtest/gtest.h>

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
      std::vector<BlockLimits> all_limits = {block_limits(matrix, machine.device)};
      if (on_gpu) {
        all_limits.insert(all_limits.end(),
                          {{1024, 64, 1, 32}, {1024, 256, 4, 32}, {2048, 2048, 32, 32}});
      }
      for (const BlockLimits& limits : all_limits) {
        variants.push_back(
            create_tuned(repeated, limits, {0}, machine.device, /*paired=*/false, 1));
        variants.push_back(create_tuned(repeated, limits, {0}, machine.device, /*paired=*/true, 1));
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

TEST(GatherMatrix, PacksOfIndicesServeRowsOfAnyStartAndLength) {
  if (!on_gpu) GTEST_SKIP() << "only a GPU loads a row's indices in packs";
  const Matrix matrix = uneven();
  const Device device = testing::this_machine().device;
  const BlockLimits limits = block_limits(matrix, device);
  for (const int S : {1, 2}) {
    const RepeatedMatrix repeated{&matrix, 3, {.S = S}};
    for (const int team : {32, testing::this_machine().max_team_size}) {
      EXPECT_TRUE(
          testing::passes(create_tuned(repeated, limits, {team}, device, /*paired=*/false, 1)))
          << team;
      EXPECT_TRUE(
          testing::passes(create_tuned(repeated, limits, {team}, device, /*paired=*/true, 1)))
          << team;
    }
  }
}

TEST(GatherMatrix, OnlyAGpusShortRowsArePacked) {
  const auto tried = [](const Matrix& matrix, const Machine& machine, int chains = 1) {
    return packed_teams_for({&matrix, 1, {.U = chains}}, block_limits(matrix, machine.device), 512);
  };
  const Matrix mesh = with_rows({15, 16, 17});
  EXPECT_EQ(tried(mesh, testing::gpu_machine()).back(), 512);
  EXPECT_EQ(tried(mesh, testing::cpu_machine()).size(), 1);
  EXPECT_EQ(tried(mesh, testing::gpu_machine(), 2).size(), 1);
  EXPECT_EQ(tried(with_rows({5, 9000, 7}), testing::gpu_machine()).size(), 1);
}

TEST(GatherMatrix, BlocksStayWithinTheirLimitsAndTheFootprint) {
  for (const Matrix& matrix :
       {uneven(), with_rows({65, 0, 0}), with_rows({1025, 1, 1}), with_rows({0, 0, 1})}) {
    const RepeatedMatrix repeated{&matrix, 1000};
    for (const Machine& machine :
         {testing::cpu_machine(), testing::gpu_machine(), testing::mi300x_machine()}) {
      const BlockLimits limits = block_limits(matrix, machine.device);
      const Partition parts = partition(repeated, limits);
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
