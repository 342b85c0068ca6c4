#pragma once

#include "kernels/stream/workload.hpp"

namespace memstrata::stream {
inline namespace MEMSTRATA_FORM {

// An operation on one element, as the plain and tuned kernels do it.
template <class T, Op op>
struct Element {
  explicit Element(const Arrays<T>& arrays)
      : a(arrays.a.data()),
        b(arrays.b.data()),
        c(arrays.c.data()),
        count(arrays.stream.count),
        key(static_cast<std::uint32_t>(arrays.stream.seed)) {}

  // What is stored, or added to the sum, given x = a[i] and y = b[i].
  KOKKOS_FORCEINLINE_FUNCTION T apply(T x, T y, Index i) const {
    if constexpr (op == Op::mul) return static_cast<T>(q) * x;
    if constexpr (op == Op::add) return x + y;
    if constexpr (op == Op::triad) return x + static_cast<T>(q) * y;
    if constexpr (op == Op::dot) return x * y;
    if constexpr (op == Op::write) {
      // A one-multiply hash: hardware could compress a constant, and a full hash would be the
      // limit.
      const auto word =
          static_cast<std::int32_t>((static_cast<std::uint32_t>(i) + key) * 0x61c88647U);
      return static_cast<T>(word) * static_cast<T>(q * 0x1p-30);
    }
    return x;
  }

  KOKKOS_FORCEINLINE_FUNCTION T at(Index i) const {
    return apply(inputs_of<op> > 0 ? a[i] : 0, inputs_of<op> > 1 ? b[i] : 0, i);
  }

  const T* a;
  const T* b;
  T* c;
  Index count;
  std::uint32_t key;
};

}  // namespace MEMSTRATA_FORM
}  // namespace memstrata::stream
