#include <gmock/gmock.h>

#include <map>

#include "kernels/buffer_alloc/api.hpp"
#include "kernels/memory_type/rounds.hpp"
#include "kernels/transfer/config.hpp"
#include "tests/support/machines.hpp"
#include "tests/support/planning.hpp"

namespace memstrata {
namespace {

using testing::gpu_machine;
using ::testing::HasSubstr;
using testing::plan;

std::string obstacle(const std::vector<std::string>& arguments, const Machine& machine) {
  return plan(arguments, machine).at(0).obstacle.value_or("");
}

TEST(HostLink, ManagedMemoryBeyondTheCardsFreeMemoryIsRefused) {
  const Machine small = gpu_machine(4 * gib);
  EXPECT_EQ(obstacle({"MemoryType", "managed", "1GiB", "add"}, small), "");
  EXPECT_THAT(obstacle({"MemoryType", "managed", "2GiB", "add"}, small), HasSubstr("GPU memory"));
  EXPECT_THAT(obstacle({"Transfer", "h2d", "2GiB", "copy", "managed"}, small), HasSubstr("GPU"));
  EXPECT_THAT(obstacle({"BufferAlloc", "managed", "4GiB"}, small), HasSubstr("GPU memory"));
}

TEST(HostLink, AtMostHalfOfTheHostIsPinned) {
  EXPECT_EQ(obstacle({"BufferAlloc", "pinned", "64GiB"}, gpu_machine()), "");
  EXPECT_THAT(obstacle({"BufferAlloc", "pinned", "65GiB"}, gpu_machine()), HasSubstr("half"));
  EXPECT_THAT(obstacle({"MemoryType", "registered", "22GiB"}, gpu_machine()), HasSubstr("half"));
  EXPECT_THAT(obstacle({"Latency", "host", "65GiB"}, gpu_machine()), HasSubstr("half"));
}

TEST(HostLink, NativeCasesUseTheGpuBesideACpuBackend) {
  Machine machine = testing::cpu_machine();
  EXPECT_THAT(obstacle({"Transfer", "d2d", "30GiB"}, machine), HasSubstr("no NVIDIA GPU"));
  EXPECT_EQ(obstacle({"BufferAlloc", "kokkos"}, machine), "");
  machine.gpu = gpu_machine().device;
  EXPECT_EQ(obstacle({"Transfer", "d2d", "30GiB"}, machine), "");
  EXPECT_THAT(obstacle({"BufferAlloc", "kokkos", "30GiB"}, machine), HasSubstr("host memory"));
  EXPECT_THAT(obstacle({"Transfer", "d2d", "--flush-cache"}, machine), HasSubstr("cuda backend"));
}

TEST(HostLink, WhatTheCardLacksIsNamed) {
  EXPECT_THAT(obstacle({"Transfer", "peer"}, gpu_machine()), HasSubstr("no other GPU"));
  EXPECT_THAT(obstacle({"MemoryType", "system"}, gpu_machine()), HasSubstr("pageable"));
  EXPECT_EQ(plan({"MemoryType"}, gpu_machine()).size(), 13 * 7);
  EXPECT_EQ(testing::number_of(plan({"MemoryType", "workload=add"}, gpu_machine()).back(), "size"),
            gib);
}

TEST(Transfer, WhatCannotRunOnSeveralGpusIsNamed) {
  const Machine four = testing::with_gpus(4);
  EXPECT_THAT(obstacle({"Transfer", "d2d", "1", "gpu=4"}, four), HasSubstr("0 to 3"));
  EXPECT_THAT(obstacle({"Transfer", "exchange", "peer=0"}, four),
              HasSubstr("cannot address GPU 0"));
  EXPECT_THAT(obstacle({"Transfer", "h2d", "memory=pageable", "traffic=all"}, four),
              HasSubstr("pinned"));
  EXPECT_THAT(obstacle({"Transfer", "h2d", "traffic=all"}, gpu_machine()), HasSubstr("several"));
}

TEST(Transfer, WithAllTrafficEachGpuCopiesToEveryPeerAndNoTwoToTheSameAtOnce) {
  const Machine machine = testing::with_gpus(4);
  const auto [timed, background] = transfer::routes_of({.direction = transfer::Direction::peer,
                                                        .device = machine.device,
                                                        .busy_gpus = machine.other_gpus});
  ASSERT_EQ(timed.size(), 1);
  ASSERT_EQ(background.size(), 3);
  EXPECT_THAT(timed[0].peers, ::testing::ElementsAre(1, 2, 3));
  EXPECT_THAT(background[1].peers, ::testing::ElementsAre(3, 0, 1));
}

TEST(Transfer, BothDirectionsGiveTheSumOfTheirRatesHoweverTheyVary) {
  transfer::LaneTimes times;
  const double seconds = times.add({1, 4}) + times.add({5, 1}) + times.add({2, 1});
  EXPECT_DOUBLE_EQ(2 / seconds, 1 / 8.0 + 1 / 6.0);
  EXPECT_EQ(times.of_lane(1), 6);
  EXPECT_EQ(transfer::LaneTimes().add({0.5}), 0.5);
}

TEST(Rounds, OnlyThisRoundsProductIsRight) {
  constexpr int side = 37;
  memory_type::Rounds rounds(side * side, side, 1);
  std::vector<float> a(side * side), b(a), c(a);
  for (int round = 0; round < 4; ++round) {
    rounds.next();
    EXPECT_FALSE(rounds.is_right(c.data())) << "a stale result";
    rounds.fill(a.data(), b.data());
    for (int i = 0; i < side * side; ++i) {
      c[i] = 0;
      for (int k = 0; k < side; ++k) c[i] += a[i / side * side + k] * b[k * side + i % side];
    }
    EXPECT_TRUE(rounds.is_right(c.data()));
  }
  std::swap(c[1], c[side]);
  EXPECT_FALSE(rounds.is_right(c.data()));
}

// Its memory outlives a buffer, as a real allocator's does.
class ForgetfulApi final : public buffer_alloc::Api {
 public:
  explicit ForgetfulApi(int writes) : writes_(writes) {}
  void allocate(std::int64_t words) override { words_.resize(words); }
  void write(const Fill& fill) override {
    if (writes_-- > 0) write_fill(words_.data(), std::ssize(words_), fill);
  }
  std::int64_t wrong_words(const Fill& fill) override {
    return count_wrong(words_.data(), std::ssize(words_), fill);
  }
  void release() override {}

 private:
  int writes_;
  std::vector<std::uint64_t> words_;
};

TEST(BufferAlloc, WhatAnEarlierBufferLeftDoesNotPass) {
  for (const auto& [writes, passes] : std::map<int, bool>{{0, false}, {2, false}, {4, true}}) {
    const auto workload = buffer_alloc::make_workload(std::make_unique<ForgetfulApi>(writes), 9, 1);
    workload->run_timed(2);
    EXPECT_EQ(!workload->verify(), passes);
  }
}

}  // namespace
}  // namespace memstrata
