#include <gtest/gtest.h>

#include <map>
#include <random>
#include <set>
#include <vector>

#include "core/base/sizes.hpp"
#include "memstrata/host_heap.hpp"

namespace memstrata {
namespace {

using namespace heap_detail;

std::vector<void*> fill(const Heap& heap, std::size_t bytes) {
  std::vector<void*> blocks;
  while (void* block = heap.malloc(bytes)) blocks.push_back(block);
  return blocks;
}

TEST(Heap, EverySizeGetsTheSmallestClassThatHoldsIt) {
  for (unsigned bytes = 1; bytes <= page_bytes; ++bytes) {
    const unsigned size_class = class_of(bytes);
    ASSERT_GE(bytes_of(size_class), bytes);
    ASSERT_LT(bytes_of(size_class - 1), bytes);
  }
  EXPECT_EQ(class_of(page_bytes), last_class);
}

TEST(Heap, NthBitAndKeepLowestAgreeWithCounting) {
  std::mt19937_64 random(1);
  for (int draw = 0; draw < 2000; ++draw) {
    const Word run = ~Word{0} >> random() % 64 << random() % 64;
    const Word bits = draw % 2 == 0 ? run : run & random();
    unsigned n = 0;
    for (Word left = bits; left != 0; left &= left - 1, ++n) {
      ASSERT_EQ(nth_bit(bits, n), lowest_bit(left));
      ASSERT_EQ(keep_lowest(bits, n + 1), bits & ~(left & (left - 1)));
    }
  }
}

TEST(Heap, RandomSequencesAgreeWithAModel) {
  for (const unsigned seed : {1, 2, 3}) {
    std::mt19937_64 random(seed);
    const HostHeap owner((3 + 10 * seed) * mib + 12345);
    const Heap heap = owner.get();
    std::map<char*, std::size_t> model;
    std::vector<char*> live;
    int nulls = 0;
    for (int step = 0; step < 40'000; ++step) {
      if (live.empty() || random() % 10 < (step / 5000 % 2 == 0 ? 7U : 3U)) {
        const std::size_t bytes = 1 + random() % (std::size_t{2} << random() % 20);
        auto* const block = static_cast<char*>(heap.malloc(bytes));
        nulls += block == nullptr ? 1 : 0;
        if (block == nullptr) continue;
        ASSERT_EQ(reinterpret_cast<std::uintptr_t>(block) % 16, 0);
        const auto after = model.lower_bound(block);
        ASSERT_TRUE(after == model.end() || block + bytes <= after->first);
        ASSERT_TRUE(after == model.begin() ||
                    std::prev(after)->first + std::prev(after)->second <= block);
        block[0] = block[bytes - 1] = 1;
        model[block] = bytes;
        live.push_back(block);
      } else {
        std::swap(live[random() % live.size()], live.back());
        heap.free(live.back());
        model.erase(live.back());
        live.pop_back();
      }
      if (step % 997 != 0) continue;
      ASSERT_EQ(owner.census().live_blocks, model.size());
      ASSERT_EQ(owner.census().damaged_pages, 0);
    }
    EXPECT_GT(nulls, 0) << "the heap was never full";
    for (char* block : live) heap.free(block);
    EXPECT_TRUE(owner.census().clean());
  }
}

TEST(Heap, MemoryFreedAtOneSizeServesAnyOther) {
  const HostHeap owner(16 * mib);
  const std::size_t capacity = owner.census().capacity_bytes;
  EXPECT_GT(capacity, 16 * mib * 0.98);
  for (const std::size_t bytes : {64 * kib, std::int64_t{32}, 4 * mib, 4 * kib, 128 * kib}) {
    const std::vector<void*> blocks = fill(owner.get(), bytes);
    EXPECT_EQ(blocks.size(), capacity / bytes) << bytes;
    for (void* block : blocks) owner.get().free(block);
  }
  EXPECT_NE(owner.get().malloc(capacity), nullptr);
}

TEST(Heap, AFullHeapFindsItsLastFreeBlock) {
  const HostHeap owner(8 * mib);
  const std::vector<void*> blocks = fill(owner.get(), 48);
  for (const std::size_t place : {std::size_t{0}, blocks.size() / 3, blocks.size() - 1}) {
    owner.get().free(blocks[place]);
    EXPECT_EQ(owner.get().malloc(40), blocks[place]);
    EXPECT_EQ(owner.get().malloc(40), nullptr);
  }
}

TEST(Heap, SmallBlocksLeaveRoomForAHugeOne) {
  const HostHeap owner(256 * mib);
  for (std::size_t n = 0; n < 10'000; ++n) ASSERT_NE(owner.get().malloc(1 + n % 4096), nullptr);
  EXPECT_NE(owner.get().malloc(128 * mib), nullptr);
}

TEST(Heap, SmallBlocksFindThePagesAboveARun) {
  const HostHeap owner(64 * mib);
  const Heap heap = owner.get();
  void* const upper = heap.malloc(4 * mib);
  ASSERT_NE(heap.malloc(owner.census().capacity_bytes - 4 * mib), nullptr);
  EXPECT_EQ(heap.malloc(1), nullptr);
  heap.free(upper);
  EXPECT_EQ(fill(heap, 4 * kib).size(), 1024);
  EXPECT_EQ(owner.census().damaged_pages, 0);
}

TEST(Heap, ImpossibleSizesGiveNull) {
  const HostHeap owner(mib);
  for (const std::size_t bytes : {std::size_t{0}, std::size_t{mib}, SIZE_MAX}) {
    EXPECT_EQ(owner.get().malloc(bytes), nullptr);
  }
  EXPECT_THROW(HostHeap(mib - 1), std::invalid_argument);
}

TEST(Heap, DoubleAndForeignFreesAreReportedAndHarmless) {
  const HostHeap owner(4 * mib);
  const Heap heap = owner.get();
  auto* const kept = static_cast<char*>(heap.malloc(64));
  auto* const run = static_cast<char*>(heap.malloc(200'000));
  void* first_twice = nullptr;
  for (const std::size_t bytes : {64, 1000, 300'000}) {
    void* const block = heap.malloc(bytes);
    if (first_twice == nullptr) first_twice = block;
    heap.free(block);
    heap.free(block);
  }
  alignas(16) char outside = 0;
  for (char* address : {&outside, kept + 1, kept + 16, run + 16, run + page_bytes}) {
    heap.free(address);
  }
  heap.free(nullptr);
  const Census census = owner.census();
  EXPECT_EQ(census.misuse.double_frees, 3);
  EXPECT_EQ(census.misuse.foreign_frees, 5);
  EXPECT_EQ(census.misuse.first_address, reinterpret_cast<Word>(first_twice));
  EXPECT_EQ(census.live_blocks, 2);
  EXPECT_EQ(census.damaged_pages, 0);
}

// These tests reach the pages without the caches of a HostHeap, as a GPU does.
class HeapPages : public ::testing::Test {
 protected:
  HeapPages() {
    pages.format([](void* first, int byte, std::size_t bytes) { std::memset(first, byte, bytes); });
  }

  unsigned page_of(const void* block) const {
    return static_cast<unsigned>((static_cast<const char*>(block) - pages.first) / page_bytes);
  }

  std::vector<char> memory = std::vector<char>(2 * mib);
  Pages pages{memory.data(), memory.size()};
  Heap heap{pages};
};

TEST_F(HeapPages, ASlotThatWasNeverHandedOutCannotBeFreed) {
  auto* const block = static_cast<char*>(heap.malloc(64));
  heap.free(block + 64);
  EXPECT_EQ(take_census(pages).misuse.double_frees, 1);
  EXPECT_EQ(take_census(pages).live_blocks, 1);
  EXPECT_EQ(take_census(pages).damaged_pages, 0);
}

// The second free has checked the page's state before the first one emptied the page.
TEST_F(HeapPages, ADoubleFreeThatRacesWithThePagesLastFreeIsRefused) {
  void* const block = heap.malloc(64);
  heap.free(block);
  release_slots(pages, page_of(block), 0, bit(0), 64);
  const Census census = take_census(pages);
  EXPECT_EQ(census.misuse.double_frees, 1);
  EXPECT_EQ(census.live_blocks + census.damaged_pages, 0);
}

TEST_F(HeapPages, TicketsNeverWrapAroundToSlotsInUse) {
  const std::vector<void*> all = fill(heap, 4 * kib);
  Word& state = *pages.state_of(page_of(all[5]));
  state |= Word{0xfffffff0} << 32;
  for (int round = 0; round < 40; ++round) {
    heap.free(all[5]);
    ASSERT_EQ(heap.malloc(4 * kib), all[5]);
  }
  EXPECT_EQ(take_census(pages).damaged_pages, 0);
}

TEST_F(HeapPages, AStaleCursorTakesNoSlotFromAnotherSize) {
  std::vector<void*> all = fill(heap, 64 * kib);
  heap.free(all.back());
  heap.free(heap.malloc(48));
  ASSERT_EQ(heap.malloc(kib), all.back());
  heap.free(all.front());
  EXPECT_EQ(heap.malloc(48), all.front());
  EXPECT_EQ(take_census(pages).damaged_pages, 0);
  std::size_t in_that_page = 0;
  for (void* block : fill(heap, kib)) in_that_page += page_of(block) == page_of(all.back()) ? 1 : 0;
  EXPECT_EQ(in_that_page, 63);
}

TEST_F(HeapPages, AGroupGetsAllItsBlocksFromPagesWithHoles) {
  const std::vector<void*> all = fill(Heap(pages), 320);
  std::set<void*> holes;
  for (std::size_t n = 0; n < all.size(); n += 1 + n % 41) holes.insert(all[n]);
  for (void* block : holes) Heap(pages).free(block);
  while (!holes.empty()) {
    Taker taker(pages, class_of(320), holes.size());
    for (unsigned wanted = smaller(32, holes.size()); wanted > 0;) {
      Batch batch = taker.next(wanted);
      ASSERT_NE(batch.bits, 0);
      for (; batch.bits != 0; batch.bits &= batch.bits - 1, --wanted) {
        ASSERT_EQ(holes.erase(batch.first + 320 * lowest_bit(batch.bits)), 1);
      }
    }
  }
  EXPECT_EQ(take_census(pages).damaged_pages, 0);
}

}  // namespace
}  // namespace memstrata
