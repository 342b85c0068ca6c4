#pragma once

#include <type_traits>

#include "kernels/gather/sources.hpp"

// The arithmetic that Gather does on the values that it loads.
namespace memstrata::gather {

// Returns x + b x, which is one step of a chain.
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

// Takes `Steps` steps in each lane.
template <int Steps, class T, int Lanes>
KOKKOS_FORCEINLINE_FUNCTION void advance(T (&x)[Lanes], const T (&b)[Lanes]) {
  MEMSTRATA_UNROLL
  for (int f = 0; f < Steps; ++f) {
    MEMSTRATA_UNROLL
    for (int m = 0; m < Lanes; ++m) x[m] = step(x[m], b[m]);
  }
}

// Adds the chains of a[m] and b[m] to sums[m % Sums], for `Lanes` indices at once.
// The lanes supply the independent instructions and share the cost of the loops, so U and F need
// not be known when compiling.
template <class T, int Lanes, int Sums>
KOKKOS_FORCEINLINE_FUNCTION void add_chains(T (&a)[Lanes], const T (&b)[Lanes], int U, int F,
                                            T (&sums)[Sums]) {
  // `finish` takes a chain's steps after the first.
  const auto add_all = [&](const auto& finish) {
    MEMSTRATA_NO_UNROLL
    for (int u = 1;; ++u) {
      T x[Lanes];
      MEMSTRATA_UNROLL
      for (int m = 0; m < Lanes; ++m) x[m] = step(a[m], b[m]);
      finish(x);
      MEMSTRATA_UNROLL
      for (int m = 0; m < Lanes; ++m) sums[m % Sums] += x[m];
      if (u == U) return;
      MEMSTRATA_UNROLL
      for (int m = 0; m < Lanes; ++m) a[m] *= static_cast<RealOf<T>>(chain_ratio);
    }
  };
  // A loop over the steps would take longer than the steps of so short a chain.
  if (F == 1) return add_all([](T(&)[Lanes]) {});
  if (F == 2) return add_all([&](T(&x)[Lanes]) { advance<1>(x, b); });
  add_all([&](T(&x)[Lanes]) {
    const int steps = F - 1;
    MEMSTRATA_NO_UNROLL
    for (int left = steps / 4; left > 0; --left) advance<4>(x, b);
    if ((steps & 2) != 0) advance<2>(x, b);
    if ((steps & 1) != 0) advance<1>(x, b);
  });
}

// Adds the chains of the pairs that `load` returns for the first `Lanes` indices.
template <int Lanes, class Load, class T, int Sums>
KOKKOS_FORCEINLINE_FUNCTION void add_indexed(const std::uint32_t* indices, const Load& load, int U,
                                             int F, T (&sums)[Sums]) {
  T a[Lanes];
  T b[Lanes];
  MEMSTRATA_UNROLL
  for (int m = 0; m < Lanes; ++m) {
    const Pair<T> pair = load(indices[m]);
    a[m] = pair.a;
    b[m] = pair.b;
  }
  add_chains(a, b, U, F, sums);
}

// Returns what one index adds to its entity in the plain kernels.
template <int U, class T>
KOKKOS_FORCEINLINE_FUNCTION T plain_term(const T& a, const T& b, int F) {
  T x[U] = {a};
  for (int u = 1; u < U; ++u) x[u] = x[u - 1] * static_cast<RealOf<T>>(chain_ratio);
  for (int f = 0; f < F; ++f) {
    for (int u = 0; u < U; ++u) x[u] += b * x[u];
  }
  for (int u = 1; u < U; ++u) x[0] += x[u];
  return x[0];
}

// Calls `function` with the number of chains as a constant.
template <int U = indexed::max_chains, class Function>
auto with_chains(int chains, const Function& function) {
  if constexpr (U > 1) {
    if (chains < U) return with_chains<U - 1>(chains, function);
  }
  return function(std::integral_constant<int, U>());
}

}  // namespace memstrata::gather
