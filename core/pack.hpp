#pragma once

#include "core/kokkos.hpp"

#if defined(__SSE2__) && !defined(MEMSTRATA_DEVICE_CODE)
#include <immintrin.h>
#endif

namespace memstrata {

// The widest access: 16 bytes for a GPU thread, a cache line for a core. Kokkos aligns arrays to
// 64 bytes, so every pack of an array is aligned.
inline constexpr int pack_bytes = on_gpu ? 16 : 64;

template <class T>
struct alignas(pack_bytes) Pack {
  static constexpr int size = pack_bytes / sizeof(T);
  T lane[size];
};

// `first` is the index of the pack's first element, a multiple of its size.
template <class T>
KOKKOS_FORCEINLINE_FUNCTION Pack<T> load_pack(const T* array, Index first) {
  return *reinterpret_cast<const Pack<T>*>(array + first);
}

template <class T>
KOKKOS_FORCEINLINE_FUNCTION void store_pack(T* array, Index first, const Pack<T>& pack) {
  *reinterpret_cast<Pack<T>*>(array + first) = pack;
}

// A store that does not first read its line into a CPU's caches, where there is such an
// instruction.
template <class T>
KOKKOS_FORCEINLINE_FUNCTION void stream_pack(T* array, Index first, const Pack<T>& pack) {
#if defined(__SSE2__) && !defined(MEMSTRATA_DEVICE_CODE)
  if constexpr (pack_bytes == 64) {
    auto* target = reinterpret_cast<char*>(array + first);
    const auto* source = reinterpret_cast<const char*>(&pack);
#if defined(__AVX512F__)
    _mm512_stream_si512(reinterpret_cast<__m512i*>(target), _mm512_load_si512(source));
#elif defined(__AVX__)
    for (int byte = 0; byte < pack_bytes; byte += 32) {
      _mm256_stream_si256(reinterpret_cast<__m256i*>(target + byte),
                          _mm256_load_si256(reinterpret_cast<const __m256i*>(source + byte)));
    }
#else
    for (int byte = 0; byte < pack_bytes; byte += 16) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(target + byte),
                       _mm_load_si128(reinterpret_cast<const __m128i*>(source + byte)));
    }
#endif
    return;
  }
#endif
  store_pack(array, first, pack);
}

}  // namespace memstrata
