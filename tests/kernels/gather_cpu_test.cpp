#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

#include "kernels/gather/workloads.hpp"
#include "tests/kernels/harness.hpp"
#include "tests/support/machines.hpp"

namespace memstrata::gather {
namespace {

// Small caches make the kernel prefetch and store past the caches, and large ones make it stage.
TEST(GatherOnCpu, IsRightOnRandomShapesThreadsAndCaches) {
  if (has_gpu_backend) GTEST_SKIP() << "a GPU build has no Gather for CPUs";
  std::mt19937 random(1);
  const auto pick = [&random](const std::vector<int>& values) {
    return values[random() % values.size()];
  };
  for (int trial = 0; trial < 300; ++trial) {
    indexed::Shape shape{.S = pick({1, 2, 4}),
                         .N = pick({1, 15, 16, 129, 1000, 2111}),
                         .K = pick({1, 2, 5, 16}),
                         .U = pick({1, 1, 3}),
                         .F = pick({1, 1, 2, 5})};
    // With 64 entities summed together, the windows of 64 and 448 fill a ring to its last slot.
    shape.D = std::min<std::int64_t>(pick({1, 2, 33, 64, 65, 448, 450, 2111}), shape.N);
    Machine machine = testing::cpu_machine();
    machine.threads = pick({1, 2, 7});
    if (trial % 3 == 0) machine.device.caches = {{1, 64}, {2, pick({64, 4096})}};
    ASSERT_TRUE(testing::passes(trial % 4 == 0 ? create_paired(shape, machine, 1)
                                               : create_tuned(shape, machine, 1)))
        << "S=" << shape.S << " N=" << shape.N << " K=" << shape.K << " D=" << shape.D
        << " in trial " << trial;
  }
}

}  // namespace
}  // namespace memstrata::gather
