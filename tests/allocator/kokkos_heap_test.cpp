#include "memstrata/kokkos_heap.hpp"

#include <gtest/gtest.h>

#include <cstdint>
#include <stdexcept>

#include "core/base/sizes.hpp"

namespace memstrata {
namespace {

TEST(KokkosHeap, RefusesASizeOutsideItsLimits) {
  for (const std::size_t bytes :
       {std::size_t{0}, std::size_t{mib - 1}, std::size_t{16 * tib + 1}, std::size_t{SIZE_MAX}}) {
    EXPECT_THROW(KokkosHeap<>{bytes}, std::invalid_argument) << bytes;
  }
}

// The host's threads can call this heap directly, whatever the backend.
TEST(KokkosHeap, CountsNoCachedBlockAsLive) {
  const KokkosHeap<Kokkos::HostSpace> owner(4 * mib);
  const Heap heap = owner.get();
  void* blocks[100];
  for (void*& block : blocks) block = heap.malloc(48);
  EXPECT_EQ(owner.census().live_blocks, 100);
  for (void* block : blocks) heap.free(block);
  EXPECT_TRUE(owner.census().clean());
}

TEST(KokkosHeap, ClearingFreesEveryBlock) {
  const KokkosHeap<Kokkos::HostSpace> owner(4 * mib);
  const Heap heap = owner.get();
  ASSERT_NE(heap.malloc(48), nullptr);
  ASSERT_NE(heap.malloc(mib), nullptr);
  owner.clear();
  EXPECT_TRUE(owner.census().clean());
  EXPECT_NE(heap.malloc(owner.census().capacity_bytes), nullptr);
}

}  // namespace
}  // namespace memstrata
