#pragma once

#include <atomic>

#include "memstrata/heap/atomics.hpp"

namespace memstrata::heap_detail {

// Groups the active lanes of a warp that pass the same key, so that one leading lane can act for
// its group (warp aggregation). All active lanes must make the same calls. On the host, on an AMD
// GPU and before compute capability 8.0, each thread is a group of its own, so that nothing depends
// on the width of a warp or wavefront.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
class Lanes {
 public:
  // Until group_by is called, each lane is a group of its own.
  __device__ Lanes() : here_(__activemask()) {
    asm("mov.u32 %0, %%laneid;" : "=r"(lane_));
    group_ = 1U << lane_;
  }

  __device__ void group_by(const void* key) {
    group_ = __match_any_sync(here_, reinterpret_cast<Word>(key));
  }

  // Divides each group into parts of at most `most` lanes, and returns the number of this lane's.
  __device__ unsigned split(unsigned most) {
    if (!any_here(size() > most)) return 0;
    const unsigned part = quotient(rank(), most);
    group_ &= __match_any_sync(own_mask(), part);
    return part;
  }

  __device__ unsigned lane() const { return lane_; }
  __device__ bool leads() const { return lane_ == leader(); }
  __device__ unsigned size() const { return __popc(group_); }
  __device__ unsigned rank() const { return __popc(group_ & ((1U << lane_) - 1)); }
  __device__ bool any_here(bool condition) const { return __any_sync(own_mask(), condition) != 0; }
  __device__ void synchronize() const { __syncwarp(own_mask()); }

  // Returns whether this is the lowest lane of its group with this key. Unlike the other calls, one
  // group may make this call without the other active lanes.
  __device__ bool first_with(const void* key) const {
    return (__match_any_sync(group_, reinterpret_cast<Word>(key)) & ((1U << lane_) - 1)) == 0;
  }

  __device__ Word from_leader(Word value) const { return __shfl_sync(own_mask(), value, leader()); }

  __device__ Word unite(Word bits) const {
    if (size() == 1) return bits;
    const Word high = __reduce_or_sync(group_, static_cast<unsigned>(bits >> 32));
    return high << 32 | __reduce_or_sync(group_, static_cast<unsigned>(bits));
  }

 private:
  // Returns the same value as here_. nvcc 13.0 assumes that here_ is uniform across converged
  // lanes, even after two parts of a warp have reconverged. A shuffle then misses its leading lane,
  // or some lanes skip a barrier at which the others wait. Adding the lane's own bit prevents that
  // assumption.
  __device__ unsigned own_mask() const { return here_ | 1U << lane_; }

  __device__ unsigned leader() const { return __ffs(static_cast<int>(group_)) - 1; }

  unsigned here_;
  unsigned group_;
  unsigned lane_;
};
#else
class Lanes {
 public:
  MEMSTRATA_HEAP_FUNCTION void group_by(const void* /*key*/) {}
  MEMSTRATA_HEAP_FUNCTION unsigned split(unsigned /*most*/) { return 0; }
  MEMSTRATA_HEAP_FUNCTION unsigned lane() const { return 0; }
  MEMSTRATA_HEAP_FUNCTION bool leads() const { return true; }
  MEMSTRATA_HEAP_FUNCTION unsigned size() const { return 1; }
  MEMSTRATA_HEAP_FUNCTION unsigned rank() const { return 0; }
  MEMSTRATA_HEAP_FUNCTION bool any_here(bool condition) const { return condition; }
  MEMSTRATA_HEAP_FUNCTION void synchronize() const {}
  MEMSTRATA_HEAP_FUNCTION bool first_with(const void* /*key*/) const { return true; }
  MEMSTRATA_HEAP_FUNCTION Word from_leader(Word value) const { return value; }
  MEMSTRATA_HEAP_FUNCTION Word unite(Word bits) const { return bits; }
};
#endif

// Returns a number that differs between the warps or host threads that run at the same time. It
// only spreads them over the heap, so a collision is harmless. A warp's index in its grid fills the
// shards evenly, and is the same in every launch.
MEMSTRATA_HEAP_FUNCTION unsigned identity() {
#ifdef __CUDA_ARCH__
  const unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  return block * ((blockDim.x * blockDim.y * blockDim.z + 31) / 32) + thread / 32;
#elif defined(__HIP_DEVICE_COMPILE__)
  // The lanes of a wavefront act alone but in lockstep, so with one number they would all collide.
  return blockIdx.x * 1031 + (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
#else
  static std::atomic<unsigned> threads{0};
  thread_local const unsigned own = threads++;
  return own;
#endif
}

MEMSTRATA_HEAP_FUNCTION unsigned lane_identity() { return identity() * 32 + Lanes().lane(); }

// Returns a number that differs between one thread's calls, to spread those over the heap.
MEMSTRATA_HEAP_FUNCTION unsigned moment() {
#ifdef __CUDA_ARCH__
  unsigned cycles;
  asm volatile("mov.u32 %0, %%clock;" : "=r"(cycles));
  return cycles;
#elif defined(__HIP_DEVICE_COMPILE__)
  return static_cast<unsigned>(clock64());
#else
  thread_local unsigned calls = 0;
  return ++calls;
#endif
}

}  // namespace memstrata::heap_detail
