#pragma once

#include "core/sparse/spmv/tiled_pattern.hpp"

// The ways of loading by which the GPU's multiplication goes beyond portable code.
namespace memstrata::sparse {

template <class T, int Count>
struct alignas(sizeof(T) * Count) Packed {
  T item[Count];
};

// Loads data that is read once, and leaves the L1 cache to x. The data either bypasses that cache,
// or is the first to be evicted from it.
template <bool Bypasses, class T>
KOKKOS_FORCEINLINE_FUNCTION T load_once(const T* address) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 700
  if constexpr (Bypasses && sizeof(T) == 16) {
    uint4 bits;
    asm volatile("ld.global.nc.L1::no_allocate.v4.u32 {%0,%1,%2,%3}, [%4];"
                 : "=r"(bits.x), "=r"(bits.y), "=r"(bits.z), "=r"(bits.w)
                 : "l"(address));
    return same_bits<T>(bits);
  } else {
    using Bits = std::conditional_t<sizeof(T) == 16, uint4,
                                    std::conditional_t<sizeof(T) == 8, uint2, unsigned>>;
    return same_bits<T>(__ldcs(reinterpret_cast<const Bits*>(address)));
  }
#else
  return *address;
#endif
}

// Copies items into a team's scratch. From Ampere on, the copies are asynchronous and need no
// registers.
template <class T>
class ScratchCopier {
 public:
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  __device__ explicit ScratchCopier(T* scratch) : scratch_(__cvta_generic_to_shared(scratch)) {
    asm("" : "+r"(scratch_));  // Otherwise the address is computed again for each copy.
  }
  __device__ void start(bool is_needed, unsigned place, const T* source) const {
    if (is_needed)
      asm volatile(
          "cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(scratch_ + place * unsigned{sizeof(T)}),
          "l"(source), "n"(sizeof(T)));
  }
  __device__ static void wait() { asm volatile("cp.async.wait_all;" ::: "memory"); }

 private:
  unsigned scratch_;
#else
  KOKKOS_FUNCTION explicit ScratchCopier(T* scratch) : scratch_(scratch) {}
  KOKKOS_FUNCTION void start(bool is_needed, unsigned place, const T* source) const {
    const T item = *source;
    if (is_needed) scratch_[place] = item;
  }
  KOKKOS_FUNCTION static void wait() {}

 private:
  T* scratch_;
#endif
};

}  // namespace memstrata::sparse
