#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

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

template <class T, int Bytes>
struct CpuVectorOf {
  // NOLINTNEXTLINE(modernize-use-using): nvcc drops the attribute from an alias.
  typedef T Type __attribute__((vector_size(Bytes)));
};

// This type applies T's operators lane by lane. Only host code may use it.
template <class T, int Bytes = cpu_vector_bytes>
using CpuVector = typename CpuVectorOf<T, Bytes>::Type;

template <class T>
inline constexpr int cpu_lanes = cpu_vector_bytes / sizeof(T);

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

// Adds the upper half of the lanes to the lower, until one is left.
template <class T, int Bytes = cpu_vector_bytes>
T add_lanes(CpuVector<T, Bytes> vector) {
  if constexpr (Bytes == 2 * sizeof(T)) {
    return vector[0] + vector[1];
  } else {
    CpuVector<T, Bytes / 2> halves[2];
    std::memcpy(halves, &vector, sizeof(halves));
    return add_lanes<T, Bytes / 2>(halves[0] + halves[1]);
  }
}

// Returns the lanes `Place` of two vectors, where those of `high` follow those of `low`. nvcc loses
// the expansion of a pack in __builtin_shufflevector, and in a lambda it can neither build a vector
// nor assign to a lane.
template <class T, int... Place>
CpuVector<T> shuffle(CpuVector<T> low, CpuVector<T> high) {
#ifdef __clang__
  return CpuVector<T>{(Place < cpu_lanes<T> ? low : high)[Place % cpu_lanes<T>]...};
#else
  using Integer = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;
  return __builtin_shuffle(low, high, CpuVector<Integer>{Place...});
#endif
}

namespace detail {

template <class Half, int... Lane>
auto concatenate(Half low, Half high, std::integer_sequence<int, Lane...> /*lanes*/) {
  return CpuVector<double, 2 * sizeof(Half)>{low[Lane]..., high[Lane]...};
}

// GCC makes these insertions straight from memory, which it does not for the general form.
#if defined(__AVX__)
inline __m256d concatenate(__m128d low, __m128d high,
                           std::make_integer_sequence<int, 2> /*lanes*/) {
  return _mm256_set_m128d(high, low);
}
#endif
#if defined(__AVX512F__)
inline __m512d concatenate(__m256d low, __m256d high,
                           std::make_integer_sequence<int, 4> /*lanes*/) {
  return _mm512_maskz_insertf64x4(0xff, _mm512_castpd256_pd512(low), high, 1);
}
#endif

// Joins the 16-byte chunks first, first + 2, first + 4 and so on, of a list of pairs.
template <class T, int Bytes, class Pairs>
CpuVector<double, Bytes> alternate_chunks(const Pairs& pair, int first) {
  if constexpr (Bytes > 16) {
    return concatenate(alternate_chunks<T, Bytes / 2>(pair, first),
                       alternate_chunks<T, Bytes / 2>(pair, first + Bytes / 16),
                       std::make_integer_sequence<int, Bytes / 2 / sizeof(double)>());
  } else if constexpr (sizeof(T) == sizeof(double)) {
    CpuVector<double, 16> chunk;
    std::memcpy(&chunk, pair(first), sizeof(chunk));
    return chunk;
  } else {
    double halves[2];
    for (int h = 0; h < 2; ++h) std::memcpy(&halves[h], pair(2 * first + h), sizeof(double));
    return CpuVector<double, 16>{halves[0], halves[1]};
  }
}

// Takes one member of every pair. No value leaves its 16 bytes, which makes the fastest shuffle.
template <int Member, class T, int... Lane>
CpuVector<T> members(CpuVector<double> even, CpuVector<double> odd,
                     std::integer_sequence<int, Lane...> /*lanes*/) {
  constexpr int chunk = 16 / sizeof(T);
  CpuVector<T> low;
  CpuVector<T> high;
  std::memcpy(&low, &even, sizeof(low));
  std::memcpy(&high, &odd, sizeof(high));
  return shuffle<T, (Lane / chunk * chunk + 2 * Lane % chunk + Member +
                     2 * Lane / chunk % 2 * cpu_lanes<T>)...>(low, high);
}

}  // namespace detail

// Loads two adjacent floats or doubles from the address pair(l) into lane l of `firsts` and of
// `seconds`. That takes one load for each lane, where two gathers would take two.
template <class T, class Pairs>
void gather_pairs(const Pairs& pair, CpuVector<T>& firsts, CpuVector<T>& seconds) {
  const auto even = detail::alternate_chunks<T, cpu_vector_bytes>(pair, 0);
  const auto odd = detail::alternate_chunks<T, cpu_vector_bytes>(pair, 1);
  constexpr std::make_integer_sequence<int, cpu_lanes<T>> lanes;
  firsts = detail::members<0, T>(even, odd, lanes);
  seconds = detail::members<1, T>(even, odd, lanes);
}

// Calls function(0) to function(Count - 1) with no loop, so that arrays stay in registers.
template <int Count, class Function>
void for_each_index(const Function& function) {
  if constexpr (Count > 1) for_each_index<Count - 1>(function);
  function(Count - 1);
}

}  // namespace MEMSTRATA_FORM
}  // namespace memstrata
