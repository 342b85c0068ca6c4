#include <gtest/gtest.h>

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <atomic>
#include <cerrno>
#include <latch>
#include <set>
#include <thread>
#include <vector>

#include "core/base/sizes.hpp"
#include "memstrata/host_heap.hpp"

namespace memstrata {
namespace {

// Leaves free blocks of many sizes in this thread's caches.
void stock_caches(const Heap& heap) {
  std::vector<void*> blocks(1000);
  for (std::size_t n = 0; n < blocks.size(); ++n) blocks[n] = heap.malloc(1 + n * 37 % 4096);
  for (void* block : blocks) heap.free(block);
}

TEST(HeapCaches, WhatAnIdleOrEndedThreadHoldsServesOthers) {
  const HostHeap owner(8 * mib);
  const Heap heap = owner.get();
  const std::size_t capacity = owner.census().capacity_bytes;
  std::latch stocked(1);
  std::latch done(1);
  std::thread idle([&] {
    stock_caches(heap);
    stocked.count_down();
    done.wait();
    stock_caches(heap);
  });
  stocked.wait();
  std::thread(stock_caches, heap).join();
  void* const whole = heap.malloc(capacity);
  EXPECT_NE(whole, nullptr);
  heap.free(whole);
  done.count_down();
  idle.join();

  std::size_t blocks = 0;
  while (heap.malloc(64) != nullptr) ++blocks;
  EXPECT_EQ(blocks, capacity / 64);
}

// Makes membarrier fail for the calling thread, as a sandbox can. Returns false if Linux has no
// such filters.
bool refuse_membarrier() {
  sock_filter steps[] = {{BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)},
                         {BPF_JMP | BPF_JEQ | BPF_K, 0, 1, SYS_membarrier},
                         {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ERRNO | EPERM},
                         {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW}};
  const sock_fprog filter{std::size(steps), steps};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

TEST(HeapCaches, NoMemoryIsLostWhereMembarrierIsRefused) {
  const HostHeap earlier(8 * mib);
  const std::size_t capacity = earlier.census().capacity_bytes;
  // The filter ends with this thread.
  std::thread([&] {
    if (!refuse_membarrier()) GTEST_SKIP() << "seccomp is not available";
    stock_caches(earlier.get());
    void* const whole = earlier.get().malloc(capacity);
    EXPECT_NE(whole, nullptr);
    earlier.get().free(whole);
    std::thread(stock_caches, earlier.get()).join();
    EXPECT_TRUE(earlier.census().clean());

    const HostHeap later(8 * mib);
    std::thread(stock_caches, later.get()).join();
    EXPECT_NE(later.get().malloc(capacity), nullptr);
  }).join();
}

TEST(HeapCaches, ABlockInAnotherThreadsCacheCannotBeFreedAgain) {
  const HostHeap owner(mib);
  const Heap heap = owner.get();
  void* const block = heap.malloc(32);
  heap.free(block);
  // The check must not depend on what a freed block holds.
  std::memset(block, 0, 32);
  std::thread([&] { heap.free(block); }).join();
  std::set<void*> blocks;
  while (void* next = heap.malloc(32)) ASSERT_TRUE(blocks.insert(next).second);
  EXPECT_EQ(owner.census().misuse.double_frees, 1);
  EXPECT_EQ(owner.census().live_blocks, blocks.size());
}

TEST(HeapCaches, OfTwoThreadsThatFreeABlockAtOnceOneIsRefused) {
  const HostHeap owner(4 * mib);
  const Heap heap = owner.get();
  std::vector<void*> blocks(20'000);
  for (void*& block : blocks) block = heap.malloc(16);
  std::latch ready(2);
  std::latch freed(2);
  // The threads share their place in the list, so that they stay at the same block.
  std::atomic<std::size_t> place = 0;
  std::atomic<std::size_t> frees = 0;
  const auto free_all = [&](std::vector<void*>* reused) {
    ready.arrive_and_wait();
    for (std::size_t n = place; n < blocks.size(); n = place) {
      heap.free(blocks[n]);
      place.compare_exchange_strong(n, n + 1);
      ++frees;
    }
    // A block that both caches had accepted would now be given to both threads.
    freed.arrive_and_wait();
    for (void*& block : *reused) block = heap.malloc(16);
  };
  std::vector<void*> ours(128);
  std::vector<void*> theirs(128);
  std::thread other(free_all, &theirs);
  free_all(&ours);
  other.join();
  std::set<void*> distinct(ours.begin(), ours.end());
  distinct.insert(theirs.begin(), theirs.end());
  EXPECT_EQ(distinct.size(), 256);
  const Census census = owner.census();
  EXPECT_EQ(census.misuse.double_frees + census.misuse.foreign_frees, frees - blocks.size());
  EXPECT_EQ(census.live_blocks, 256);
  EXPECT_EQ(census.damaged_pages, 0);
}

// Each failing malloc empties the caches of the threads that are using them.
TEST(HeapCaches, StealingNeverGivesABlockToTwoThreads) {
  const HostHeap owner(2 * mib);
  const Heap heap = owner.get();
  std::atomic<int> damaged = 0;
  std::atomic<bool> stop = false;
  const auto work = [&](std::size_t stamp) {
    while (!stop) {
      std::size_t* blocks[8];
      for (std::size_t*& block : blocks)
        *(block = static_cast<std::size_t*>(heap.malloc(16))) = ++stamp;
      for (std::size_t n = 0; n < 8; ++n) {
        if (*blocks[n] != stamp - 7 + n) ++damaged;
        heap.free(blocks[n]);
      }
    }
  };
  std::thread first(work, 0);
  std::thread second(work, gib);
  for (int n = 0; n < 5000; ++n) {
    EXPECT_EQ(heap.malloc(2 * mib), nullptr);
    if (n % 250 == 0) std::this_thread::yield();
  }
  stop = true;
  first.join();
  second.join();
  EXPECT_EQ(damaged, 0);
  EXPECT_TRUE(owner.census().clean());
}

// The destructor runs after the thread has given up its caches.
TEST(HeapCaches, AThreadThatIsEndingCanStillAllocate) {
  struct Holder {
    Heap heap;
    void* block = nullptr;
    ~Holder() {
      heap.free(block);
      stock_caches(heap);
    }
  };
  const HostHeap owner(8 * mib);
  std::thread([&] {
    thread_local Holder holder{owner.get()};
    holder.block = holder.heap.malloc(100);
  }).join();
  EXPECT_TRUE(owner.census().clean());
}

TEST(HeapCaches, ClearingForgetsCachedAndLiveBlocks) {
  const HostHeap owner(8 * mib);
  const Heap heap = owner.get();
  stock_caches(heap);
  void* const before = heap.malloc(48);
  owner.clear();
  heap.free(before);
  EXPECT_EQ(owner.census().misuse.double_frees, 1);
  EXPECT_NE(heap.malloc(owner.census().capacity_bytes), nullptr);
  EXPECT_EQ(heap.malloc(48), nullptr);
}

}  // namespace
}  // namespace memstrata
