#include <gmock/gmock.h>

#include "core/base/errors.hpp"
#include "core/kokkos/kokkos.hpp"
#include "kernels/core_to_core/atomics.hpp"
#include "kernels/core_to_core/ping_pong.hpp"
#include "tests/kernels/harness.hpp"

namespace memstrata::core_to_core {
namespace {

std::vector<Cpu> own_cpus() {
  const Machine machine = testing::this_machine();
  return locate_cpus(*machine.topology, machine.binding);
}

// Returns a kernel that adds to the first `lines` counters, and takes a nanosecond for each CPU
// number of its pair.
PingPong adding(int increments, int lines) {
  return [=](CpuPair pair, SharedCounters& counters, double) {
    for (int line = 0; line < lines_per_pair; ++line) counters.at(line % lines).value += increments;
    return 1e-9 * (pair.first + pair.second);
  };
}

TEST(CoreToCore, TwoThreadsMakeEveryIncrement) {
  const std::vector<Cpu> cpus = own_cpus();
  if (cpus.size() < 2) GTEST_SKIP() << "this test takes two CPUs";
  const auto workload = create_ping_pong({{cpus[0].number, cpus[1].number}}, cpus, 1);
  EXPECT_TRUE(testing::passes(workload));
  EXPECT_GT(workload->counters({}).at("latency_ns"), 0);
}

TEST(CoreToCore, ThreadsThatCannotRunTogetherGiveUp) {
  const int cpu = own_cpus().front().number;
  SharedCounters counters{};
  EXPECT_THROW(ping_pong({cpu, cpu}, counters, 0), Unavailable);
  EXPECT_THROW(ping_pong({cpu, 60'000}, counters, 1000), Unavailable);
}

TEST(CoreToCore, TheCheckCatchesEveryFaultOfAPair) {
  constexpr int increments = 2 * (untimed_round_trips + timed_round_trips);
  const auto passes = [](const PingPong& kernel) {
    return testing::passes(create_ping_pong({{0, 1}}, {{0}, {1}}, 1, kernel));
  };
  EXPECT_TRUE(passes(adding(increments, lines_per_pair)));
  EXPECT_FALSE(passes(adding(0, lines_per_pair)));
  EXPECT_FALSE(passes(adding(increments - 1, lines_per_pair)));
  EXPECT_FALSE(passes(adding(increments, lines_per_pair - 1)));
}

TEST(CoreToCore, EachPairIsReported) {
  const auto workload = create_ping_pong({{0, 8}, {8, 4}}, {{0}, {8}, {4}}, 1, adding(0, 1));
  workload->run();
  workload->run();
  EXPECT_NEAR(workload->counters({}).at("latency_ns"), 10, 1e-9);
  EXPECT_EQ(workload->details(),
            R"({"sampled_cpus":[0,8,4],"pair_latencies_ns":[[0,8,8.0],[8,4,12.0]]})");
}

TEST(CoreToCore, TheCheckCatchesEveryFaultOfTheAtomics) {
  EXPECT_TRUE(testing::passes(create_atomics(Lines::all, 1)));
  EXPECT_FALSE(testing::passes(create_atomics(Lines::all, 1, [](const AtomicProbe&) {})));
  EXPECT_FALSE(testing::passes(create_atomics(Lines::all, 1, [](AtomicProbe probe) {
    ++probe.words;
    probe_atomics(probe);
  })));
}

// Stands for a pass at 1 GHz in which an atomic takes `far` cycles on every other line, and 300 on
// the rest.
void report_cycles(const AtomicProbe& probe, Index far) {
  Kokkos::parallel_for(
      "report_cycles", Range(0, probed_lines + 1), KOKKOS_LAMBDA(Index line) {
        probe.cycles[line] =
            line == probed_lines ? 1'000'000 : atomics_per_line * (line % 2 == 0 ? 300 : far);
      });
}

TEST(CoreToCore, TheHalvesOfL2AreReportedOnlyIfTheyDiffer) {
  const auto latency = [](Lines lines, Index far) {
    const auto workload =
        create_atomics(lines, 1, [far](const AtomicProbe& probe) { report_cycles(probe, far); });
    workload->run();
    return workload->counters({.pass_seconds = 1e-3}).at("latency_ns");
  };
  EXPECT_DOUBLE_EQ(latency(Lines::near, 480), 300);
  EXPECT_DOUBLE_EQ(latency(Lines::far, 480), 480);
  EXPECT_DOUBLE_EQ(latency(Lines::all, 320), 310);
  EXPECT_THROW(latency(Lines::near, 320), Unavailable);
  // Neither a wide spread nor a few slow lines make a partition.
  EXPECT_FALSE(find_partition_boundary({200, 215, 230, 245, 260, 275, 290, 305}));
  EXPECT_FALSE(find_partition_boundary({300, 300, 300, 300, 300, 300, 300, 900}));
}

}  // namespace
}  // namespace memstrata::core_to_core
