#pragma once

#include "kernels/gather/arrays.hpp"
#include "kernels/gather/matrix/rows.hpp"
#include "kernels/gather/reference.hpp"

namespace memstrata::gather {

template <class Source>
struct MatrixArrays {
  Shape shape;
  CompressedRows rows;
  Source source;
  Array<typename Source::Scalar> output;
};

template <class Source>
Source make_source(Index count, const Shape& shape, std::uint64_t seed) {
  Source source(count);
  const Inputs<typename Source::Scalar> inputs(shape, seed);
  Kokkos::parallel_for(
      "Gather::fill", Range(0, count), KOKKOS_LAMBDA(Index j) {
        source.set(j, {inputs.a(j), inputs.b(j)});
      });
  return source;
}

// The arrays, formulas and check that the plain, tuned and paired kernels have in common.
// `partial_sums` is an output of the kernel's own, which is poisoned too. `tune` may try kernels on
// the arrays first.
template <class Source, class Kernel>
std::unique_ptr<Workload> matrix_workload(
    const MatrixCase& one, std::uint64_t seed, const Kernel& kernel,
    const Array<typename Source::Scalar>& partial_sums = {},
    const std::function<Counters(const MatrixArrays<Source>&)>& tune = {}) {
  const MatrixRows rows(*one.matrix);
  const MatrixArrays<Source> arrays{
      one.shape, write_out(rows, one.totals()),
      make_source<Source>(one.totals().columns, one.shape, seed),
      allocate<typename Source::Scalar>("Gather::C", one.totals().rows)};
  Counters counters = tune ? tune(arrays) : Counters();
  counters.insert(one.matrix->facts.begin(), one.matrix->facts.end());
  return workload_of({.work = gather_work(one.totals(), one.shape, 4),
                      .reset =
                          [=] {
                            poison_array("Gather::poison", arrays.output);
                            poison_array("Gather::poison", partial_sums);
                          },
                      .run = [=] { kernel(arrays); },
                      .verify = [=] { return check_output(arrays.output, rows, one.shape, seed); },
                      .counters = [=](const Timing&) { return counters; }});
}

}  // namespace memstrata::gather
