#include "core/machine/topology.hpp"

#include <gmock/gmock.h>

#include "tests/support/topologies.hpp"

namespace memstrata {
namespace {

using ::testing::ElementsAre;

std::vector<int> instances(const Device& device) {
  std::vector<int> counts;
  counts.reserve(device.caches.size());
  for (const Cache& cache : device.caches) counts.push_back(cache.instances);
  return counts;
}

TEST(Topology, OnlyTheCachesOfTheUsableCpusCount) {
  const Topology genoa(testing::genoa);
  const Device part = genoa.describe("0-47");
  EXPECT_EQ(part.units, 24);
  EXPECT_THAT(instances(part), ElementsAre(24, 24, 3));
  EXPECT_EQ(part.last_cache_bytes(), 96 << 20);
  EXPECT_EQ(part.sizing_cache_bytes(), 768 << 20);
  EXPECT_THAT(instances(genoa.describe("0,16,200")), ElementsAre(3, 3, 3));
  for (const char* all : {"0-383", "unknown", "", "999"}) {
    EXPECT_THAT(instances(genoa.describe(all)), ElementsAre(192, 192, 24)) << all;
  }
}

TEST(Topology, SocketsAreThoseOfTheCpus) {
  const Topology genoa(testing::genoa);
  EXPECT_THAT(genoa.sockets("0-47"), ElementsAre(0));
  EXPECT_THAT(genoa.sockets("192"), ElementsAre(1));
  EXPECT_THAT(genoa.sockets("191-192"), ElementsAre(0, 1));
}

TEST(Topology, UnderSubNumaClusteringANodeWithCpusHasItsShareOfL3) {
  // Four groups share a socket's L3, and each has a second node, of HBM.
  const Topology max(
      "pack:2 l3:1(size=117964800) group:4 [numa] [numa] l2:14(size=2097152) core:1 pu:1");
  const Device group = max.describe("70-83");
  EXPECT_THAT(instances(group), ElementsAre(14, 1));
  EXPECT_EQ(group.last_cache_bytes(), 117'964'800 / 4);
  EXPECT_EQ(group.sizing_cache_bytes(), 2 * 117'964'800);
  EXPECT_THAT(instances(max.describe("0-55")), ElementsAre(56, 4));
  EXPECT_EQ(max.describe("0-55").last_cache_bytes(), 117'964'800);
  EXPECT_THAT(max.sockets("70-83"), ElementsAre(1));
}

TEST(Topology, DataMustFitTheSmallestCacheAndOverflowTheirSum) {
  const Topology unequal(testing::two_l3_caches(32, 96));
  EXPECT_EQ(unequal.describe("0").cache_bytes(3), 32 << 20);
  EXPECT_EQ(unequal.describe("1").cache_bytes(3), 96 << 20);
  const Device both = unequal.describe("0-1");
  EXPECT_EQ(both.cache_bytes(3), 32 << 20);
  EXPECT_EQ(both.last_cache_bytes(), 128 << 20);
  EXPECT_EQ(both.sizing_cache_bytes(), 128 << 20);
}

TEST(Topology, ACpusetDoesNotChangeTheDefaultSizes) {
  const Device first = Topology(testing::two_l3_caches(32, 96, 1)).describe("");
  EXPECT_EQ(first.last_cache_bytes(), 32 << 20);
  EXPECT_EQ(first.sizing_cache_bytes(), 128 << 20);
  EXPECT_EQ(Topology(testing::two_l3_caches(32, 96, 1)).nodes("").at(0).cache_bytes, 128 << 20);
}

TEST(Topology, TheMachinesCpusAndMemoryIncludeWhatACgroupHides) {
  const Topology hidden(testing::two_nodes(4096, 8192, 1, 1));
  EXPECT_EQ(hidden.cpu_count(), 2);
  EXPECT_EQ(hidden.memory_bytes(), 4096 + 8192);
  EXPECT_FALSE(Topology(testing::two_nodes(0, 0, 3, 3)).memory_bytes());
}

TEST(Topology, ANodeWithNeitherCpusNorMemoryIsLeftOut) {
  const auto with_second_node_of = [](const std::string& bytes) {
    const std::string cpu = R"( cpuset="0x1" complete_cpuset="0x1")";
    const std::string all = cpu + R"( nodeset="0x3" complete_nodeset="0x3")";
    const std::string xml =
        R"(<topology version="2.0"><object type="Machine" os_index="0")" + all +
        R"( allowed_cpuset="0x1" allowed_nodeset="0x3"><object type="NUMANode" os_index="0")" +
        cpu + R"( nodeset="0x1" complete_nodeset="0x1" local_memory="4096"/>)" +
        R"(<object type="NUMANode" os_index="1")" + cpu +
        R"( nodeset="0x2" complete_nodeset="0x2" local_memory=")" + bytes +
        R"("/><object type="PU" os_index="0")" + all + "/></object></topology>";
    return Topology(xml).nodes("").size();
  };
  EXPECT_EQ(with_second_node_of("4096"), 2);
  EXPECT_EQ(with_second_node_of("0"), 1);
}

TEST(Topology, ThreadsTakeACoreOfEachL3BeforeASecondHardwareThread) {
  const auto nodes = Topology(testing::genoa).nodes("0-3,16-19,193");
  ASSERT_EQ(nodes.size(), 2);
  EXPECT_THAT(nodes[0].cpus, ElementsAre(0, 16, 2, 18, 1, 17, 3, 19));
  EXPECT_THAT(nodes[1].cpus, ElementsAre(193));
  EXPECT_EQ(nodes[1].cores, 96);
  EXPECT_EQ(nodes[1].socket, 1);
}

TEST(Topology, ANodeOfMemoryAloneHasNoCpus) {
  const auto nodes = Topology(testing::xeon_max).nodes("");
  ASSERT_EQ(nodes.size(), 16);
  for (const NumaNode& node : nodes) {
    EXPECT_EQ(node.cpus.size(), node.number % 2 == 0 ? 14 : 0) << node.number;
    EXPECT_EQ(node.socket, node.number / 8);
  }
}

TEST(Topology, WhatACgroupHidesIsCountedAndNotUsable) {
  const auto nodes = Topology(testing::two_nodes(4096, 4096, 1, 1)).nodes("");
  ASSERT_EQ(nodes.size(), 2);
  EXPECT_TRUE(nodes[0].has_memory);
  EXPECT_FALSE(nodes[1].has_memory);
  EXPECT_EQ(nodes[1].cores, 1);
  EXPECT_TRUE(nodes[1].cpus.empty());
}

TEST(Topology, MemoryOfUnknownSizeIsNotNone) {
  const NumaNode node = Topology(testing::two_nodes(0, 0, 3, 3)).nodes("").at(0);
  EXPECT_TRUE(node.has_memory);
  EXPECT_FALSE(node.memory_bytes);
}

TEST(Topology, UnknownCachesAreNotEmptyOnes) {
  const Device device = Topology("pack:1 core:2 pu:1").describe("0-1");
  EXPECT_FALSE(device.knows_caches());
  EXPECT_GT(device.last_cache_bytes(), 0);
  EXPECT_THROW(Topology("nonsense"), std::runtime_error);
}

}  // namespace
}  // namespace memstrata
