#pragma once

#include "kernels/gather/inputs.hpp"

namespace memstrata::gather {

// x + b x
template <class T>
KOKKOS_FORCEINLINE_FUNCTION T step(const T& x, const T& b) {
  if constexpr (is_complex<T>) {
    // In this order it is four fused multiply-adds; the library's operators make six instructions.
    return {x.real() + b.real() * x.real() - b.imag() * x.imag(),
            x.imag() + b.real() * x.imag() + b.imag() * x.real()};
  } else {
    return x + b * x;
  }
}

// The arithmetic of `Lanes` indices at once: adds the chains of a[m] and b[m] to sums[m % Sums].
// The lanes supply the independent instructions and share the cost of the loops, so U and F need
// not be known when compiling.
template <class T, int Lanes, int Sums>
KOKKOS_FORCEINLINE_FUNCTION void add_chains(T (&a)[Lanes], const T (&b)[Lanes], int U, int F,
                                            T (&sums)[Sums]) {
  MEMSTRATA_NO_UNROLL
  for (int u = 1;; ++u) {
    T x[Lanes];
    MEMSTRATA_UNROLL
    for (int m = 0; m < Lanes; ++m) x[m] = step(a[m], b[m]);
    int f = 1;
    MEMSTRATA_NO_UNROLL
    for (; f + 4 <= F; f += 4) {
      MEMSTRATA_UNROLL
      for (int m = 0; m < Lanes; ++m) x[m] = step(step(step(step(x[m], b[m]), b[m]), b[m]), b[m]);
    }
    MEMSTRATA_NO_UNROLL
    for (; f < F; ++f) {
      MEMSTRATA_UNROLL
      for (int m = 0; m < Lanes; ++m) x[m] = step(x[m], b[m]);
    }
    MEMSTRATA_UNROLL
    for (int m = 0; m < Lanes; ++m) sums[m % Sums] += x[m];
    if (u == U) return;
    MEMSTRATA_UNROLL
    for (int m = 0; m < Lanes; ++m) a[m] *= static_cast<RealOf<T>>(chain_ratio);
  }
}

}  // namespace memstrata::gather
