#include <gtest/gtest.h>

#include "tests/kernels/harness.hpp"

#include "core/kokkos/check.hpp"
#include "kernels/random_access/workload.hpp"

namespace memstrata::random_access {
namespace {

// Whether the check accepts three passes of the real kernel, after `change`.
bool passes_with(Op kind, Index words, const std::function<void(Op&, Walk&)>& change,
                 bool own_tables = false, int phases = 1) {
  const auto workload = make_workload({kind, words, 37, 5, false, 1, own_tables, false, phases},
                                      [&](Op own, Walk walk) {
                                        change(own, walk);
                                        pass(own, walk);
                                      });
  workload->run();
  workload->reset();
  for (int n = 0; n < 3; ++n) workload->run();
  fence();
  return !workload->verify();
}

TEST(Random, AnIdleKernelAWrongIndexOrAStepLessFails) {
  for (const Op kind : {Op::load, Op::update, Op::atomic, Op::atomic_double}) {
    // In the first table threads meet all the time.
    for (const Index words : {128, 1 << 16}) {
      EXPECT_TRUE(passes_with(kind, words, [](Op&, Walk&) {}));
      EXPECT_FALSE(passes_with(kind, words, [](Op&, Walk& walk) { walk.walkers = 0; }));
      EXPECT_FALSE(passes_with(kind, words, [](Op&, Walk& walk) { ++walk.shift; }));
      EXPECT_FALSE(passes_with(kind, words, [](Op&, Walk& walk) { --walk.steps; }));
    }
  }
}

TEST(Random, AThreadThatLeavesItsOwnTableFails) {
  for (const Op kind : {Op::load, Op::update, Op::atomic, Op::atomic_double}) {
    EXPECT_TRUE(passes_with(
        kind, 128, [](Op&, Walk&) {}, true));
    EXPECT_FALSE(passes_with(
        kind, 128, [](Op&, Walk& walk) { walk.stride = 0; }, true));
  }
}

TEST(Random, PhasesMakeEveryAccessOfThePassOnce) {
  for (const Op kind : {Op::load, Op::update, Op::atomic, Op::atomic_double}) {
    const auto passes_in = [kind](int phases, const std::function<void(Walk&)>& change) {
      return passes_with(
          kind, 128, [&change](Op&, Walk& walk) { change(walk); }, false, phases);
    };
    for (const int phases : {2, 7, 130}) EXPECT_TRUE(passes_in(phases, [](Walk&) {}));
    EXPECT_TRUE(passes_with(
        kind, 128, [](Op&, Walk&) {}, true, 3));
    EXPECT_FALSE(passes_in(2, [](Walk& walk) { walk.walkers = 0; }));
    EXPECT_FALSE(passes_in(2, [](Walk& walk) { ++walk.shift; }));
    EXPECT_FALSE(passes_in(2, [](Walk& walk) { walk.first_word = 0; }));
    EXPECT_FALSE(passes_in(2, [](Walk& walk) { --walk.phase_words; }));
    EXPECT_FALSE(passes_in(2, [](Walk& walk) { ++walk.phase_words; }));
  }
}

TEST(Random, PhasesOfManyBatchesAndOfAMeasuredSizeVerify) {
  for (const std::optional<int> phases : {std::optional(2), std::optional<int>()}) {
    EXPECT_TRUE(testing::passes(
        create_workload({Op::update, 1 << 12, 3, 1000, false, 1, false, false, phases, 4096})));
  }
}

TEST(Random, TheReachIsWhereALevelRateFalls) {
  // These rates are an H200's.
  hierarchy::Curve rates = {{16 * gib, 38.4}, {32 * gib, 38.3}, {64 * gib, 38.3}};
  EXPECT_FALSE(find_reach(rates));
  rates[128 * gib] = 6.4;
  const Reach reach = find_reach(rates).value_or(Reach());
  EXPECT_EQ(reach.bytes, 64 * gib);
  EXPECT_NEAR(reach.speedup, 6, 0.1);
  rates[256 * gib] = 4.5;
  rates[512 * gib] = 4.1;
  EXPECT_EQ(find_reach(rates).value_or(Reach()).bytes, 64 * gib);
  EXPECT_FALSE(find_reach({{gib, 8}, {2 * gib, 6}, {4 * gib, 4}, {8 * gib, 3}}));
}

TEST(Random, AnUpdateThatDoesNotStoreFails) {
  EXPECT_FALSE(passes_with(Op::update, 128, [](Op& kind, Walk&) { kind = Op::load; }));
}

}  // namespace
}  // namespace memstrata::random_access
