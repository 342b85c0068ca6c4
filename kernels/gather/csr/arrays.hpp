#pragma once

#include <cstdint>
#include <functional>

#include "kernels/common/indexed/matrix_rows.hpp"
#include "kernels/common/indexed/row_kernel.hpp"
#include "kernels/gather/csr/plan.hpp"
#include "kernels/gather/reference.hpp"
#include "kernels/gather/sources.hpp"

namespace memstrata::gather {

// All copies of a matrix, written out in CSR.
struct CompressedRows {
  Array<std::uint32_t> row_offsets;
  Array<std::uint32_t> column_indices;
};

CompressedRows write_out(const indexed::MatrixRows& rows, const sparse::Totals& totals);

template <class Source>
struct MatrixArrays {
  Shape shape;
  CompressedRows rows;
  Source source;
  Array<typename Source::Scalar> output;
};

// What the tuned kernels read and write.
template <class Source>
struct BlockPass : indexed::RowPass<typename Source::Scalar> {
  Source source;
  int U, F;
};

// Gives a kernel the arrays, formulas and check that plain, tuned and paired have in common.
// `partial_sums` is an output of the kernel's own, which is poisoned too. `tune` may try kernels on
// the arrays first.
template <class Source, class Kernel>
std::unique_ptr<Workload> matrix_workload(
    const RepeatedMatrix& repeated, std::uint64_t seed, const Kernel& kernel,
    const Array<typename Source::Scalar>& partial_sums = {},
    const std::function<Counters(const MatrixArrays<Source>&)>& tune = {}) {
  const indexed::MatrixRows rows(*repeated.matrix);
  const MatrixArrays<Source> arrays{
      repeated.shape, write_out(rows, repeated.totals()),
      make_source<Source>(repeated.totals().columns, repeated.shape, seed),
      allocate_aligned<typename Source::Scalar>("Gather::C", repeated.totals().rows)};
  Counters counters = tune ? tune(arrays) : Counters();
  counters.merge(indexed::matrix_counters(*repeated.matrix, repeated.order_seconds));
  return workload_of(
      {.work = gather_work(repeated.totals(), repeated.shape, 4),
       .reset =
           [=] {
             poison_array("Gather::poison", arrays.output);
             poison_array("Gather::poison", partial_sums);
           },
       .run = [=] { kernel(arrays); },
       .verify = [=] { return check_output(arrays.output, rows, repeated.shape, seed); },
       .counters = [=](const Timing&) { return counters; }});
}

}  // namespace memstrata::gather
