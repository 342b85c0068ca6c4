// CoreToCore's choice of pairs, on synthetic hosts.

#include <gmock/gmock.h>

#include <set>

#include "kernels/core_to_core/pairs.hpp"
#include "tests/support/machines.hpp"
#include "tests/support/planning.hpp"
#include "tests/support/topologies.hpp"

namespace memstrata::core_to_core {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::set<Distance> distances_in(const std::vector<Cpu>& cpus) {
  std::set<Distance> found;
  for (const Cpu& a : cpus) {
    for (const Cpu& b : cpus) {
      if (&a != &b) found.insert(distance_between(a, b));
    }
  }
  return found;
}

TEST(CpuPairs, EachPairIsAtTheDistanceOfItsSmallestCommonPart) {
  const std::vector<Cpu> cpus = locate_cpus(Topology(testing::genoa), "0-2,16,192");
  const auto count = [&cpus](Distance distance) { return pairs_at(distance, cpus).size(); };
  EXPECT_EQ(count(Distance::core), 1);
  EXPECT_EQ(count(Distance::l2), 0);
  EXPECT_EQ(count(Distance::l3), 2);
  EXPECT_EQ(count(Distance::numa), 3);
  EXPECT_EQ(count(Distance::host), 4);
}

TEST(CpuPairs, EvenTheSmallestSampleCoversEveryDistance) {
  using enum Distance;
  for (const auto& [description, expected] :
       std::vector<std::pair<const char*, std::set<Distance>>>{
           {testing::genoa, {core, l3, numa, host}},
           {testing::xeon_max, {l3, socket, host}},
           {"pack:1 l3:1 l2:4 core:4 pu:1", {l2, l3}}}) {
    const std::vector<Cpu> cpus = locate_cpus(Topology(description), "");
    EXPECT_EQ(distances_in(cpus), expected);
    for (const std::size_t count : {2, 8, 32}) {
      const std::vector<Cpu> sample = sample_cpus(cpus, count);
      EXPECT_EQ(distances_in(sample), expected);
      EXPECT_EQ(sample.size(), std::clamp(count, expected.size() + 1, cpus.size()));
    }
  }
}

TEST(CpuPairs, TheDefaultSampleReachesEveryDie) {
  std::set<int> dies;
  for (const Cpu& cpu : sample_cpus(locate_cpus(Topology(testing::genoa), ""), 32)) {
    dies.insert(cpu.l3);
  }
  EXPECT_EQ(dies.size(), 24);
}

TEST(CpuPairs, AMachineGetsOneCaseForEachOfItsDistances) {
  const Machine machine = testing::with_host(testing::gpu_machine(), testing::xeon_max, 112);
  EXPECT_THAT(testing::names({"CoreToCore"}, machine),
              ElementsAre("CoreToCore/distance:l3", "CoreToCore/distance:socket",
                          "CoreToCore/distance:host", "CoreToCore/distance:gpu",
                          "CoreToCore/distance:gpu_near", "CoreToCore/distance:gpu_far"));
  EXPECT_FALSE(testing::plan({"CoreToCore"}, machine).front().on_gpu);
}

TEST(CpuPairs, WhatCannotBeMeasuredIsSkippedWithItsReason) {
  const auto reason = [](const std::vector<std::string>& words, const char* binding) {
    const Machine machine = testing::with_host(testing::cpu_machine(), testing::genoa, 1, binding);
    return testing::plan(words, machine).at(0).obstacle.value_or("");
  };
  EXPECT_THAT(reason({"CoreToCore"}, "5"), HasSubstr("may run only on CPU 5"));
  EXPECT_THAT(reason({"CoreToCore", "distance=host"}, "0-7"), HasSubstr("in different sockets"));
  EXPECT_THAT(reason({"CoreToCore", "distance=gpu_far"}, "0-7"), HasSubstr("CUDA"));
  EXPECT_EQ(reason({"CoreToCore"}, "0-7"), "");
  EXPECT_TRUE(testing::plan({"CoreToCore", "gpu_far"}, testing::mi300x_machine()).at(0).obstacle);
  EXPECT_FALSE(testing::plan({"CoreToCore", "gpu_far"}, testing::gpu_machine()).at(0).obstacle);
}

}  // namespace
}  // namespace memstrata::core_to_core
