#pragma once

#include <cstring>

namespace memstrata {

// The widest register that the compiler may use. Left to itself it takes narrower ones, or none.
#if defined(__AVX512F__)
inline constexpr int cpu_vector_bytes = 64;
#elif defined(__AVX__)
inline constexpr int cpu_vector_bytes = 32;
#else
inline constexpr int cpu_vector_bytes = 16;
#endif

template <class T>
struct CpuVectorOf {
  // NOLINTNEXTLINE(modernize-use-using): nvcc drops the attribute from an alias.
  typedef T Type __attribute__((vector_size(cpu_vector_bytes)));
};

// Has T's operators, lane by lane. For host code only.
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

}  // namespace memstrata
