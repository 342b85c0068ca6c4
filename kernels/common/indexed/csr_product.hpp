#pragma once

#include <functional>
#include <vector>

#include "core/kokkos/kokkos.hpp"
#include "core/sparse/matrix.hpp"

namespace memstrata::indexed {

// The operands of y = A x in the device's memory. A is in CSR, with the signed indices that
// libraries take.
template <class T, class Offset = int>
struct CsrProduct {
  Array<Offset> row_offsets;
  Array<int> column_indices;
  Array<T> values;
  Array<T> x;
  Array<T> y;
};

// Writes out a WindowRows or a MatrixRows. Entry e has the value `inputs.b(e)`, and element j of x
// is `inputs.a(j)`.
template <class T, class Offset, class Rows, class Inputs>
CsrProduct<T, Offset> make_product(const Rows& rows, const sparse::Totals& totals,
                                   const Inputs& inputs) {
  const CsrProduct<T, Offset> product{
      allocate<Offset>("SpMV::offsets", totals.rows + 1),
      allocate<int>("SpMV::columns", totals.entries), allocate<T>("SpMV::values", totals.entries),
      allocate<T>("SpMV::x", totals.columns), allocate<T>("SpMV::y", totals.rows)};
  Kokkos::parallel_for(
      "SpMV::fill", Range(0, totals.columns),
      KOKKOS_LAMBDA(Index j) { product.x(j) = inputs.a(j); });
  Kokkos::parallel_for(
      "SpMV::fill_entries", Range(0, totals.rows), KOKKOS_LAMBDA(Index i) {
        const Index first = rows.first(i);
        const Index end = rows.first(i + 1);
        if (i == 0) product.row_offsets(0) = 0;
        product.row_offsets(i + 1) = static_cast<Offset>(end);
        for (Index entry = first; entry < end; ++entry) {
          product.column_indices(entry) = static_cast<int>(rows.index(i, entry - first));
          product.values(entry) = inputs.b(entry);
        }
      });
  return product;
}

// Returns a multiplication for each of Kokkos Kernels' algorithms that suit the device, the default
// first. Only a build with Kokkos Kernels defines it.
template <class T, class Offset>
std::vector<std::function<void()>> kokkos_kernels_products(const CsrProduct<T, Offset>& product);

}  // namespace memstrata::indexed
