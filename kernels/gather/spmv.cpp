#include "kernels/common/indexed/csr_product.hpp"
#include "kernels/common/indexed/matrix_rows.hpp"
#include "kernels/gather/reference.hpp"
#include "kernels/gather/workloads.hpp"

namespace memstrata::gather {
namespace {

// Computes y = M x. Row i of M has the columns that entity i gathers, and x is A.
template <class T, class Offset, class Rows>
std::unique_ptr<Workload> spmv_workload(const Rows& rows, const sparse::Totals& totals,
                                        const Shape& shape, std::uint64_t seed,
                                        const Counters& counters = {}) {
  const Inputs<T> inputs(shape, seed);
  const auto product = indexed::make_product<T, Offset>(rows, totals, inputs);
  const Array<T> y = product.y;
  const auto term = KOKKOS_LAMBDA(Index i, Index k) {
    return WideOf<T>(inputs.b(rows.first(i) + k)) * WideOf<T>(inputs.a(rows.index(i, k)));
  };
  return workload_of({.work = spmv_work(totals, shape, sizeof(Offset)),
                      .reset = [=] { poison_array("Gather::poison", y); },
                      .run = kokkos_kernels_products(product).front(),
                      .verify = [=] { return check_sums(y, rows, 8, term); },
                      .counters = [=](const Timing&) { return counters; }});
}

}  // namespace

std::unique_ptr<Workload> create_spmv(const Shape& shape, std::uint64_t seed) {
  const indexed::WindowRows rows(shape, seed);
  const sparse::Totals totals = window_totals(shape);
  return with_scalar(shape.S, [&]<class T>(T /*scalar*/) {
    if (shape.offset_bytes() == 4) {
      return spmv_workload<T, int>(rows, totals, shape, seed);
    }
    return spmv_workload<T, std::size_t>(rows, totals, shape, seed);
  });
}

std::unique_ptr<Workload> create_spmv(const RepeatedMatrix& repeated, std::uint64_t seed) {
  return with_scalar(repeated.shape.S, [&]<class T>(T /*scalar*/) {
    return spmv_workload<T, int>(
        indexed::MatrixRows(*repeated.matrix), repeated.totals(), repeated.shape, seed,
        indexed::matrix_counters(*repeated.matrix, repeated.order_seconds));
  });
}

}  // namespace memstrata::gather
