#pragma once

#include <cstdint>

#ifdef __HIPCC__
#include <hip/hip_runtime.h>
#endif

#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define MEMSTRATA_HEAP_DEVICE_CODE
#endif

#if defined(__CUDACC__) || defined(__HIPCC__)
#define MEMSTRATA_HEAP_FUNCTION __host__ __device__ __forceinline__
#else
#define MEMSTRATA_HEAP_FUNCTION inline
#endif

// This precedes a loop that seldom runs. Unrolled, it would cost every kernel code and registers.
#ifdef __CUDA_ARCH__
#define MEMSTRATA_HEAP_RARE_LOOP _Pragma("unroll 1")
#else
#define MEMSTRATA_HEAP_RARE_LOOP
#endif

// This file has the atomic and bit operations for GPU and host threads. Under CUDA the atomics are
// relaxed, and `fence` orders them. On the host they are sequentially consistent, because
// ThreadSanitizer does not model fences. An AMD GPU runs the host's form, which is the one that
// ThreadSanitizer checks.
namespace memstrata::heap_detail {

using Word = unsigned long long;
inline constexpr unsigned word_bits = 64;

MEMSTRATA_HEAP_FUNCTION void fence() {
#ifdef __CUDA_ARCH__
  asm volatile("fence.acq_rel.gpu;" ::: "memory");
#endif
}

// These are the two halves of `fence`, where the GPU and the compiler have them. The release half
// waits for the thread's earlier accesses, and the acquire half invalidates the L1 cache.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900 && \
    __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
__device__ __forceinline__ void release_fence() { asm volatile("fence.release.gpu;" ::: "memory"); }
__device__ __forceinline__ void acquire_fence() { asm volatile("fence.acquire.gpu;" ::: "memory"); }
#else
MEMSTRATA_HEAP_FUNCTION void release_fence() { fence(); }
MEMSTRATA_HEAP_FUNCTION void acquire_fence() { fence(); }
#endif

#ifdef __CUDA_ARCH__
__device__ __forceinline__ unsigned load(const unsigned* address) {
  unsigned value;
  asm volatile("ld.relaxed.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(address) : "memory");
  return value;
}

__device__ __forceinline__ Word load(const Word* address) {
  Word value;
  asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(value) : "l"(address) : "memory");
  return value;
}

__device__ __forceinline__ void store(unsigned* address, unsigned value) {
  asm volatile("st.relaxed.gpu.global.u32 [%0], %1;" ::"l"(address), "r"(value) : "memory");
}
#else
template <class T>
MEMSTRATA_HEAP_FUNCTION T load(const T* address) {
  return __atomic_load_n(address, __ATOMIC_SEQ_CST);
}

MEMSTRATA_HEAP_FUNCTION void store(unsigned* address, unsigned value) {
  __atomic_store_n(address, value, __ATOMIC_SEQ_CST);
}
#endif

// Sets `count` words to 0, and one more if `count` is odd. `first` must be aligned to 16 bytes.
MEMSTRATA_HEAP_FUNCTION void clear_words(Word* first, unsigned count) {
  MEMSTRATA_HEAP_RARE_LOOP
  for (const Word* const end = first + count; first < end; first += 2) {
#ifdef __CUDA_ARCH__
    asm volatile("st.relaxed.gpu.global.v2.u64 [%0], {0, 0};" ::"l"(first) : "memory");
#else
    __atomic_store_n(first, 0, __ATOMIC_RELAXED);
    __atomic_store_n(first + 1, 0, __ATOMIC_RELAXED);
#endif
  }
}

// Each read-modify-write operation, from here to compare_and_swap, returns the previous value.
template <class T>
MEMSTRATA_HEAP_FUNCTION T add(T* address, T value) {
#ifdef __CUDA_ARCH__
  return atomicAdd(address, value);
#else
  return __atomic_fetch_add(address, value, __ATOMIC_SEQ_CST);
#endif
}

template <class T>
MEMSTRATA_HEAP_FUNCTION T subtract(T* address, T value) {
  return add(address, T{0} - value);
}

MEMSTRATA_HEAP_FUNCTION Word set_bits(Word* address, Word bits) {
#ifdef __CUDA_ARCH__
  return atomicOr(address, bits);
#else
  return __atomic_fetch_or(address, bits, __ATOMIC_SEQ_CST);
#endif
}

// The acquire_ functions have acquire ordering, which costs less than a fence after a relaxed
// atomic.
MEMSTRATA_HEAP_FUNCTION Word acquire_add(Word* address, Word value) {
#ifdef __CUDA_ARCH__
  Word before;
  asm volatile("atom.acquire.gpu.global.add.u64 %0, [%1], %2;"
               : "=l"(before)
               : "l"(address), "l"(value)
               : "memory");
  return before;
#else
  return add(address, value);
#endif
}

MEMSTRATA_HEAP_FUNCTION Word acquire_bits(Word* address, Word bits) {
#ifdef __CUDA_ARCH__
  Word before;
  asm volatile("atom.acquire.gpu.global.or.b64 %0, [%1], %2;"
               : "=l"(before)
               : "l"(address), "l"(bits)
               : "memory");
  return before;
#else
  return set_bits(address, bits);
#endif
}

MEMSTRATA_HEAP_FUNCTION Word clear_bits(Word* address, Word bits) {
#ifdef __CUDA_ARCH__
  return atomicAnd(address, ~bits);
#else
  return __atomic_fetch_and(address, ~bits, __ATOMIC_SEQ_CST);
#endif
}

MEMSTRATA_HEAP_FUNCTION Word acquire_clear(Word* address, Word bits) {
#ifdef __CUDA_ARCH__
  Word before;
  asm volatile("atom.acquire.gpu.global.and.b64 %0, [%1], %2;"
               : "=l"(before)
               : "l"(address), "l"(~bits)
               : "memory");
  return before;
#else
  return clear_bits(address, bits);
#endif
}

template <class T>
MEMSTRATA_HEAP_FUNCTION T compare_and_swap(T* address, T expected, T desired) {
#ifdef __CUDA_ARCH__
  return atomicCAS(address, expected, desired);
#else
  __atomic_compare_exchange_n(address, &expected, desired, false, __ATOMIC_SEQ_CST,
                              __ATOMIC_SEQ_CST);
  return expected;
#endif
}

MEMSTRATA_HEAP_FUNCTION unsigned count_bits(Word bits) {
#ifdef __CUDA_ARCH__
  return __popcll(bits);
#else
  return __builtin_popcountll(bits);
#endif
}

// lowest_bit and highest_bit return the index of a set bit, so `bits` must not be 0.
MEMSTRATA_HEAP_FUNCTION unsigned lowest_bit(Word bits) {
#ifdef __CUDA_ARCH__
  return __ffsll(static_cast<long long>(bits)) - 1;
#else
  return __builtin_ctzll(bits);
#endif
}

MEMSTRATA_HEAP_FUNCTION unsigned highest_bit(Word bits) {
#ifdef __CUDA_ARCH__
  return 63 - __clzll(static_cast<long long>(bits));
#else
  return 63 - __builtin_clzll(bits);
#endif
}

MEMSTRATA_HEAP_FUNCTION Word bit(unsigned index) { return Word{1} << index; }

MEMSTRATA_HEAP_FUNCTION Word bits_below(unsigned count) {
  return count >= word_bits ? ~Word{0} : bit(count) - 1;
}

MEMSTRATA_HEAP_FUNCTION unsigned smaller(unsigned a, unsigned b) { return a < b ? a : b; }

// Returns the mask of a bitmap's bits [first, end) within its word `w`. The range must overlap that
// word.
MEMSTRATA_HEAP_FUNCTION Word bits_within(unsigned w, unsigned first, unsigned end) {
  const unsigned base = w * word_bits;
  return bits_below(end - base) & ~bits_below(first > base ? first - base : 0);
}

// Returns the bits of `upper` at which a run of `length` set bits ends. A run may begin in `lower`,
// which is the preceding word.
MEMSTRATA_HEAP_FUNCTION Word ends_of_ones(Word upper, Word lower, unsigned length) {
  MEMSTRATA_HEAP_RARE_LOOP
  for (unsigned have = 1; have < length; have *= 2) {
    const unsigned shift = smaller(have, length - have);
    upper &= upper << shift | lower >> (word_bits - shift);
    lower &= lower << shift;
  }
  return upper;
}

// Returns the index of the set bit that has `n` set bits below it, which must exist.
MEMSTRATA_HEAP_FUNCTION unsigned nth_bit(Word bits, unsigned n) {
  const unsigned low = count_bits(bits & 0xffffffffU);
  unsigned index = n < low ? 0 : 32;
  auto part = static_cast<unsigned>(bits >> index);
  n -= n < low ? 0 : low;
  for (unsigned width = 16; width > 0; width /= 2) {
    const unsigned below = count_bits(part & ((1U << width) - 1));
    if (n < below) continue;
    n -= below;
    index += width;
    part >>= width;
  }
  return index;
}

// Returns the lowest `count` set bits of `bits`, or all if there are fewer. `count` must not be 0.
MEMSTRATA_HEAP_FUNCTION Word keep_lowest(Word bits, unsigned count) {
  if (count >= count_bits(bits)) return bits;
  return bits & ((Word{2} << nth_bit(bits, count - 1)) - 1);
}

// Returns dividend / divisor for a dividend up to 2^16. A GPU has no integer division, and this
// takes a quarter of the instructions that the compiler emits for one. The added half keeps the
// exact quotient at least 2^-18 of itself away from an integer, and the error is below 2^-21.
MEMSTRATA_HEAP_FUNCTION unsigned quotient(unsigned dividend, unsigned divisor) {
#ifdef __CUDA_ARCH__
  float reciprocal;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(reciprocal) : "f"(static_cast<float>(divisor)));
  return static_cast<unsigned>((static_cast<float>(dividend) + 0.5F) * reciprocal);
#else
  return dividend / divisor;
#endif
}

