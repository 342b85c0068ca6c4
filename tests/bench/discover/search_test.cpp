#include "bench/discover/search.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <functional>

#include "core/base/random.hpp"
#include "kernels/common/levels.hpp"
#include "tests/support/machines.hpp"
#include "tests/support/planning.hpp"

namespace memstrata::discover {
namespace {

// A hierarchy whose caches and TLBs evict what was used least recently, so each misses always once
// a cycle outgrows it.
struct Simulated {
  struct Level {
    std::int64_t bytes;
    std::int64_t line;
    std::int64_t fetch;
    double ns;
  };
  struct Translator {
    std::int64_t entries;
    std::int64_t page;  // With pages=huge it is 512 times as large.
    double miss_ns;
  };

  std::vector<Level> levels;
  double memory_ns = 0;
  std::vector<Translator> translators;
  double noise = 0;  // Each value is up to this share too high.

  double ns_where(const std::function<bool(const Level&)>& hits) const {
    const auto level = std::ranges::find_if(levels, hits);
    return level == levels.end() ? memory_ns : level->ns;
  }

  double ns_of(const Case& planned) const {
    const Point& point = planned.point;
    const std::int64_t size = point.number(hierarchy::axis::size);
    const double dense = ns_where([size](const Level& level) { return size <= level.bytes; });
    if (planned.family->name == "Latency") return dense;
    if (planned.family->name == "Translation") {
      const std::int64_t lines = point.number(hierarchy::axis::lines);
      double ns = ns_where([lines](auto& level) { return lines * level.line <= level.bytes; });
      for (const auto& [entries, page, miss_ns] : translators) {
        const std::int64_t reach =
            entries * page * (point.is(hierarchy::axis::pages["huge"]) ? 512 : 1);
        if (size > reach && lines > entries) ns += miss_ns;
      }
      return ns;
    }
    const std::int64_t stride = point.number(hierarchy::axis::stride);
    if (point.is(hierarchy::axis::probe["line"])) {
      return ns_where([&](const Level& level) {
        return size / std::max(stride, level.line) * level.line <= level.bytes;
      });
    }
    const auto second_hits = [&](auto& level) {
      return stride < level.fetch || size <= level.bytes;
    };
    return (dense + ns_where(second_hits)) / 2;
  }

