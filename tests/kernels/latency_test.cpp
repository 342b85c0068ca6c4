#include <gtest/gtest.h>

#include <set>

#include "kernels/latency/chase.hpp"
#include "kernels/latency/layout.hpp"
#include "tests/kernels/harness.hpp"

namespace memstrata::latency {
namespace {

enum class Fault { none, stands_still, a_hop_short, in_order };

void faulty_pass(const Chase& chase, Fault fault) {
  Kokkos::parallel_for(
      "faulty", Range(0, 1), KOKKOS_LAMBDA(Index) {
        const Node* node = chase.start;
        for (Index hop = fault == Fault::a_hop_short ? 1 : 0; hop < chase.hops; ++hop) {
          if (fault == Fault::in_order) {
            node =
                chase.nodes + (node - chase.nodes + chase.spacing) % (chase.count * chase.spacing);
          } else if (fault != Fault::stands_still) {
            node = node->next;
          }
        }
        chase.outcome->end = node;
      });
}

std::unique_ptr<Workload> with_kernel(const ChaseConfig& chase, const Kernel& kernel) {
  return make_workload(chase, kernel, std::make_shared<Placed>(Placement()));
}

ChaseConfig shaped(Shape shape, Index stride) {
  return {.size = 67 * kib,
          .seed = 1,
          .shape = shape,
          .stride = stride,
          .lines = 100,
          .fits_l1 = false};
}

TEST(Latency, TheCheckCatchesEveryFaultInEveryShape) {
  for (const Shape shape : {Shape::dense, Shape::spread, Shape::strided, Shape::paired}) {
    const ChaseConfig config = shaped(shape, 128);
    const auto passes_with = [&config](Fault fault) {
      return testing::passes(
          with_kernel(config, [fault](const Chase& chase) { faulty_pass(chase, fault); }));
    };
    EXPECT_TRUE(testing::passes(MEMSTRATA_FORM::create_workload(config)));
    EXPECT_TRUE(passes_with(Fault::none));
    EXPECT_FALSE(passes_with(Fault::stands_still));
    EXPECT_FALSE(passes_with(Fault::a_hop_short));
    EXPECT_FALSE(passes_with(Fault::in_order));
    EXPECT_FALSE(testing::passes(with_kernel(config, [](const Chase&) {})));
  }
}

TEST(CacheLine, ALineProbeHasOneWordOfEveryStride) {
  for (const Index stride : {8, 32, 512}) {
    const Layout layout(shaped(Shape::strided, stride), nullptr);
    std::set<Index> blocks;
    std::set<Index> words;
    for (Index place = 0; place < layout.count(); ++place) {
      blocks.insert(layout(place) / stride);
      words.insert(layout(place) % stride);
    }
    EXPECT_EQ(std::ssize(blocks), 67 * kib / stride);
    EXPECT_EQ(*blocks.rbegin() + 1, layout.count());
    EXPECT_GT(std::ssize(words), stride / 16);
  }
}

TEST(CacheLine, AFetchProbeHasPairsThatCoverEveryLineOnce) {
  for (const Index stride : {8, 32, 64, 512}) {
    const Layout layout(shaped(Shape::paired, stride), nullptr);
    std::multiset<Index> lines;
    Index forward = 0;
    for (Index place = 0; place < layout.count(); place += 2) {
      const Index first = layout(place);
      const Index second = layout(place + 1);
      EXPECT_EQ(first ^ second, stride);
      forward += second > first ? 1 : 0;
      lines.insert(first / 64);
      if (stride >= 64) lines.insert(second / 64);
    }
    ASSERT_EQ(std::ssize(lines), 67 * kib / 64);
    Index expected = 0;
    for (const Index line : lines) EXPECT_EQ(line, expected++);
    EXPECT_NEAR(static_cast<double>(forward) / static_cast<double>(layout.count()), 0.25, 0.05);
  }
}

TEST(Translation, VisitsThePagesOfEverySizeInTurn) {
  for (const Index size : {64 * kib, 3 * mib, 68 * gib}) {
    const std::vector<Index> offsets = spread_lines(size, 1024, 64, 1);
    ASSERT_EQ(std::set(offsets.begin(), offsets.end()).size(), 1024U);
    EXPECT_LT(std::ranges::max(offsets), size);
    for (Index page = power_of_two_within(size / 4); size / page <= 256; page /= 2) {
      if (size % page != 0) continue;
      const Index pages = size / page;
      std::set<Index> visited;
      for (Index place = 0; place < pages; ++place) visited.insert(offsets[place] / page);
      EXPECT_EQ(std::ssize(visited), pages);
      for (Index place = pages; place < 1024; ++place)
        ASSERT_EQ(offsets[place] / page, offsets[place - pages] / page) << size << ' ' << page;
    }
  }
}

TEST(Latency, EveryAccessFollowsARingWithANodeInEachLine) {
  for (const int line : {64, 128, 256}) {
    Index nodes = 0;
    with_kernel({.size = 8192, .line_bytes = line}, [&nodes](const Chase& chase) {
      nodes = chase.count;
    })->run();
    EXPECT_EQ(nodes, 8192 / line);
    for (const Access access : {Access::scratch, Access::cached, Access::past_l1, Access::host}) {
      EXPECT_TRUE(testing::passes(MEMSTRATA_FORM::create_workload({8192, access, true, 1, line})));
    }
  }
}

}  // namespace
}  // namespace memstrata::latency
