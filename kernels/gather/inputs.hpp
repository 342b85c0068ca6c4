#pragma once

#include <cstdint>

#include "core/base/random.hpp"
#include "core/kokkos/kokkos.hpp"
#include "kernels/gather/window_rows.hpp"

namespace memstrata::gather {

using Complex = Kokkos::complex<double>;

template <class T>
inline constexpr bool is_complex = std::is_same_v<T, Complex>;

template <class T>
using RealOf = std::conditional_t<is_complex<T>, double, T>;

// Calls `function` with a value of the scalar type that S names.
template <class Function>
auto with_scalar(int S, const Function& function) {
  if (S == 1) return function(float{});
  if (S == 2) return function(double{});
  return function(Complex{});
}

// The values of A and B, computed from the seed.
template <class T>
class Inputs {
 public:
  Inputs(const Shape& shape, std::uint64_t seed)
      : b_scale_(0.25 / shape.F), a_(seed, 1), b_(seed, 2) {}

  KOKKOS_INLINE_FUNCTION T a(Index j) const { return scalar(a_, j, 1); }

  // |b| < 0.75 / F, so (1 + b)^F stays near 1, finite and sensitive to b, for every F.
  KOKKOS_INLINE_FUNCTION T b(Index j) const { return scalar(b_, j, b_scale_); }

 private:
  KOKKOS_INLINE_FUNCTION static T scalar(const Random& random, Index j, double scale) {
    if constexpr (is_complex<T>) {
      return {scale * random.real<double>(2 * j), scale * random.real<double>(2 * j + 1)};
    } else {
      return static_cast<T>(scale * random.real<double>(j));
    }
  }

  double b_scale_;
  Random a_;
  Random b_;
};

}  // namespace memstrata::gather
