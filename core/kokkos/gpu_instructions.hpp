#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "core/base/portable.hpp"
#include "core/base/stopwatch.hpp"

// These functions wrap instructions that only CUDA has. On other backends the loads go through
// the caches, so a case that depends on a bypass asks Device::bypasses_l1 first.
namespace memstrata {

#ifdef MEMSTRATA_BACKEND_CUDA
inline constexpr bool has_cycle_counter = true;
#else
inline constexpr bool has_cycle_counter = false;
#endif

// Returns the multiprocessor's clock. It returns 0 on a CPU, whose time stamp counter ticks at
// another rate than its core.
MEMSTRATA_PORTABLE std::int64_t cycle_count() {
#ifdef __CUDA_ARCH__
  return clock64();
#else
  return 0;
#endif
}

// Lets about a microsecond pass, in which the thread does as little as it can.
MEMSTRATA_PORTABLE void nap() {
#ifdef __CUDA_ARCH__
  __nanosleep(1000);
#elif !defined(__HIP_DEVICE_COMPILE__) && !defined(__SYCL_DEVICE_ONLY__)
  for (const Stopwatch stopwatch; stopwatch.seconds() < 1e-6;) {
  }
#endif
}

// Loads a pointer past every cache of the GPU.
template <class T>
MEMSTRATA_PORTABLE T* load_uncached(T* const* address) {
#ifdef __CUDA_ARCH__
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<T*>(__ldcv(reinterpret_cast<const unsigned long long*>(address)));
#else
  return *static_cast<T* const volatile*>(address);
#endif
}

// Loads 8 or 16 bytes of device memory, through L1 or past it.
template <bool BypassL1, class T>
MEMSTRATA_PORTABLE T load_global(const T* address) {
#ifdef __CUDA_ARCH__
  using Bits = std::conditional_t<sizeof(T) == 16, uint4, unsigned long long>;
  static_assert(sizeof(T) == sizeof(Bits));
  const auto* source = reinterpret_cast<const Bits*>(address);
  __builtin_assume(__isGlobal(source));
  const Bits bits = BypassL1 ? __ldcg(source) : *source;
  T value;
  memcpy(&value, &bits, sizeof(T));
  return value;
#else
  return *address;
#endif
}

// Adds the word to the sum, in a way that CUDA's compiler cannot reassociate.
MEMSTRATA_PORTABLE std::uint64_t add_in_order(std::uint64_t sum, std::uint64_t word) {
  sum += word;
#ifdef __CUDA_ARCH__
  asm("" : "+l"(sum));
#endif
  return sum;
}

}  // namespace memstrata
