#include <gmock/gmock.h>

#include "core/base/sizes.hpp"
#include "kernels/soak/family.hpp"
#include "kernels/soak/kernels.hpp"
#include "tests/kernels/harness.hpp"

namespace memstrata::soak {
namespace {

// Seven launches pass over the three slices twice, and start a third time.
std::int64_t memory_errors(const std::function<void(Slice, int launch)>& kernel) {
  int launches = 0;
  const KernelLoad load =
      make_memory_load({.bytes = 96 * kib + 8, .launch_bytes = 40 * kib, .threads = 3, .seed = 1},
                       [&](const Slice& slice) { kernel(slice, launches++); });
  while (launches < 7) load.launch();
  return load.take_errors();
}

void flip_bit(Word* word, int bit) {
  Kokkos::parallel_for(
      "flip", Range(0, 1), KOKKOS_LAMBDA(Index) { *word ^= Word{1} << bit; });
}

TEST(Soak, TheMemoryLoadCountsEachWrongWordOnce) {
  EXPECT_EQ(memory_errors([](const Slice& slice, int) { rewrite(slice); }), 0);
  EXPECT_EQ(memory_errors([](const Slice& slice, int launch) {
              rewrite(slice);
              if (launch == 1) flip_bit(slice.words + slice.first + slice.count - 1, 63);
              if (launch == 2) flip_bit(slice.words + slice.first, 0);
            }),
            2);
}

TEST(Soak, AnIdleOrMisplacedMemoryKernelFails) {
  EXPECT_GT(memory_errors([](const Slice&, int) {}), 0);
  EXPECT_GT(memory_errors([](const Slice& slice, int launch) {
              if (launch != 1) rewrite(slice);
            }),
            0);
  EXPECT_GT(memory_errors([](Slice slice, int) {
              slice.first = 0;
              rewrite(slice);
            }),
            0);
}

constexpr std::int64_t item_count = 70;

std::int64_t arithmetic_errors(const std::function<void(Batch, int launch)>& kernel,
                               bool uses_doubles = true) {
  int launches = 0;
  const KernelLoad load =
      make_arithmetic_load({item_count, 128, 3, uses_doubles, 1},
                           [&](const Batch& batch) { kernel(batch, launches++); });
  while (launches < 2) load.launch();
  return load.take_errors();
}

TEST(Soak, TheArithmeticIsExact) {
  for (const bool uses_doubles : {true, false}) {
    EXPECT_EQ(arithmetic_errors([](const Batch& batch, int) { compute(batch); }, uses_doubles), 0);
  }
  EXPECT_EQ(arithmetic_errors([](const Batch& batch, int launch) {
              compute(batch);
              if (launch == 0) flip_bit(batch.checksums + item_count - 1, 0);
            }),
            1);
}

TEST(Soak, AnIdleShortOrMisplacedArithmeticKernelFails) {
  EXPECT_EQ(arithmetic_errors([](const Batch& batch, int launch) {
              if (launch == 0) compute(batch);
            }),
            item_count);
  EXPECT_EQ(arithmetic_errors([](Batch batch, int) {
              batch.config.steps -= 4;
              compute(batch);
            }),
            2 * item_count);
  EXPECT_EQ(arithmetic_errors([](Batch batch, int) {
              ++batch.checksums;
              --batch.config.items;
              compute(batch);
            }),
            2 * item_count);
}

// Its link delivers five wrong words in the first pass, which is the warm-up.
std::unique_ptr<Workload> warmed_up_with_errors(bool fails_on_errors) {
  const auto finish = [errors = 5.0]() mutable { return Tally{8, 2, std::exchange(errors, 0)}; };
  auto workload = make_workload({.links = {LinkLoad{[](double) {}, finish}}},
                                {.fails_on_errors = fails_on_errors});
  workload->run();
  return workload;
}

TEST(Soak, ErrorsOfTheWarmUpAreReportedOnce) {
  EXPECT_FALSE(testing::passes(warmed_up_with_errors(true)));
  const auto counting = warmed_up_with_errors(false);
  for (const double expected : {5, 0}) {
    EXPECT_TRUE(testing::passes(counting));
    EXPECT_EQ(counting->counters({}).at("link_errors"), expected);
    EXPECT_EQ(counting->counters({}).at("link_rate"), 4);
  }
}

}  // namespace
}  // namespace memstrata::soak
