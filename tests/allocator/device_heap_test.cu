#include <gtest/gtest.h>

#include "core/base/random.hpp"
#include "core/base/sizes.hpp"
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

__device__ void check_and_free(Heap heap, Word* block, Outcome* outcome) {
  if (block == nullptr) return;
  const Word words = block[0] >> 32;
  if (block[words - 1] != block[0]) atomicAdd(&outcome->damaged, 1);
  heap.free(block);
}

// Lanes differ in their trip counts, branches, sizes and heaps, and free each other's blocks.
__global__ void diverge(Heap even, Heap odd, Word* slots, int slot_count, int size_bits,
                        Outcome* outcome) {
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  const Heap heap = thread % 2 == 0 ? even : odd;
  const Random random(1, thread);
  for (unsigned step = 0; step < 1 + thread % 23; ++step) {
    const Word bits = random.bits(step);
    Word* block = nullptr;
    if (bits % 3 != 0) {
      const Word words = 1 + (bits >> 40) % (Word{1} << (bits >> 8) % size_bits);
      block = static_cast<Word*>(heap.malloc(8 * words));
      atomicAdd(block != nullptr ? &outcome->blocks : &outcome->nulls, 1);
      if (block != nullptr) block[0] = block[words - 1] = words << 32 | thread;
      __threadfence();
    }
    Word* const slot = slots + (bits >> 16) % (slot_count / 2) * 2 + thread % 2;
    auto* const old = reinterpret_cast<Word*>(atomicExch(slot, reinterpret_cast<Word>(block)));
    __threadfence();
    check_and_free(heap, old, outcome);
  }
}

__global__ void drain(Heap even, Heap odd, Word* slots, Outcome* outcome) {
  const unsigned slot = blockIdx.x * blockDim.x + threadIdx.x;
  check_and_free(slot % 2 == 0 ? even : odd, reinterpret_cast<Word*>(slots[slot]), outcome);
}

Outcome exchange_blocks(std::size_t heap_bytes, int size_bits) {
  constexpr int slot_count = 65536;
  const DeviceHeap even(heap_bytes);
  const DeviceHeap odd(heap_bytes);
  const auto slots = cuda::allocate<Word>(cuda::Space::device, slot_count + 3);
  auto* const counts = reinterpret_cast<Outcome*>(slots.get() + slot_count);
  cuda::check(cudaMemset(slots.get(), 0, 8 * (slot_count + 3)), "to clear");
  diverge<<<256, 250>>>(even.get(), odd.get(), slots.get(), slot_count, size_bits, counts);
  drain<<<slot_count / 256, 256>>>(even.get(), odd.get(), slots.get(), counts);
  Outcome outcome{};
  cuda::check(cudaMemcpy(&outcome, counts, sizeof(outcome), cudaMemcpyDeviceToHost), "to read");
  EXPECT_GT(outcome.blocks, 1000);
  EXPECT_EQ(outcome.damaged, 0);
  EXPECT_TRUE(even.census().clean());
  EXPECT_TRUE(odd.census().clean());
  return outcome;
}

TEST(DeviceHeap, WorksUnderAnyDivergence) { EXPECT_EQ(exchange_blocks(gib, 10).nulls, 0); }

TEST(DeviceHeap, StaysSoundWhenAllSizesExhaustIt) {
  EXPECT_GT(exchange_blocks(32 * mib, 17).nulls, 0);
}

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

// Each round allocates a block, and frees what any thread has left in a random slot. One block in
// 4096 is of up to 2 MiB; larger ones take so long to mark that they would fill the heap together.
// With no rounds, a thread only empties its own slot.
__global__ void mix(Heap heap, Shadow shadow, Word* slots, int rounds, Outcome* outcome) {
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  const Random random(2, thread);
  Outcome own{};
  for (int round = 0; round < max(rounds, 1); ++round) {
    const Word bits = random.bits(round);
    Word* block = nullptr;
    if (rounds > 0) {
      const Word scale = bits % 4096 == 0 ? 13 + (bits >> 12) % 9 : 3 + (bits >> 12) % 9;
      const Word bytes = 8 + (bits >> 20) % (Word{1} << scale);
      block = static_cast<Word*>(heap.malloc(bytes));
      ++(block != nullptr ? own.blocks : own.nulls);
      if (block != nullptr) *block = bytes;
      if (block != nullptr && !shadow.flip(block, true)) ++own.damaged;
    }
    Word* const slot = slots + (rounds > 0 ? (bits >> 40) % (gridDim.x * blockDim.x) : thread);
    auto* const old = reinterpret_cast<Word*>(atomicExch(slot, reinterpret_cast<Word>(block)));
    __threadfence();
    if (old != nullptr && !shadow.flip(old, false)) ++own.damaged;
    heap.free(old);
  }
  atomicAdd(&outcome->blocks, own.blocks);
  atomicAdd(&outcome->nulls, own.nulls);
  atomicAdd(&outcome->damaged, own.damaged);
}

TEST(DeviceHeap, ABillionMixedOperationsLeaveNoOverlapAndNoLeak) {
  constexpr int threads = 1 << 18;
  constexpr Word granules = 4 * gib / 16;
  constexpr std::int64_t words = granules / 64 + threads + 3;
  const DeviceHeap heap(16 * granules);
  const auto memory = cuda::allocate<Word>(cuda::Space::device, words);
  cuda::check(cudaMemset(memory.get(), 0, 8 * words), "to clear");
  Word* const slots = memory.get() + granules / 64;
  auto* const counts = reinterpret_cast<Outcome*>(slots + threads);
  for (const int rounds : {1908, 0}) {
    mix<<<threads / 256, 256>>>(heap.get(), {memory.get(), granules}, slots, rounds, counts);
  }
  Outcome outcome{};
  cuda::check(cudaMemcpy(&outcome, counts, sizeof(outcome), cudaMemcpyDeviceToHost), "to read");
  EXPECT_GE(2 * outcome.blocks, 1'000'000'000);
  EXPECT_EQ(outcome.nulls, 0);
  EXPECT_EQ(outcome.damaged, 0);
  EXPECT_TRUE(heap.census().clean());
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

}  // namespace
}  // namespace memstrata
