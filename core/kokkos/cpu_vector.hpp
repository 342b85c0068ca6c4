#pragma once

#include <cstring>

#include "core/kokkos/form.hpp"

#if defined(__SSE2__)
#include <immintrin.h>
#endif

namespace memstrata {
inline namespace MEMSTRATA_FORM {

// This is the widest vector register of the target CPU. Without explicit vectors, the compiler
// takes narrower ones, or none.
#if defined(__AVX512F__)
inline constexpr int cpu_vector_bytes = 64;
#elif defined(__AVX__)
inline constexpr int cpu_vector_bytes = 32;
#elif defined(__ARM_FEATURE_SVE_BITS) && __ARM_FEATURE_SVE_BITS >= 128
inline constexpr int cpu_vector_bytes =
    __ARM_FEATURE_SVE_BITS < 512 ? __ARM_FEATURE_SVE_BITS / 8 : 64;
#else
inline constexpr int cpu_vector_bytes = 16;
#endif

template <class T>
struct CpuVectorOf {
  // NOLINTNEXTLINE(modernize-use-using): nvcc drops the attribute from an alias.
  typedef T Type __attribute__((vector_size(cpu_vector_bytes)));
};

// This type applies T's operators lane by lane. Only host code may use it.
template <class T>
using CpuVector = typename CpuVectorOf<T>::Type;

template <class T>
CpuVector<T> load_vector(const T* first) {
  CpuVector<T> vector;
  std::memcpy(&vector, first, sizeof(vector));
  return vector;
}

template <class T>
void store_vector(T* first, CpuVector<T> vector) {
  std::memcpy(first, &vector, sizeof(vector));
}

// Makes a non-temporal store, which does not first read its line into the caches, if the CPU has
// one. `first` must be aligned to a vector.
template <class T>
void stream_vector(T* first, CpuVector<T> vector) {
#if defined(__AVX512F__)
  __m512i bits;  // nvcc refuses a cast between vector types.
  std::memcpy(&bits, &vector, sizeof(bits));
  _mm512_stream_si512(reinterpret_cast<__m512i*>(first), bits);
#elif defined(__AVX__)
  __m256i bits;
  std::memcpy(&bits, &vector, sizeof(bits));
  _mm256_stream_si256(reinterpret_cast<__m256i*>(first), bits);
#elif defined(__SSE2__)
  __m128i bits;
  std::memcpy(&bits, &vector, sizeof(bits));
  _mm_stream_si128(reinterpret_cast<__m128i*>(first), bits);
#else
  store_vector(first, vector);
#endif
}

// Calls function(0) to function(Count - 1) with no loop, so that arrays stay in registers.
template <int Count, class Function>
void for_each_index(const Function& function) {
  if constexpr (Count > 1) for_each_index<Count - 1>(function);
  function(Count - 1);
}

}  // namespace MEMSTRATA_FORM
}  // namespace memstrata
