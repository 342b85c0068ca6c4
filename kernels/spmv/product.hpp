#pragma once

#include "core/kokkos/check.hpp"
#include "kernels/common/indexed/csr_product.hpp"
#include "kernels/common/indexed/matrix_rows.hpp"
#include "kernels/spmv/outline.hpp"
#include "kernels/spmv/workloads.hpp"

namespace memstrata::spmv {

// Computes x, which is `a`, and the matrix's values, which are `b`, from the seed.
template <class T>
class Inputs {
 public:
  explicit Inputs(std::uint64_t seed) : x_(seed, 1), values_(seed, 2) {}

  KOKKOS_INLINE_FUNCTION T a(Index j) const { return x_.real<T>(j); }
  KOKKOS_INLINE_FUNCTION T b(Index entry) const { return values_.real<T>(entry); }

 private:
  Random x_;
  Random values_;
};

// Checks y against sums in double, whose terms come from the seed and from one copy of the pattern.
//
// The K terms of a row have random signs. In any order of summation, a partial sum is therefore
// about as large as their Euclidean norm, and the K rounding errors add up like a random walk. The
// tolerance is 16 sqrt(K + 8) epsilon times that norm, which is some 50 standard deviations. Unlike
// the worst-case bound, it shows one wrong term among 100,000 in float.
template <class T>
Problem check_product(const Array<T>& y, const indexed::MatrixRows& rows, const Inputs<T>& inputs) {
  const double unit = 16 * epsilon<T>;
  return check_each(
      "SpMV::verify", static_cast<Index>(y.size()), KOKKOS_LAMBDA(Index i) {
        const Index first = rows.first(i);
        const Index K = rows.first(i + 1) - first;
        double expected = 0;
        double squares = 0;
        for (Index k = 0; k < K; ++k) {
          const double term = double{inputs.b(first + k)} * double{inputs.a(rows.index(i, k))};
          expected += term;
          squares += term * term;
        }
        const double error = y(i) - expected;
        return error * error <= unit * unit * static_cast<double>(K + 8) * squares;
      });
}

// A variant, prepared for one product.
struct Kernel {
  std::function<void()> run;
  // A pass reads this much of the matrix. Without it, the pass reads the CSR arrays.
  std::optional<std::int64_t> matrix_bytes;
  Counters counters;
};

// Fills the operands, lets `prepare` turn them into a Kernel, and adds the check.
template <class T, class Prepare>
std::unique_ptr<Workload> product_workload(const RepeatedMatrix& repeated, std::uint64_t seed,
                                           const Prepare& prepare) {
  const indexed::MatrixRows rows(*repeated.matrix);
  const Inputs<T> inputs(seed);
  const sparse::Totals totals = repeated.totals();
  const indexed::CsrProduct<T> product = indexed::make_product<T, int>(rows, totals, inputs);
  Exec().fence();
  Kernel kernel = prepare(product);
  kernel.counters.merge(indexed::matrix_counters(*repeated.matrix, repeated.order_seconds));

  const Array<T> y = product.y;
  return workload_of({.work = product_work(repeated, kernel.matrix_bytes),
                      .reset = [y] { poison_array("SpMV::poison", y); },
                      .run = kernel.run,
                      .verify = [=] { return check_product(y, rows, inputs); },
                      .counters = [all = kernel.counters](const Timing&) { return all; }});
}

}  // namespace memstrata::spmv
