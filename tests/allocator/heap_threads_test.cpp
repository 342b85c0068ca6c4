#include <gtest/gtest.h>

#include <atomic>
#include <random>
#include <thread>
#include <vector>

#include "core/base/sizes.hpp"
#include "memstrata/host_heap.hpp"

namespace memstrata {
namespace {

// Threads swap blocks through shared slots, so that most are freed by another. A block's first and
// last word hold its length. They are plain accesses, which ThreadSanitizer watches.
template <class Owner>
void exchange_in(const Owner& owner, int size_bits, std::size_t slot_count, int steps) {
  const Heap heap = owner.get();
  std::vector<std::atomic<std::size_t*>> slots(slot_count);
  std::atomic<int> damaged = 0;
  const auto release = [&](std::size_t* block) {
    if (block != nullptr && block[block[0] - 1] != block[0]) ++damaged;
    heap.free(block);
  };
  std::vector<std::thread> threads(8);
  for (std::size_t t = 0; t < threads.size(); ++t) {
    threads[t] = std::thread([&, t] {
      std::mt19937_64 random(t);
      for (int step = 0; step < steps; ++step) {
        const std::size_t words = 1 + random() % (std::size_t{1} << random() % size_bits);
        auto* const block = static_cast<std::size_t*>(heap.malloc(8 * words));
        if (block != nullptr) block[0] = block[words - 1] = words;
        release(slots[random() % slots.size()].exchange(block));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_GT(owner.census().live_blocks, 0);
  for (auto& slot : slots) release(slot);
  EXPECT_EQ(damaged, 0);
  EXPECT_TRUE(owner.census().clean());
  EXPECT_NE(heap.malloc(owner.census().capacity_bytes), nullptr);
}

// As on a GPU, every call on this heap goes to the pages.
class UncachedHeap {
 public:
  explicit UncachedHeap(std::size_t bytes)
      : memory_(new char[bytes]), pages_(memory_.get(), bytes) {
    pages_.format(
        [](void* first, int byte, std::size_t count) { std::memset(first, byte, count); });
  }
  Heap get() const { return Heap(pages_); }
  Census census() const { return heap_detail::take_census(pages_); }

 private:
  std::unique_ptr<char[]> memory_;
  heap_detail::Pages pages_;
};

void exchange_blocks(std::size_t heap_bytes, int size_bits, std::size_t slot_count,
                     int steps = 20'000) {
  exchange_in(UncachedHeap(heap_bytes), size_bits, slot_count, steps);
  exchange_in(HostHeap(heap_bytes), size_bits, slot_count, steps);
}

TEST(HeapThreads, SmallBlocks) { exchange_blocks(8 * mib, 8, 4096); }
TEST(HeapThreads, PagesThatKeepChangingClass) { exchange_blocks(2 * mib, 14, 8); }
TEST(HeapThreads, AllSizesInAHeapThatRunsOut) { exchange_blocks(12 * mib, 18, 1024); }
TEST(HeapThreads, RunsThatSpanManyWordsOfTheMap) { exchange_blocks(256 * mib, 24, 32, 3000); }

}  // namespace
}  // namespace memstrata