MEMSTRATA_HEAP_FUNCTION unsigned remainder(unsigned dividend, unsigned divisor) {
  return dividend - quotient(dividend, divisor) * divisor;
}

// Hashes `seed` to a number below `bound`.
MEMSTRATA_HEAP_FUNCTION unsigned scatter(unsigned seed, unsigned bound) {
  seed *= 0x9e3779b1U;
  seed = (seed ^ (seed >> 15)) * 0x85ebca6bU;
  return static_cast<unsigned>((Word{seed} * bound) >> 32);
}

// A search issues this many independent memory accesses together. Their latencies overlap, but each
// costs two registers in every kernel that calls malloc.
inline constexpr unsigned accesses_at_once = 4;

// This compiler barrier keeps nvcc from hoisting computations on these values, which would raise
// the register pressure of every kernel that calls malloc. With it, Alloc's kernels use 48 and 32
// registers, and one more would lower their occupancy.
template <class... Rest>
MEMSTRATA_HEAP_FUNCTION void compute_from_here([[maybe_unused]] unsigned& value, Rest&... rest) {
#ifdef __CUDA_ARCH__
  asm volatile("" : "+r"(value));
#endif
  (compute_from_here(rest), ...);
}

// A search for a page has registers for this many words at a time. With more, nvcc serializes the
// loads.
inline constexpr unsigned words_per_look = 6;

