#include <gtest/gtest.h>

#include "allocator/workloads/native_heap.hpp"
#include "core/base/random.hpp"
#include "core/base/sizes.hpp"
#include "core/cuda/device.hpp"
#include "core/cuda/resources.cuh"
#include "memstrata/device_heap.cuh"
#include "tests/allocator/light_use.hpp"

namespace memstrata {
namespace {

using heap_detail::Word;

struct Outcome {
  Word blocks;
  Word nulls;
  Word damaged;
};

// A bit for each granule of a heap, which is set while a block has it.
struct Shadow {
  Word* bits;
  Word granules;

  // False if some bit was already so.
  __device__ bool flip(const Word* block, bool takes) const {
    const Word first = reinterpret_cast<Word>(block) / 16;
    const Word end = first + (*block + 15) / 16;
    bool sound = true;
    for (Word w = first / 64; w * 64 < end; ++w) {
      const Word mask = heap_detail::bits_below(min(end - w * 64, Word{64})) &
                        ~heap_detail::bits_below(first > w * 64 ? first - w * 64 : 0);
      const Word before = atomicXor(bits + w % (granules / 64), mask);
      sound = sound && (before & mask) == (takes ? 0 : mask);
    }
    __threadfence();
    return sound;
  }
};

// What a kernel has of a Trial.
struct Side {
  Heap heap;
  Shadow shadow;
  Word* slots;
  Word slot_count;
  Outcome* total;

  __device__ Word* malloc(Word bytes, Outcome& own) const {
    auto* const block = static_cast<Word*>(heap.malloc(bytes));
    ++(block != nullptr ? own.blocks : own.nulls);
    if (block != nullptr) *block = bytes;
    if (block != nullptr && !shadow.flip(block, true)) ++own.damaged;
    return block;
  }

  // Leaves the block in a slot, and frees what any thread had left there.
  __device__ void exchange(Word slot, Word* block, Outcome& own) const {
    const Word left = atomicExch(slots + slot % slot_count, reinterpret_cast<Word>(block));
    auto* const old = reinterpret_cast<Word*>(left);
    __threadfence();
    if (old != nullptr && !shadow.flip(old, false)) ++own.damaged;
    heap.free(old);
  }

  __device__ void add(const Outcome& own) const {
    atomicAdd(&total->blocks, own.blocks);
    atomicAdd(&total->nulls, own.nulls);
    atomicAdd(&total->damaged, own.damaged);
  }
};

__global__ void drain(Side side) {
  Outcome own{};
  side.exchange(blockIdx.x * blockDim.x + threadIdx.x, nullptr, own);
  side.add(own);
}

// A heap, its shadow, and slots in which threads leave blocks for each other.
class Trial {
 public:
  Trial(Word heap_bytes, Word slots)
      : heap_(heap_bytes), granules_(heap_bytes / 16), slots_(slots) {
    cuda::check(cudaMemset(memory_.get(), 0, 8 * words()), "to clear");
  }

  Side side() const {
    Word* const slots = memory_.get() + granules_ / 64;
    return {heap_.get(),
            {memory_.get(), granules_},
            slots,
            slots_,
            reinterpret_cast<Outcome*>(slots + slots_)};
  }

  // Frees what is left, and expects no overlap and no leak.
  Outcome conclude() const {
    drain<<<slots_ / 256, 256>>>(side());
    cuda::synchronize();
    Outcome total{};
    cuda::check(cudaMemcpy(&total, side().total, sizeof(total), cudaMemcpyDeviceToHost), "to read");
    EXPECT_EQ(total.damaged, 0);
    EXPECT_EQ(alloc::describe_leak(heap_.census()).value_or(""), "");
    return total;
  }

 private:
  std::int64_t words() const { return static_cast<std::int64_t>(granules_ / 64 + slots_ + 3); }

