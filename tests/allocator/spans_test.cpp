#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <random>
#include <set>
#include <thread>
#include <vector>

#include "core/base/sizes.hpp"
#include "memstrata/host_heap.hpp"

namespace memstrata {
namespace {

// A heap in which every page is held by a few survivors: one block of `bytes` in each `spacing`.
class PinnedHeap {
 public:
  PinnedHeap(std::size_t bytes, std::size_t spacing) {
    std::set<char*> blocks;
    while (void* block = heap.malloc(bytes)) blocks.insert(static_cast<char*>(block));
    for (char* block : blocks) {
      if ((block - *blocks.begin()) % spacing == 0) {
        survivors.push_back(block);
      } else {
        heap.free(block);
      }
    }
  }

  std::set<char*> take_all(std::size_t bytes) const {
    std::set<char*> blocks;
    while (void* block = heap.malloc(bytes)) {
      EXPECT_TRUE(blocks.insert(static_cast<char*>(block)).second);
    }
    return blocks;
  }

  void expect_empty_without_survivors() const {
    for (char* block : survivors) heap.free(block);
    EXPECT_TRUE(owner.census().clean());
    EXPECT_NE(heap.malloc(owner.census().capacity_bytes), nullptr);
  }

  HostHeap owner{mib};
  Heap heap = owner.get();
  std::vector<char*> survivors;
};

TEST(Spans, FillEveryGapBetweenTheSurvivors) {
  const PinnedHeap pinned(32, 16 * kib);
  for (const std::size_t bytes : {64, 160, 2048, 4096, 14336}) {
    const std::set<char*> blocks = pinned.take_all(bytes);
    EXPECT_EQ(blocks.size(), pinned.survivors.size() * ((16 * kib - 32) / bytes)) << bytes;
    const char* end = nullptr;
    for (char* block : blocks) {
      ASSERT_GE(block, end);
      end = block + bytes;
      const std::size_t within = (block - pinned.survivors[0]) % (16 * kib);
      ASSERT_TRUE(within >= 32 && within + bytes <= 16 * kib);
    }
    const Census census = pinned.owner.census();
    EXPECT_EQ(census.live_blocks, pinned.survivors.size() + blocks.size());
    EXPECT_EQ(census.live_bytes, 32 * pinned.survivors.size() + bytes * blocks.size());
    EXPECT_EQ(census.damaged_pages, 0);
    for (char* block : blocks) pinned.heap.free(block);
  }
  pinned.expect_empty_without_survivors();
}

TEST(Spans, AFreeOpensAPageThatHadNoGap) {
  PinnedHeap pinned(64, 4 * kib);
  EXPECT_EQ(pinned.heap.malloc(6 * kib), nullptr);
  pinned.heap.free(pinned.survivors[21]);
  EXPECT_EQ(pinned.heap.malloc(6 * kib), pinned.survivors[20] + 64);
  EXPECT_EQ(pinned.heap.malloc(6 * kib), nullptr);
}

TEST(Spans, ASmallBlockTakesOneLargerSlot) {
  const PinnedHeap pinned(8 * kib, 64 * kib);
  const std::set<char*> blocks = pinned.take_all(100);
  EXPECT_EQ(blocks.size(), 7 * pinned.survivors.size());
  for (char* block : blocks) pinned.heap.free(block);
  pinned.expect_empty_without_survivors();
}

TEST(Spans, PagesOfTheSmallestBlocksHoldNone) {
  const PinnedHeap pinned(16, 64 * kib);
  EXPECT_EQ(pinned.heap.malloc(32), nullptr);
  pinned.expect_empty_without_survivors();
}

TEST(Spans, AreCheckedWhenFreed) {
  const PinnedHeap pinned(32, 64 * kib);
  auto* const span = static_cast<char*>(pinned.heap.malloc(5000));
  ASSERT_NE(span, nullptr);
  for (const int offset : {16, 32, 4096}) pinned.heap.free(span + offset);
  EXPECT_EQ(pinned.owner.census().misuse.foreign_frees, 3);
  EXPECT_EQ(pinned.owner.census().live_blocks, pinned.survivors.size() + 1);
  pinned.heap.free(span);
  pinned.heap.free(span);
  const Census census = pinned.owner.census();
  EXPECT_EQ(census.misuse.double_frees, 1);
  EXPECT_EQ(census.live_bytes, 32 * pinned.survivors.size());
  EXPECT_EQ(census.damaged_pages, 0);
}

// Each block is filled with plain stores, which ThreadSanitizer watches. Afterwards every gap must
// be found again, so no page may have stayed among the misfits.
TEST(Spans, ThreadsShareTheGaps) {
  const PinnedHeap pinned(32, 16 * kib);
  std::vector<std::atomic<std::size_t*>> slots(512);
  std::atomic<int> damaged = 0;
  const auto release = [&](std::size_t* block) {
    for (std::size_t n = 1; block != nullptr && n < block[0]; ++n) {
      if (block[n] != block[0]) ++damaged;
    }
    pinned.heap.free(block);
  };
  std::vector<std::thread> threads(6);
  for (std::size_t t = 0; t < threads.size(); ++t) {
    threads[t] = std::thread([&, t] {
      std::mt19937_64 random(t);
      for (int step = 0; step < 3000; ++step) {
        const std::size_t words = 1 + random() % (std::size_t{4} << random() % 10);
        auto* const block = static_cast<std::size_t*>(pinned.heap.malloc(8 * words));
        if (block != nullptr) std::fill_n(block, words, words);
        release(slots[random() % slots.size()].exchange(block));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (auto& slot : slots) release(slot);
  EXPECT_EQ(damaged, 0);
  const std::set<char*> blocks = pinned.take_all(14 * kib);
  EXPECT_EQ(blocks.size(), pinned.survivors.size());
  for (char* block : blocks) pinned.heap.free(block);
  pinned.expect_empty_without_survivors();
}

}  // namespace
}  // namespace memstrata
