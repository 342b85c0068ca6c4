#include <gtest/gtest.h>

#include "kernels/bandwidth/workload.hpp"
#include "tests/kernels/harness.hpp"

namespace memstrata::bandwidth {
namespace {

Plan plan_for(const char* op) {
  return make_plan({{"level", "any"}, {"size", 2'049'024}, {"op", op}}, testing::this_machine(), 1);
}

// Whether the check accepts the real kernel when it is given a changed plan.
bool passes_with(const Plan& plan, const std::function<void(Plan&)>& change) {
  Plan changed = plan;
  change(changed);
  return testing::passes(make_workload(plan, false, [changed](const Plan&, const Buffers& buffers) {
    choose_kernel(changed)(changed, buffers);
  }));
}

TEST(Bandwidth, AnIdleKernelOrAWrongWrapFails) {
  for (const char* op : {"read", "write", "copy"}) {
    const Plan plan = plan_for(op);
    EXPECT_TRUE(passes_with(plan, [](Plan&) {})) << op;
    EXPECT_FALSE(passes_with(plan, [](Plan& wrong) { --wrong.positions; })) << op;
    EXPECT_FALSE(testing::passes(make_workload(plan, false, [](const Plan&, const Buffers&) {})))
        << op;
  }
}

TEST(Bandwidth, AReadThatLeavesOutLoadsFails) {
  EXPECT_FALSE(passes_with(plan_for("read"), [](Plan& wrong) { --wrong.laps; }));
  EXPECT_FALSE(passes_with(plan_for("read"), [](Plan& wrong) { --wrong.loads; }));
}

TEST(Bandwidth, TheTwinIssuesHalfOfTheLoads) {
  const auto workload = create_workload(plan_for("read"), true);
  const auto twin = workload->twin();
  EXPECT_TRUE(testing::passes(twin));
  EXPECT_NEAR(twin->work().bytes / workload->work().bytes, 0.5, 0.001);
}

TEST(Bandwidth, EveryWayToWalkASetPasses) {
  const Machine machine = testing::this_machine();
  for (const char* level : {"shared", "l1", "l2", "any"}) {
    for (const char* op : {"read", "write", "copy"}) {
      for (const Index size : {3 * 1024, 26 * 1024}) {
        const Point point{{"level", level}, {"size", size}, {"op", op}};
        if (on_gpu ? point.is("level", "l1") && !point.is("op", "read")
                   : !point.is("level", "any")) {
          continue;
        }
        Plan plan = make_plan(point, machine, 1);
        plan.laps = std::min<Index>(plan.laps, 5);
        if (!on_gpu && plan.positions < plan.teams) continue;
        EXPECT_TRUE(testing::passes(create_workload(plan, false))) << level << op << size;
      }
    }
  }
}

}  // namespace
}  // namespace memstrata::bandwidth
