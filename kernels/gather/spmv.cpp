#include <KokkosSparse_CrsMatrix.hpp>
#include <KokkosSparse_spmv.hpp>

#include <utility>

#include "kernels/gather/create.hpp"
#include "kernels/gather/matrix/create.hpp"
#include "kernels/gather/matrix/rows.hpp"
#include "kernels/gather/reference.hpp"
#include "kernels/gather/work.hpp"

namespace memstrata::gather {
namespace {

// y = M x. Row i of M has the columns that entity i gathers, and x is A.
template <class T, class Offset, class Rows>
class SpmvWorkload final : public Workload {
 public:
  SpmvWorkload(Rows rows, const Totals& totals, const Shape& shape, std::uint64_t seed,
               Counters counters = {})
      : rows_(std::move(rows)),
        work_(spmv_work(totals, shape, sizeof(Offset))),
        counters_(std::move(counters)),
        inputs_(shape, seed),
        x_(allocate<T>("Gather::x", totals.columns)),
        y_(allocate<T>("Gather::y", totals.rows)) {
    fill(totals);
    poison_array("Gather::poison", y_);
  }

  void fill(const Totals& totals) {
    const auto values = allocate<T>("Gather::values", totals.entries);
    const auto columns = allocate<int>("Gather::columns", totals.entries);
    const auto offsets = allocate<Offset>("Gather::offsets", totals.rows + 1);
    const auto x = x_;
    const auto rows = rows_;
    const auto inputs = inputs_;
    Kokkos::parallel_for(
        "Gather::fill", Range(0, totals.columns), KOKKOS_LAMBDA(Index j) { x(j) = inputs.a(j); });
    Kokkos::parallel_for(
        "Gather::fill_entries", Range(0, totals.rows), KOKKOS_LAMBDA(Index i) {
          const Index first = rows.first(i);
          const Index end = rows.first(i + 1);
          if (i == 0) offsets(0) = 0;
          offsets(i + 1) = static_cast<Offset>(end);
          for (Index entry = first; entry < end; ++entry) {
            columns(entry) = static_cast<int>(rows.index(i, entry - first));
            values(entry) = inputs.b(entry);
          }
        });
    matrix_ =
        Sparse("Gather::matrix", static_cast<int>(totals.rows), static_cast<int>(totals.columns),
               static_cast<Offset>(totals.entries), values, offsets, columns);
  }

  void reset() override { poison_array("Gather::poison", y_); }
  void run() override { KokkosSparse::spmv("N", T(1), matrix_, x_, T(0), y_); }
  Work work() const override { return work_; }
  Counters counters(const Timing& /*timing*/) const override { return counters_; }

  Problem verify() override {
    const auto rows = rows_;
    const auto inputs = inputs_;
    return check_sums(
        y_, rows, 8, KOKKOS_LAMBDA(Index i, Index k) {
          return WideOf<T>(inputs.b(rows.first(i) + k)) * WideOf<T>(inputs.a(rows.index(i, k)));
        });
  }

 private:
  using Sparse = KokkosSparse::CrsMatrix<T, int, Kokkos::Device<Exec, Memory>, void, Offset>;

  Rows rows_;
  Work work_;
  Counters counters_;
  Inputs<T> inputs_;
  Array<T> x_;
  Array<T> y_;
  Sparse matrix_;
};

}  // namespace

std::unique_ptr<Workload> create_spmv(const Shape& shape, std::uint64_t seed) {
  const WindowRows rows(shape, seed);
  const Totals totals = window_totals(shape);
  return with_scalar(shape.S, [&]<class T>(T /*scalar*/) -> std::unique_ptr<Workload> {
    if (shape.offset_bytes() == 4) {
      return std::make_unique<SpmvWorkload<T, int, WindowRows>>(rows, totals, shape, seed);
    }
    return std::make_unique<SpmvWorkload<T, std::size_t, WindowRows>>(rows, totals, shape, seed);
  });
}

std::unique_ptr<Workload> create_spmv(const MatrixCase& one, std::uint64_t seed) {
  return with_scalar(one.shape.S, [&]<class T>(T /*scalar*/) -> std::unique_ptr<Workload> {
    return std::make_unique<SpmvWorkload<T, int, MatrixRows>>(MatrixRows(*one.matrix), one.totals(),
                                                              one.shape, seed, one.matrix->facts);
  });
}

}  // namespace memstrata::gather
