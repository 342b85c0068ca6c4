// Placement on synthetic hosts.

#include <gmock/gmock.h>

#include <set>

#include "kernels/common/place.hpp"
#include "tests/support/machines.hpp"
#include "tests/support/planning.hpp"
#include "tests/support/topologies.hpp"

namespace memstrata::node {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

Machine genoa(const Machine& base = testing::cpu_machine()) {
  return testing::with_host(base, testing::genoa, 192);
}

std::string obstacle_of(const std::vector<std::string>& words, const Machine& machine) {
  return testing::plan(words, machine).at(0).obstacle.value_or("");
}

TEST(Place, ARankWithSomeOfTheCoresKeepsTheNamesOfTheHostsDramCases) {
  for (const char* topology : {testing::genoa, testing::xeon_max}) {
    const auto name = [topology](const std::vector<std::string>& words, const char* binding) {
      const Machine machine = testing::with_host(testing::gpu_machine(), topology, 4, binding);
      return testing::plan(words, machine).at(0).name;
    };
    for (const std::vector<std::string>& words :
         std::vector<std::vector<std::string>>{{"Stream", "op=triad", "space=host"},
                                               {"Bandwidth", "level=dram", "space=host"},
                                               {"Stream", "op=triad", "cpu_node=0", "threads=2"}}) {
      EXPECT_EQ(name(words, "0-3"), name(words, ""));
    }
  }
}

TEST(Place, ThreadsWithNoNodeSpreadOverTheSocketsAndKeepTheirDataNear) {
  Point point{{axis::threads, 4}};
  const Placement placement = locate(point, genoa()).placement;
  EXPECT_THAT(std::vector(placement.cpus.begin(), placement.cpus.begin() + 4),
              ElementsAre(0, 16, 192, 208));
  EXPECT_THAT(placement.nodes, ElementsAre(0, 0, 1, 1));
  EXPECT_EQ(std::set(placement.cpus.begin(), placement.cpus.end()).size(), 192);
}

TEST(Place, IdleThreadsWaitOnTheOtherNode) {
  Point point{{axis::threads, 96}, {axis::cpu_node, 1}, {axis::memory_node, 0}};
  const Placement placement = locate(point, genoa()).placement;
  for (int thread = 0; thread < 192; ++thread) {
    EXPECT_EQ(placement.cpus.at(thread) >= 192, thread < 96) << thread;
  }
  EXPECT_EQ(placement.nodes, std::vector(96, 0));
}

TEST(Place, ANameHasOnlyWhatDiffersFromTheBackendsOwnPlace) {
  const std::string own = "Stream/op:copy/size:64/S:2/variant:tuned";
  const auto names = [](const char* axis, const Machine& machine) {
    return testing::names({"Stream", "copy", "64", axis}, machine);
  };
  const Machine gpu = genoa(testing::gpu_machine());
  EXPECT_THAT(names("space=device,host", genoa()), ElementsAre(own));
  EXPECT_THAT(names("space=device,host", gpu), ElementsAre(own, own + "/space:host"));
  EXPECT_THAT(names("cpu_node=1", gpu),
              ElementsAre(own + "/space:host/threads:192/cpu_node:1/memory_node:1"));
}

TEST(Place, NoReaderSharesTheChasingThreadsCore) {
  const Case loaded = testing::plan({"Latency", "load=50", "cpu_node=0"}, genoa()).at(0);
  EXPECT_EQ(testing::number_of(loaded, "threads"), 96);
}

TEST(Place, SizesAndLimitsAreThoseOfTheChosenCpus) {
  Machine machine = genoa(testing::gpu_machine());
  machine.host.peak_bytes_per_second = 920e9;
  const auto cases =
      testing::plan({"Bandwidth", "level=l1,dram", "threads=2,8", "cpu_node=0"}, machine);
  EXPECT_EQ(testing::number_of(cases[0], "size"), 2 * 16 * kib);
  EXPECT_EQ(testing::number_of(cases[1], "size"), 8 * 16 * kib);
  EXPECT_EQ(testing::number_of(cases[2], "size"), 3 * gib);
  EXPECT_EQ(testing::number_of(cases[3], "size"), 3 * gib);
  EXPECT_EQ(cases[3].plan.device.value_or(Device()).peak_bytes_per_second, 460e9);
  // The host's memory is the limit, and not the GPU's.
  EXPECT_EQ(obstacle_of({"Stream", "read", "100GiB", "space=host"}, machine), "");
  EXPECT_THAT(obstacle_of({"Stream", "read", "300GiB", "cpu_node=0"}, machine),
              HasSubstr("its NUMA node has 256 GiB"));
}

TEST(Place, WhatIsNotThereIsNamed) {
  const Machine max = testing::with_host(testing::gpu_machine(), testing::xeon_max, 28, "0-27");
  const auto refusal = [&max](const char* first, const char* second) {
    return obstacle_of({"Bandwidth", "dram", first, second}, max);
  };
  EXPECT_EQ(refusal("cpu_node=2", "memory_node=15"), "");
  EXPECT_THAT(refusal("cpu_node=1", "op=read"), HasSubstr("cpu_node takes 0, 2"));
  EXPECT_THAT(refusal("cpu_node=4", "op=read"), HasSubstr("cpu_node takes 0, 2"));
  EXPECT_THAT(refusal("cpu_node=0", "memory_node=16"), HasSubstr("node 16 has no memory"));
  EXPECT_THAT(refusal("cpu_node=0", "threads=15"), HasSubstr("up to 14"));
  EXPECT_THAT(refusal("space=device", "threads=2"), HasSubstr("space=host"));
  EXPECT_THAT(obstacle_of({"Latency", "dram", "threads=2"}, max), HasSubstr("go with load"));
  EXPECT_THAT(obstacle_of({"Latency", "load=50", "threads=1"}, max), HasSubstr("two threads"));
  EXPECT_THAT(obstacle_of({"Stream", "variant=plain", "threads=2"}, max), HasSubstr("tuned"));
  EXPECT_THAT(obstacle_of({"Transfer", "memory_node=16"}, max), HasSubstr("node 16 has no memory"));
}

TEST(Place, ATransferTakesAHostNodeOrAPeer) {
  Machine machine = genoa(testing::gpu_machine());
  machine.device.peer = 1;
  machine.device.peers = {1, 3};
  machine.gpu = machine.device;
  const auto device_of = [&machine](const char* axis) {
    return testing::plan({"Transfer", "size=1MiB", axis}, machine)
        .at(0)
        .plan.device.value_or(Device());
  };
  EXPECT_EQ(device_of("memory_node=1").numa_node, 1);
  EXPECT_EQ(device_of("peer=3").peer, 3);
  EXPECT_THAT(obstacle_of({"Transfer", "peer=2"}, machine), HasSubstr("peer takes 1, 3"));
}

std::string remarks_on(const std::vector<std::string>& words, const std::vector<double>& rates) {
  const Machine machine = genoa();
  const std::vector<Case> cases = testing::plan(words, machine);
  std::vector<Sample> samples;
  samples.reserve(cases.size());
  for (const Case& planned : cases) {
    samples.push_back({planned.point, {{"bytes_per_second", 1e9 * rates.at(planned.index)}}});
  }
  return cases[0].family->remarks(samples, machine);
}

TEST(NodeTables, NodesStandAgainstNodes) {
  EXPECT_THAT(
      remarks_on({"Bandwidth", "dram", "cpu_node=0,1", "memory_node=0,1"}, {400, 120, 110, 370}),
      HasSubstr("    0                       400.0  120.0\n"
                "    1                       110.0  370.0\n"));
}

TEST(NodeTables, ACurveThatEndsTooEarlyHasNotSaturated) {
  const std::vector<std::string> sweep = {"Stream", "triad", "threads=8,16,32,64"};
  EXPECT_THAT(remarks_on(sweep, {200, 385, 400, 390}), HasSubstr("saturates at 16 threads"));
  EXPECT_THAT(remarks_on(sweep, {50, 100, 200, 390}), HasSubstr("still rises at 64 threads"));
}

}  // namespace
}  // namespace memstrata::node