  DeviceHeap heap_;
  Word granules_;
  Word slots_;
  std::shared_ptr<Word[]> memory_ = cuda::allocate<Word>(cuda::Space::device, words());
};

// Lanes differ in their trip counts, branches, sizes and heaps, and free each other's blocks.
__global__ void diverge(Side even, Side odd, int size_bits, Word seed) {
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  const Side side = thread % 2 == 0 ? even : odd;
  const Random random(seed, thread);
  Outcome own{};
  for (unsigned step = 0; step < 1 + thread % 23; ++step) {
    const Word bits = random.bits(step);
    const Word words = 1 + (bits >> 40) % (Word{1} << (bits >> 8) % size_bits);
    Word* const block = bits % 3 != 0 ? side.malloc(8 * words, own) : nullptr;
    side.exchange(bits >> 16, block, own);
  }
  side.add(own);
}

// The mallocs that gave null.
Word exchange_blocks(Word heap_bytes, int size_bits, Word seed) {
  const Trial trials[] = {{heap_bytes, 32768}, {heap_bytes, 32768}};
  diverge<<<256, 250>>>(trials[0].side(), trials[1].side(), size_bits, seed);
  Word nulls = 0;
  for (const Trial& trial : trials) {
    const Outcome outcome = trial.conclude();
    EXPECT_GT(outcome.blocks, 500);
    nulls += outcome.nulls;
  }
  return nulls;
}

TEST(DeviceHeap, WorksUnderAnyDivergence) { EXPECT_EQ(exchange_blocks(gib, 10, 1), 0); }

TEST(DeviceHeap, StaysSoundWhenAllSizesExhaustIt) {
  for (Word seed = 1; seed <= 200; ++seed) EXPECT_GT(exchange_blocks(32 * mib, 17, seed), 0);
}

// One block in 4096 is of up to 2 MiB; larger ones take so long to mark that they would fill the
// heap together.
__global__ void mix(Side side, int rounds) {
  const Random random(2, blockIdx.x * blockDim.x + threadIdx.x);
  Outcome own{};
  for (int round = 0; round < rounds; ++round) {
    const Word bits = random.bits(round);
    const Word scale = bits % 4096 == 0 ? 13 + (bits >> 12) % 9 : 3 + (bits >> 12) % 9;
    Word* const block = side.malloc(8 + (bits >> 20) % (Word{1} << scale), own);
    side.exchange(bits >> 40, block, own);
  }
  side.add(own);
}

TEST(DeviceHeap, ABillionMixedOperationsLeaveNoOverlapAndNoLeak) {
  constexpr int threads = 1 << 18;
  const Trial trial(4 * gib, threads);
  mix<<<threads / 256, 256>>>(trial.side(), 1908);
  const Outcome outcome = trial.conclude();
  EXPECT_GE(2 * outcome.blocks, 1'000'000'000);
  EXPECT_EQ(outcome.nulls, 0);
}

// Lanes drift apart while they claim holes. A lane that is left at one of the heap's barriers hangs
// the kernel, because the others wait for it at the end instead of exiting.
__global__ __launch_bounds__(1024) void cycle(Heap heap, std::size_t bytes, int rounds, Word* sum) {
  unsigned blocks = 0;
  for (int round = 0; round < rounds; ++round) {
    auto* const block = static_cast<volatile char*>(heap.malloc(bytes));
    if (block == nullptr) break;
    for (std::size_t n = 0; n < bytes; n += 16) block[n] = 1;
    __threadfence();
    blocks += block[0];
    heap.free(const_cast<char*>(block));
  }
  for (int step = 16; step > 0; step /= 2) blocks += __shfl_down_sync(~0U, blocks, step);
  if (threadIdx.x % 32 == 0) atomicAdd(sum, Word{blocks});
}

// A page's capacity for these sizes is no multiple of 32, so a warp gets both new slots and holes.
TEST(DeviceHeap, LeavesNoLaneBehindWhenAWarpMeetsAgain) {
  const DeviceHeap heap(4 * gib);
  const auto sum = cuda::allocate<Word>(cuda::Space::pinned, 1);
  for (const std::size_t bytes : {48, 68, 112, 160}) {
    sum[0] = 0;
    for (int n = 0; n < 10; ++n) cycle<<<128, 1024>>>(heap.get(), bytes, 200, sum.get());
    EXPECT_TRUE(heap.census().clean()) << bytes;
    EXPECT_EQ(sum[0], 10 * 128 * 1024 * 200) << bytes;
  }
}

// Each thread allocates until the heap is full, and keeps one block in `period`. The others are
// linked through their first words, and `drop_lists` frees them.
__global__ void fill_with_lists(Heap heap, std::size_t bytes, int period, Word* lists) {
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  const Random random(3, thread);
  lists[thread] = 0;
  for (int n = 0; void* const block = heap.malloc(bytes); ++n) {
    if (random.below(n, period) == 0) continue;
    *static_cast<Word*>(block) = lists[thread];
    lists[thread] = reinterpret_cast<Word>(block);
  }
}

__global__ void drop_lists(Heap heap, const Word* lists) {
  for (Word next = lists[blockIdx.x * blockDim.x + threadIdx.x]; next != 0;) {
    auto* const block = reinterpret_cast<Word*>(next);
    next = *block;
    heap.free(block);
  }
}

// Between survivors that are 1000 slots apart on average, about 89% of the room fits 4 KiB.
TEST(DeviceHeap, GivesTheGapsBetweenSurvivorsToALargerSize) {
  const DeviceHeap heap(32 * mib);
  const auto lists = cuda::allocate<Word>(cuda::Space::device, 4096);
  fill_with_lists<<<16, 256>>>(heap.get(), 32, 1000, lists.get());
  drop_lists<<<16, 256>>>(heap.get(), lists.get());
  const std::size_t survivors = heap.census().live_blocks;
  fill_with_lists<<<16, 256>>>(heap.get(), 4 * kib, 1 << 30, lists.get());
  EXPECT_GT(heap.census().live_bytes, 0.8 * 32 * mib);
  EXPECT_EQ(heap.census().damaged_pages, 0);
  drop_lists<<<16, 256>>>(heap.get(), lists.get());
  const Census census = heap.census();
  EXPECT_EQ(census.live_bytes, 32 * survivors);
  EXPECT_EQ(census.damaged_pages + census.misuse.double_frees + census.misuse.foreign_frees, 0);
}

__global__ void count_wrong_quotients(Word* wrong) {
  const unsigned divisor = blockIdx.x + 1;
  for (unsigned dividend = threadIdx.x; dividend <= 65536; dividend += blockDim.x) {
    if (heap_detail::quotient(dividend, divisor) != dividend / divisor) atomicAdd(wrong, 1);
  }
}

TEST(DeviceHeap, DividesExactlyThroughAReciprocal) {
  const auto wrong = cuda::allocate<Word>(cuda::Space::pinned, 1);
  wrong[0] = 0;
  count_wrong_quotients<<<65536, 256>>>(wrong.get());
  cuda::synchronize();
  EXPECT_EQ(wrong[0], 0);
}

__global__ void take(Heap heap, std::size_t bytes) { heap.malloc(bytes); }

TEST(DeviceHeap, RivalsGetAllTheQuartersThatFit) {
  const DeviceHeap heap(256 * mib);
  take<<<8, 4>>>(heap.get(), 64 * mib);
  EXPECT_EQ(heap.census().live_blocks, 3);
  EXPECT_EQ(heap.census().damaged_pages, 0);
}

__global__ void take_often(Heap heap, std::size_t bytes, int times) {
  for (int n = 0; n < times; ++n) heap.malloc(bytes);
}

bool gives_nine_tenths(const DeviceHeap& heap, std::int64_t heap_bytes) {
  const std::size_t before = heap.census().live_blocks;
  take<<<1, 1>>>(heap.get(), heap_bytes / 10 * 9);
  const Census census = heap.census();
  EXPECT_EQ(census.damaged_pages, 0);
  return census.live_blocks == before + 1;
}

TEST(DeviceHeap, KeepsALargeBlockBesideOneThreadsOrWarpsFew) {
  const DeviceHeap heap(gib);
  take_often<<<1, 1>>>(heap.get(), 64 * kib, 64);
  EXPECT_TRUE(gives_nine_tenths(heap, gib));
  heap.clear();
  take_often<<<1, 32>>>(heap.get(), kib, 128);
  EXPECT_TRUE(gives_nine_tenths(heap, gib));
}

// A warp for each request, so that the device decides which ones meet.
__global__ void serve(Heap heap, const testing::Request* requests) {
  const testing::Request request = requests[blockIdx.x];
  if (threadIdx.x < request.lanes) heap.malloc(request.bytes);
}

bool survives(std::int64_t heap_bytes, const std::vector<testing::Request>& requests) {
  const DeviceHeap heap(heap_bytes);
  const auto copy = cuda::allocate<testing::Request>(cuda::Space::device, std::ssize(requests));
  cuda::check(cudaMemcpy(copy.get(), requests.data(), requests.size() * sizeof(requests[0]),
                         cudaMemcpyHostToDevice),
              "to copy the requests");
  serve<<<requests.size(), 32>>>(heap.get(), copy.get());
  std::size_t blocks = 0;
  for (const testing::Request& request : requests) blocks += request.lanes;
  EXPECT_EQ(heap.census().live_blocks, blocks);
  return gives_nine_tenths(heap, heap_bytes);
}

TEST(DeviceHeap, KeepsNineTenthsInOnePieceAfterAnyLightUse) {
  for (const std::int64_t bytes : {gib, 2 * gib}) {
    for (std::uint64_t seed = 0; seed < 12; ++seed) {
      EXPECT_TRUE(survives(bytes, testing::light_use(bytes, 8448, seed))) << bytes << " " << seed;
    }
    for (const unsigned warps : {256, 8448}) {
      EXPECT_TRUE(survives(bytes, testing::every_size_once(bytes, warps))) << bytes << " " << warps;
    }
  }
}

__global__ void misuse(Heap heap) {
  void* const own = heap.malloc(32);
  heap.free(
      reinterpret_cast<void*>(__shfl_sync(~0U, reinterpret_cast<Word>(own), threadIdx.x / 2)));
  if (threadIdx.x == 0) heap.free(&heap);
}

TEST(DeviceHeap, ReportsABlockThatTwoLanesFreeAtOnce) {
  const DeviceHeap heap(mib);
  misuse<<<1, 32>>>(heap.get());
  const Census census = heap.census();
  EXPECT_EQ(census.misuse.double_frees, 16);
  EXPECT_EQ(census.misuse.foreign_frees, 1);
  EXPECT_EQ(census.live_blocks, 16);
}

// Each of the blocks has a page to itself, and all warps free all of them at the same time.
__global__ void take_pages(Heap heap, void** blocks) { blocks[threadIdx.x] = heap.malloc(65536); }
__global__ void free_pages(Heap heap, void* const* blocks) { heap.free(blocks[threadIdx.x]); }

TEST(DeviceHeap, ReportsTheBlocksThatManyWarpsFreeAtOnce) {
  const DeviceHeap heap(32 * mib);
  const auto blocks = cuda::allocate<void*>(cuda::Space::device, 256);
  for (int round = 0; round < 20; ++round) {
    take_pages<<<1, 256>>>(heap.get(), blocks.get());
    free_pages<<<1000, 256>>>(heap.get(), blocks.get());
  }
  const Census census = heap.census();
  EXPECT_EQ(census.misuse.double_frees + census.misuse.foreign_frees, 20 * 999 * 256);
  EXPECT_EQ(census.live_blocks + census.damaged_pages, 0);
}

// The odd lanes free their blocks, and then all lanes do.
__global__ void free_again(Heap heap, Word* second) {
  void* const own = heap.malloc(32);
  if (threadIdx.x == 1) *second = reinterpret_cast<Word>(own);
  if (threadIdx.x == 0) heap.malloc(32);
  __syncwarp();
  if (threadIdx.x % 2 == 1) heap.free(own);
  __syncwarp();
  heap.free(own);
}

TEST(DeviceHeap, ReportsTheDoubleFreesAmongAWarpsSoundOnes) {
  const DeviceHeap heap(mib);
  const auto second = cuda::allocate<Word>(cuda::Space::pinned, 1);
  free_again<<<1, 32>>>(heap.get(), second.get());
  const Census census = heap.census();
  EXPECT_EQ(census.misuse.double_frees, 16);
  EXPECT_EQ(census.misuse.first_address, second[0]);
  EXPECT_EQ(census.live_blocks, 1);
}

}  // namespace
}  // namespace memstrata