// Returns whether any bit is set in the words_per_look words at `first`, which must be aligned to
// 16 bytes.
MEMSTRATA_HEAP_FUNCTION bool any_bit(const Word* first) {
  Word any = 0;
  for (unsigned n = 0; n < words_per_look; n += 2) {
#ifdef __CUDA_ARCH__
    Word low;
    Word high;
    asm volatile("ld.relaxed.gpu.global.v2.u64 {%0, %1}, [%2];"
                 : "=l"(low), "=l"(high)
                 : "l"(first + n)
                 : "memory");
    any |= low | high;
#else
    any |= load(first + n) | load(first + n + 1);
#endif
  }
  return any != 0;
}

struct Found {
  unsigned index = 0;
  // This is 0 if every word was 0.
  Word bits = 0;
};

// Returns the first of read(0) to read(count - 1) that is not 0, with its index.
template <class Read>
MEMSTRATA_HEAP_FUNCTION Found first_not_zero(unsigned count, const Read& read) {
  Found found;
  MEMSTRATA_HEAP_RARE_LOOP
  for (unsigned base = 0; base < count && found.bits == 0; base += accesses_at_once) {
    Word words[accesses_at_once];
    for (unsigned n = 0; n < accesses_at_once; ++n)
      words[n] = base + n < count ? read(base + n) : 0;
    for (unsigned n = accesses_at_once; n-- > 0;) {
      if (words[n] != 0) found = {base + n, words[n]};
    }
  }
  return found;
}

}  // namespace memstrata::heap_detail
