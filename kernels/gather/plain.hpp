#pragma once

#include <type_traits>

#include "kernels/gather/arrays.hpp"

namespace memstrata::gather {

// What one index adds to its entity.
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
template <int U = max_chains, class Function>
auto with_chains(int chains, const Function& function) {
  if constexpr (U > 1) {
    if (chains < U) return with_chains<U - 1>(chains, function);
  }
  return function(std::integral_constant<int, U>());
}

template <class T>
using PlainKernel = void (*)(const Arrays<Split<T>>&);

template <class T>
PlainKernel<T> plain_kernel(int chains);

}  // namespace memstrata::gather
