#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

#include "core/machine/gpu_facts.hpp"
#include "kernels/gather/window/gpu_kernels.hpp"
#include "kernels/gather/window/gpu_plan.hpp"
#include "kernels/gather/workloads.hpp"
#include "tests/kernels/harness.hpp"
#include "tests/support/machines.hpp"

namespace memstrata::gather {
namespace {

enum class Fault { none, idle, one_wrong_index, b_of_a_neighbour, a_step_short, a_chain_short };

template <class T>
void faulty_pass(const Arrays<Split<T>>& arrays, Fault fault) {
  if (fault == Fault::idle) return;
  const Shape shape = arrays.shape;
  Kokkos::parallel_for(
      "faulty", Range(0, shape.N), KOKKOS_LAMBDA(Index i) {
        T sum(0);
        for (Index k = 0; k < shape.K; ++k) {
          Index j = arrays.table(i, k);
          if (fault == Fault::one_wrong_index && i == 7 && k == 3) j = (j + 1) % shape.N;
          T start = arrays.source.a(j);
          const T b = arrays.source.b(fault == Fault::b_of_a_neighbour ? (j + 1) % shape.N : j);
          for (int u = fault == Fault::a_chain_short ? 1 : 0; u < shape.U; ++u) {
            T x = start;
            for (int f = fault == Fault::a_step_short ? 1 : 0; f < shape.F; ++f) x += b * x;
            sum += x;
            start *= static_cast<RealOf<T>>(chain_ratio);
          }
        }
        arrays.output(i) = sum;
      });
}

bool passes_with(Fault fault, const Shape& shape) {
  return with_scalar(shape.S, [&]<class T>(T /*scalar*/) {
    return testing::passes(
        window_workload<Split<T>>(make_arrays<Split<T>>(shape, 1), 1,
                                  [fault](const auto& arrays) { faulty_pass(arrays, fault); }));
  });
}

TEST(Gather, TheCheckCatchesEveryFault) {
  for (const int S : {1, 2, 4}) {
    for (const int F : {1, 300}) {
      const Shape shape{S, 500, 64, 100, 1, 3, F};
      EXPECT_TRUE(passes_with(Fault::none, shape));
      for (const Fault fault : {Fault::idle, Fault::one_wrong_index, Fault::b_of_a_neighbour,
                                Fault::a_step_short, Fault::a_chain_short}) {
        EXPECT_FALSE(passes_with(fault, shape))
            << "S=" << S << " F=" << F << " fault " << static_cast<int>(fault);
      }
    }
  }
}

TEST(Gather, ResetPoisonsTheOutputOfEveryVariant) {
  const Shape shape{2, 100, 4, 10};
  const Machine machine = testing::this_machine();
  std::vector<std::unique_ptr<Workload>> variants;
  variants.push_back(create_plain(shape, 1));
  variants.push_back(create_tuned(shape, machine, 1));
  variants.push_back(create_paired(shape, machine, 1));
#if MEMSTRATA_HAS_KOKKOS_KERNELS
  variants.push_back(create_spmv(shape, 1));
#endif
  for (const auto& workload : variants) {
    EXPECT_TRUE(testing::passes(workload));
    workload->reset();
    EXPECT_TRUE(workload->verify());
  }
}

TEST(Gather, ShortRowsOfEveryLengthAreAddedWhole) {
  const Machine machine = testing::this_machine();
  for (const int S : {1, 2, 4}) {
    for (Index K = 1; K <= 9; ++K) {
      const Shape shape{S, 100, K, 50};
      EXPECT_TRUE(testing::passes(create_tuned(shape, machine, 1))) << "S=" << S << " K=" << K;
      EXPECT_TRUE(testing::passes(create_paired(shape, machine, 1))) << "S=" << S << " K=" << K;
    }
  }
}

// A CPU stages these windows, whose ends wrap around at no multiple of the stage's size.
TEST(Gather, WindowsThatWrapAreStagedWhole) {
  const Machine machine = testing::this_machine();
  for (const int S : {1, 2}) {
    for (const Index D : {2, 303, 700, 701}) {
      const Shape shape{S, 701, 19, D, 1, static_cast<int>(1 + D % 5)};
      EXPECT_TRUE(testing::passes(create_tuned(shape, machine, 1))) << "S=" << S << " D=" << D;
    }
  }
}

TEST(Gather, IndicesFillTheWindowAndWrap) {
  const indexed::WindowRows rows({2, 100, 1000, 6}, 1);
  std::set<std::uint32_t> seen;
  for (Index k = 0; k < 1000; ++k) seen.insert(rows.index(1, k));
  EXPECT_EQ(seen, (std::set<std::uint32_t>{98, 99, 0, 1, 2, 3}));
}

// A trial may pick any of them, so each is checked.
template <class Source>
void check_every_plan(const Shape& shape, std::set<int>& seen) {
  using T = typename Source::Scalar;
  if constexpr (on_gpu) {
    const Arrays<Source> arrays = make_arrays<Source>(shape, 1);
    const Interleaved<T> pairs(shape.N);
    // With two multiprocessors, a ring goes round several times even in a small case.
    Machine machine = testing::this_machine();
    machine.device.units = 2;
    for (const GpuPlan& plan : plans_for_gpu(shape, machine, !std::is_same_v<Source, Split<T>>)) {
      const auto pass = [&](const Arrays<Source>& same) { gpu_pass(same, plan, pairs); };
      EXPECT_TRUE(testing::passes(window_workload<Source>(arrays, 1, pass, {}, pairs.pairs)))
          << "S=" << shape.S << " N=" << shape.N << " K=" << shape.K << " D=" << shape.D
          << " method " << plan.method_mask();
      seen.insert(plan.method_mask());
    }
  }
}

void check_every_plan(const Shape& shape, bool paired, std::set<int>& seen) {
  with_scalar(shape.S, [&]<class T>(T /*scalar*/) {
    paired ? check_every_plan<Interleaved<T>>(shape, seen)
           : check_every_plan<Split<T>>(shape, seen);
  });
}

TEST(Gather, EveryGpuPlanIsRightOnRandomShapes) {
  if (!on_gpu) GTEST_SKIP() << "a CPU runs these as emulated_gpu_test";
  std::mt19937 random(1);
  const auto pick = [&random](const std::vector<int>& values) {
    return values[random() % values.size()];
  };
  std::set<int> seen;
  for (int trial = 0; trial < 60; ++trial) {
    Shape shape{.S = pick({1, 2, 4}),
                .N = pick({1, 31, 255, 512, 513, 1000, 2111, 5001}),
                .K = pick({1, 2, 3, 7, 8, 16, 23, 33})};
    shape.D = std::min<Index>(pick({1, 2, 33, 100, 256, 257, 500, 2000, 5001}), shape.N);
    shape.U = pick({1, 1, 2});
    shape.F = pick({1, 1, 1, 2, 3, 8});
    check_every_plan(shape, trial % 2 == 1, seen);
  }
  EXPECT_THAT(seen, ::testing::IsSupersetOf({2, 4, 8, 16}));
}

TEST(Gather, EveryGpuPlanIsRightAroundTheLimitOfScratch) {
  if (!on_gpu) GTEST_SKIP() << "a CPU runs these as emulated_gpu_test";
  std::set<int> seen;
  for (const int S : {1, 2, 4}) {
    const Index slots = large_team_scratch(testing::this_machine()) / (Index{8} * S);
    // The first window and a team of 512 fill the scratch to its last pair.
    for (const Index D : {slots - 511, slots + 1}) {
      check_every_plan({.S = S, .N = D + 3000, .K = 9, .D = D}, /*paired=*/false, seen);
    }
  }
  EXPECT_THAT(seen, ::testing::IsSupersetOf({8, 32, 64}));
}

std::vector<GpuPlan> plans_for(Index N, Index K, Index D, bool paired = false) {
  return plans_for_gpu({2, N, K, D}, testing::gpu_machine(), paired);
}

std::set<int> methods_for(Index K, Index D, bool paired = false) {
  std::set<int> methods;
  for (const GpuPlan& plan : plans_for(100'000'000, K, D, paired))
    methods.insert(plan.method_mask());
  return methods;
}

TEST(GatherPlan, FollowsTheShape) {
  EXPECT_EQ(methods_for(1, 1), (std::set{2, 4}));
  EXPECT_EQ(methods_for(64, 256), (std::set{8, 16}));
  EXPECT_EQ(methods_for(64, 12'000), (std::set{8}));
  EXPECT_EQ(methods_for(64, 30'000), (std::set{4, 8, 32, 64}));
  EXPECT_EQ(methods_for(64, 30'000, /*paired=*/true), (std::set{4, 8}));
  EXPECT_EQ(methods_for(64, 1 << 23), (std::set{4, 32}));
  EXPECT_EQ(methods_for(16, 100'000'000), (std::set{4}));
  EXPECT_FALSE(plans_for(100'000'000, 64, 1 << 23).front().misses_cache);
  EXPECT_TRUE(plans_for(100'000'000, 16, 100'000'000).front().misses_cache);
}

TEST(GatherPlan, CacheGatherHasACopyForEveryLaneOfAnAccess) {
  EXPECT_EQ(plans_for(10'000'000, 64, 256).front().copies, 8);
}

TEST(GatherPlan, LanesShareTheIndicesOfFewEntities) {
  EXPECT_EQ(plans_for(4000, 64, 300).back().lanes, 16);
  EXPECT_EQ(plans_for(4'000'000, 64, 300'000).back().lanes, 1);
}

TEST(GatherPlan, AnInterleavedCopyIsMadeOnlyWhereItFits) {
  EXPECT_TRUE(plans_for(100'000'000, 64, 1 << 20).back().interleaves);
  EXPECT_FALSE(plans_for(150'000'000, 64, 1 << 20).back().interleaves);
}

TEST(GatherPlan, TeamsAreWholeWarpsWithinTheMachinesLimits) {
  Machine small_teams = testing::gpu_machine();
  small_teams.max_team_size = 512;
  for (const Machine& machine : {testing::gpu_machine(), testing::mi300x_machine(), small_teams}) {
    for (const int S : {1, 2, 4}) {
      for (Index D = 1; D < 200'000; D += 1 + D / 20) {
        for (const Index N : {D, D + 130'000}) {
          const Shape shape{S, N, 32, D};
          const std::vector<GpuPlan> plans = plans_for_gpu(shape, machine, false);
          ASSERT_FALSE(plans.empty());
          for (const GpuPlan& plan : plans) {
            ASSERT_LE(plan.scratch_bytes(shape), large_team_scratch(machine));
            ASSERT_EQ(plan.team_size % machine.device.warp_width, 0);
            ASSERT_LE(plan.team_size, machine.max_team_size);
          }
        }
      }
    }
  }
}

}  // namespace
}  // namespace memstrata::gather
