#pragma once

#include <functional>
#include <memory>

#include "core/family/workload.hpp"
#include "core/kokkos/kokkos.hpp"
#include "kernels/stream/plan.hpp"

namespace memstrata::stream {
inline namespace MEMSTRATA_FORM {

// Arrays that an operation does not use are empty.
template <class T>
struct Arrays {
  Parameters stream;
  Array<T> a;
  Array<T> b;
  Array<T> c;
  Kokkos::View<double, PinnedMemory> sum;  // Both the device and the host can reach it.
};

// Applies an operation to one element, for the plain and tuned kernels.
template <class T, Op op>
struct Element {
  explicit Element(const Arrays<T>& arrays)
      : a(arrays.a.data()),
        b(arrays.b.data()),
        c(arrays.c.data()),
        count(arrays.stream.count),
        key(static_cast<std::uint32_t>(arrays.stream.seed)) {}

  // Hardware could compress a constant, so `write` stores a hash. It has a single multiplication,
  // since a full hash would limit the rate.
  static constexpr std::uint32_t hash_factor = 0x61c88647U;
  static constexpr T hash_scale = static_cast<T>(q * 0x1p-30);
  KOKKOS_FORCEINLINE_FUNCTION std::int32_t hash(Index i) const {
    return static_cast<std::int32_t>((static_cast<std::uint32_t>(i) + key) * hash_factor);
  }

  // Returns what is stored or added to the sum, given x = a[i] and y = b[i].
  KOKKOS_FORCEINLINE_FUNCTION T apply(T x, T y, Index i) const {
    if constexpr (op == Op::mul) return static_cast<T>(q) * x;
    if constexpr (op == Op::add) return x + y;
    if constexpr (op == Op::triad) return x + static_cast<T>(q) * y;
    if constexpr (op == Op::dot) return x * y;
    if constexpr (op == Op::write) return static_cast<T>(hash(i)) * hash_scale;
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

template <class T>
struct Kernel {
  std::function<void(const Arrays<T>&)> run;
  // A term of a sum passes through at most this many roundings in T.
  double sum_roundings = 1;
  // At most this many terms are summed in T before their total goes into double.
  double sum_block = 1;
  // If this is set, `write` stores q everywhere, as a library's fill does.
  bool writes_constant = false;
};

// Wraps a kernel in its arrays and its check. T is float or double.
template <class T>
std::unique_ptr<Workload> make_workload(const Parameters& stream, const Kernel<T>& kernel);

// Makes the workload of `choose(T(), std::integral_constant<Op, op>())`, which returns a Kernel<T>.
template <int Row = 0, class Choose>
std::unique_ptr<Workload> make_for_operation(const Parameters& stream, const Choose& choose) {
  if constexpr (Row + 1 < operations.size()) {
    if (stream.operation.op != operations[Row].op)
      return make_for_operation<Row + 1>(stream, choose);
  }
  constexpr std::integral_constant<Op, operations[Row].op> op;
  if (stream.S == 1) return make_workload<float>(stream, choose(float{}, op));
  return make_workload<double>(stream, choose(double{}, op));
}

}  // namespace MEMSTRATA_FORM
}  // namespace memstrata::stream
