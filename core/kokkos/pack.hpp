#pragma once

#include "core/kokkos/cpu_vector.hpp"
#include "core/kokkos/kokkos.hpp"

namespace memstrata {
inline namespace MEMSTRATA_FORM {

// A pack is the widest access: 16 bytes for a GPU thread, and a cache line for a core. Kokkos
// aligns arrays to 64 bytes, so every pack of an array is aligned.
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

// Stores the pack past the caches on a CPU, and as usual on a GPU.
template <class T>
KOKKOS_FORCEINLINE_FUNCTION void stream_pack(T* array, Index first, const Pack<T>& pack) {
#ifdef MEMSTRATA_DEVICE_CODE
  store_pack(array, first, pack);
#else
  for (int l = 0; l < Pack<T>::size; l += cpu_vector_bytes / sizeof(T)) {
    stream_vector(array + first + l, load_vector(pack.lane + l));
  }
#endif
}

}  // namespace MEMSTRATA_FORM
}  // namespace memstrata
