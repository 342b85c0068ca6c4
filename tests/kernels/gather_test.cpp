#include <gtest/gtest.h>

#include <set>

#include "kernels/gather/create.hpp"
#include "kernels/gather/gpu_plan.hpp"
#include "kernels/gather/workload.hpp"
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
    return testing::passes(std::make_unique<GatherWorkload<Split<T>>>(
        shape, 1, [fault](const auto& arrays) { faulty_pass(arrays, fault); }));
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
  const Device device = testing::this_machine().device;
  std::vector<std::unique_ptr<Workload>> variants;
  variants.push_back(create_plain(shape, 1));
  variants.push_back(create_tuned(shape, device, 1));
  variants.push_back(create_paired(shape, device, 1));
#if MEMSTRATA_HAS_KOKKOS_KERNELS
  variants.push_back(create_spmv(shape, 1));
#endif
  for (const auto& workload : variants) {
    EXPECT_TRUE(testing::passes(workload));
    workload->reset();
    EXPECT_TRUE(workload->verify());
  }
}

TEST(Gather, IndicesFillTheWindowAndWrap) {
  const WindowRows rows({2, 100, 1000, 6}, 1);
  std::set<std::uint32_t> seen;
  for (Index k = 0; k < 1000; ++k) seen.insert(rows.index(1, k));
  EXPECT_EQ(seen, (std::set<std::uint32_t>{98, 99, 0, 1, 2, 3}));
}

TEST(GatherPlan, FollowsTheShape) {
  const Device gpu = testing::gpu_machine().device;
  const auto plan = [&gpu](Index K, Index D) {
    return plan_for_gpu({2, 100'000'000, K, D}, gpu, 40 * kib);
  };
  EXPECT_EQ(plan(1, 1).method, GpuPlan::Method::short_rows);
  EXPECT_EQ(plan(64, 256).method, GpuPlan::Method::staged);
  EXPECT_EQ(plan(64, 4096).method, GpuPlan::Method::long_rows);
  EXPECT_FALSE(plan(64, 4096).misses_cache);
  EXPECT_FALSE(plan(64, 1 << 23).misses_cache);
  EXPECT_TRUE(plan(16, 100'000'000).misses_cache);
}

TEST(GatherPlan, AStagedWindowFitsTheScratch) {
  for (const int S : {1, 2, 4}) {
    for (Index D = 1; D < 8000; D += 37) {
      const Shape shape{S, 130'000, 32, D};
      const GpuPlan plan = plan_for_gpu(shape, testing::gpu_machine().device, 40 * kib);
      if (plan.method != GpuPlan::Method::staged) continue;
      ASSERT_LE((plan.tile() + D) * 2 * shape.scalar_bytes(), 40 * kib);
      ASSERT_EQ(plan.team_size % 32, 0);
    }
  }
}

}  // namespace
}  // namespace memstrata::gather
