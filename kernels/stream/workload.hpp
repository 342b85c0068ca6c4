#pragma once

#include <functional>
#include <memory>

#include "core/family/workload.hpp"
#include "core/kokkos/kokkos.hpp"
#include "kernels/stream/operations.hpp"

namespace memstrata::stream {
inline namespace MEMSTRATA_FORM {

// Arrays that an operation does not use are empty.
template <class T>
struct Arrays {
  Case stream;
  Array<T> a;
  Array<T> b;
  Array<T> c;
  Kokkos::View<double, PinnedMemory> sum;  // which both the device and the host can reach
};

template <class T>
struct Kernel {
  std::function<void(const Arrays<T>&)> run;
  // The most roundings in T that a term of a sum passes through.
  double sum_roundings = 1;
  // The most terms that are summed in T before their total goes into double.
  double sum_block = 1;
  // Whether `write` stores q everywhere, as a library's fill does.
  bool writes_constant = false;
};

// The arrays, formulas and check around a kernel. For float and double.
template <class T>
std::unique_ptr<Workload> make_workload(const Case& stream, const Kernel<T>& kernel);

// Makes the workload of `choose(T(), std::integral_constant<Op, op>())`, which returns a Kernel<T>.
template <int Row = 0, class Choose>
std::unique_ptr<Workload> make_for_case(const Case& stream, const Choose& choose) {
  if constexpr (Row + 1 < operations.size()) {
    if (stream.operation.op != operations[Row].op) return make_for_case<Row + 1>(stream, choose);
  }
  constexpr std::integral_constant<Op, operations[Row].op> op;
  if (stream.S == 1) return make_workload<float>(stream, choose(float{}, op));
  return make_workload<double>(stream, choose(double{}, op));
}

}  // namespace MEMSTRATA_FORM
}  // namespace memstrata::stream