  // Runs the whole search, with the cases that the families plan for its requests.
  Hierarchy discovered_on(const Machine& machine) const {
    Search search(machine.device);
    Observations observations;
    const Random random(1, 0);
    int cases = 0;
    for (auto stage = search.next_stage({}); !stage.empty();
         stage = search.next_stage(observations)) {
      for (const Case& planned : testing::plan({"--suite=discover"}, machine, stage)) {
        EXPECT_EQ(planned.obstacle, Problem()) << planned.name;
        const double ns = ns_of(planned) * (1 + noise * random.below(cases++, 1000) / 1000);
        observations.add(planned.family->name, {planned.point, {{"latency_ns", ns}}});
      }
    }
    EXPECT_LT(cases, 200);
    return infer_hierarchy(observations, machine.device);
  }
};

const Simulated simulated_cpu{
    .levels = {{48 * kib, 64, 64, 1}, {1280 * kib, 64, 64, 4}, {22 * mib, 64, 128, 20}},
    .memory_ns = 100,
    .translators = {{96, 4 * kib, 2}, {2048, 4 * kib, 15}},
    .noise = 0.15};

void expect_cache(const FoundCache& cache, const std::string& name, const Simulated::Level& level) {
  EXPECT_EQ(cache.name, name);
  EXPECT_EQ(cache.usable_bytes(), level.bytes) << name;
  EXPECT_EQ(cache.line_bytes, level.line) << name;
  EXPECT_EQ(cache.fetch_bytes, level.fetch) << name;
}

TEST(Discover, FindsTheCachesAndTlbsOfANoisyCpuWhateverItClaims) {
  Machine machine = testing::cpu_machine(256 * gib);
  for (const std::vector<Cache>& claims :
       {machine.device.caches, {{1, 64 * kib}, {2, 512 * kib}, {3, 16 * mib}}, {}}) {
    machine.device.caches = machine.host.caches = claims;
    const Hierarchy found = simulated_cpu.discovered_on(machine);
    ASSERT_EQ(found.caches.size(), 3U);
    for (int c = 0; c < 3; ++c) {
      expect_cache(found.caches[c], std::array{"L1", "L2", "L3"}.at(c), simulated_cpu.levels[c]);
      EXPECT_EQ(found.caches[c].claimed_bytes.has_value(), !claims.empty());
    }
    EXPECT_NEAR(found.memory_ns.value_or(0), 105, 10);
    ASSERT_EQ(found.tlbs.size(), 2U);
    for (const hierarchy::Tlbs& tlbs : found.tlbs) {
      const std::int64_t page = tlbs.pages == "huge" ? 2 * mib : 4 * kib;
      ASSERT_EQ(tlbs.levels.size(), 2U);
      EXPECT_EQ(tlbs.levels[0].step.size, 96 * page);
      EXPECT_EQ(tlbs.levels[1].step.size, 2048 * page);
      EXPECT_NEAR(tlbs.levels[1].miss_ns(), 16, 2);
    }
    EXPECT_EQ(hierarchy::describe_tlbs(found.tlbs).find("hypervisor"), std::string::npos);
  }
}

TEST(Discover, FindsBothPartsOfAGpusL2AndATlbThatReachesMostOfItsMemory) {
  const Simulated gpu{
      .levels = {{240 * kib, 128, 32, 17}, {25 * mib, 128, 64, 140}, {48 * mib, 128, 64, 250}},
      .memory_ns = 350,
      .translators = {{16, 16 * mib, 6}, {4096, 16 * mib, 50}},
      .noise = 0.003};
  const Hierarchy found = gpu.discovered_on(testing::gpu_machine());
  ASSERT_EQ(found.caches.size(), 3U);
  expect_cache(found.caches[0], "L1", gpu.levels[0]);
  EXPECT_TRUE(found.caches[1].is_near_part);
  EXPECT_EQ(found.caches[1].usable_bytes(), 25 * mib);
  expect_cache(found.caches[2], "L2", gpu.levels[2]);
  ASSERT_EQ(found.tlbs.size(), 1U);
  const std::vector<hierarchy::Tlb>& levels = found.tlbs[0].levels;
  ASSERT_EQ(levels.size(), 2U);
  EXPECT_EQ(levels[0].step.size, 256 * mib);
  EXPECT_EQ(levels[1].step.size, 64 * gib);
  EXPECT_TRUE(levels[1].step.is_open);
}

TEST(Discover, FindsNothingThatIsNotThere) {
  Simulated cpu = simulated_cpu;
  cpu.levels.pop_back();
  cpu.translators.clear();
  const Hierarchy found = cpu.discovered_on(testing::cpu_machine());
  ASSERT_EQ(found.caches.size(), 3U);
  EXPECT_EQ(found.caches[1].usable_bytes(), 1280 * kib);
  EXPECT_EQ(found.caches[2].claimed_bytes, 32 * mib);
  EXPECT_FALSE(found.caches[2].usable_bytes() || found.caches[2].line_bytes ||
               found.caches[2].fetch_bytes);
  for (const hierarchy::Tlbs& tlbs : found.tlbs) EXPECT_TRUE(tlbs.levels.empty());
  EXPECT_NE(hierarchy::describe_tlbs(found.tlbs).find("not found"), std::string::npos);
}

TEST(Discover, StopsAskingForHugePagesThatAreNotGranted) {
  Search search(testing::cpu_machine().device);
  search.give_up_huge_pages();
  const std::vector<Request> stage = search.next_stage({});
  EXPECT_FALSE(stage.empty());
  for (const Request& request : stage)
    EXPECT_EQ(std::ranges::count(request.words, "pages=huge"), 0);
}

}  // namespace
}  // namespace memstrata::discover
