#pragma once

#include "core/kokkos/check.hpp"
#include "kernels/common/indexed/matrix_rows.hpp"
#include "kernels/scatter/assembly.hpp"

namespace memstrata::scatter {

// Computes the rows' values. They are whole numbers of either sign, never 0, and so small that
// their sums are exact in any order.
class Values {
 public:
  Values(const Assembly& assembly, int component)
      : random_(assembly.seed, 1 + component), most_(assembly.shape.S == 1 ? 1 << 10 : 1 << 20) {}

  KOKKOS_INLINE_FUNCTION Index operator()(Index row) const {
    const Index value = Index{random_.below(row, 2 * most_)} - most_;
    return value < 0 ? value : value + 1;
  }

 private:
  Random random_;
  Index most_;
};

// The reference adds in integers, and takes its indices from the file's rows or the window's
// formula.
template <class T, class Rows>
Problem check_component(const Array<T>& output, Index first, Index stride, const Rows& rows,
                        const Values& values, const Assembly& assembly) {
  const Index columns = assembly.copies * assembly.totals.columns;
  const auto sums = allocate<Index>("Scatter::reference", columns);
  fill_array("Scatter::verify", sums, Index{0});
  Kokkos::parallel_for(
      "Scatter::verify", Range(0, assembly.copies * assembly.totals.rows), KOKKOS_LAMBDA(Index i) {
        const Index value = values(i);
        const Index count = rows.first(i + 1) - rows.first(i);
        for (Index k = 0; k < count; ++k) Kokkos::atomic_add(&sums(rows.index(i, k)), value);
      });
  return check_each(
      "Scatter::verify", columns, KOKKOS_LAMBDA(Index j) {
        return static_cast<double>(output(first + j * stride)) == static_cast<double>(sums(j));
      });
}

// Each component of the output has `items`, of which the columns come first.
template <class T>
Problem check_output(const Array<T>& output, Index items, const Assembly& assembly) {
  const auto check = [&](const auto& rows) -> Problem {
    const auto [components, interleaved] = assembly.fields;
    for (int c = 0; c < components; ++c) {
      if (Problem wrong =
              check_component(output, interleaved ? c : c * items, interleaved ? components : 1,
                              rows, Values(assembly, c), assembly)) {
        return wrong;
      }
    }
    return {};
  };
  if (assembly.matrix != nullptr) return check(indexed::MatrixRows(*assembly.matrix));
  return check(indexed::WindowRows(assembly.shape, assembly.seed));
}

}  // namespace memstrata::scatter
