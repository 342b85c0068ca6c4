#include <gtest/gtest.h>
#include <sys/mman.h>

#include <cstring>
#include <memory>
#include <new>

#include "core/base/sizes.hpp"
#include "memstrata/host_heap.hpp"
#include "tests/allocator/light_use.hpp"

namespace memstrata {
namespace {

using namespace heap_detail;
using testing::Request;

// An H100's.
constexpr unsigned gpu_warps = 132 * 64;

// A heap as a GPU's warps use it. No block is touched, so only its records need memory.
class WarpHeap {
 public:
  explicit WarpHeap(std::int64_t bytes) : bytes_(bytes) {
    void* const first = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (first == MAP_FAILED) throw std::bad_alloc();
    memory_.reset(first, [bytes](void* memory) { munmap(memory, bytes); });
    pages_ = Pages(first, bytes);
    if (mprotect(first, pages_.record_bytes(), PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
    pages_.format(
        [](void* start, int byte, std::size_t length) { std::memset(start, byte, length); });
  }

  Heap get() const { return Heap(pages_); }

  void serve(const std::vector<Request>& requests) const {
    for (const Request& request : requests) {
      if (request.bytes > page_bytes) {
        for (unsigned n = 0; n < request.lanes; ++n)
          ASSERT_NE(get().malloc(request.bytes), nullptr);
        continue;
      }
      Taker taker(pages_, class_of(request.bytes), request.warp);
      for (unsigned wanted = request.lanes; wanted > 0;) {
        const Word bits = taker.next(wanted).bits;
        ASSERT_NE(bits, 0);
        wanted -= count_bits(bits);
      }
    }
  }

  bool gives(double share) const {
    void* const block = get().malloc(static_cast<std::size_t>(share * static_cast<double>(bytes_)));
    get().free(block);
    return block != nullptr;
  }

 private:
  std::int64_t bytes_;
  std::shared_ptr<void> memory_;
  Pages pages_;
};

TEST(LargestBlock, SurvivesOneThreadsWholePages) {
  const WarpHeap heap(8 * gib);
  for (int n = 0; n < 64; ++n) ASSERT_NE(heap.get().malloc(64 * kib), nullptr);
  EXPECT_TRUE(heap.gives(0.95));
}

TEST(LargestBlock, SurvivesOneWarpsKibibytes) {
  const WarpHeap heap(8 * gib);
  heap.serve(std::vector<Request>(128, {0, 32, kib}));
  EXPECT_TRUE(heap.gives(0.95));
}

TEST(LargestBlock, IsNineTenthsAfterAnyLightUse) {
  for (std::uint64_t seed = 0; seed < 26; ++seed) {
    const std::int64_t bytes = seed < 2 ? 8 * gib : seed < 8 ? gib : 256 * mib;
    const WarpHeap heap(bytes);
    heap.serve(testing::light_use(bytes, seed < 8 ? gpu_warps : 500, seed));
    EXPECT_TRUE(heap.gives(0.9)) << "seed " << seed;
  }
}

TEST(LargestBlock, IsNineTenthsAfterManyWarpsHaveUsedEverySize) {
  for (const std::int64_t bytes : {256 * mib, 2 * gib}) {
    for (const unsigned warps : {16U, 256U, gpu_warps}) {
      const WarpHeap heap(bytes);
      heap.serve(testing::every_size_once(bytes, warps));
      EXPECT_TRUE(heap.gives(0.9)) << bytes << " B, " << warps << " warps";
    }
  }
}

TEST(LargestBlock, IsThreeQuartersInLightUseAfterHeavyUse) {
  const WarpHeap heap(gib);
  std::vector<void*> blocks(gib / 2 / page_bytes);
  for (void*& block : blocks) block = heap.get().malloc(page_bytes);
  for (void* block : blocks) heap.get().free(block);
  EXPECT_TRUE(heap.gives(0.99));
  heap.serve(testing::every_size_once(gib, gpu_warps));
  EXPECT_TRUE(heap.gives(0.75));
}

TEST(LargestBlock, ShrinksGraduallyBeyondLightUse) {
  const WarpHeap heap(gib);
  heap.serve(std::vector<Request>(gib / 5 / page_bytes, {0, 1, page_bytes}));
  EXPECT_TRUE(heap.gives(0.5));
}

}  // namespace
}  // namespace memstrata
