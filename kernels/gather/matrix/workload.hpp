#pragma once

#include <functional>
#include <utility>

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
template <class Source>
class MatrixWorkload final : public Workload {
 public:
  using Scalar = typename Source::Scalar;
  using Kernel = std::function<void(const MatrixArrays<Source>&)>;

  // `partial_sums` is an output of the kernel's own, which is poisoned too.
  MatrixWorkload(const MatrixCase& one, std::uint64_t seed, Kernel kernel,
                 Array<Scalar> partial_sums = {})
      : case_(one),
        rows_(*one.matrix),
        arrays_{one.shape, write_out(rows_, one.totals()),
                make_source<Source>(one.totals().columns, one.shape, seed),
                allocate<Scalar>("Gather::C", one.totals().rows)},
        partial_sums_(std::move(partial_sums)),
        seed_(seed),
        kernel_(std::move(kernel)) {
    reset();
  }

  void reset() override {
    poison_array("Gather::poison", arrays_.output);
    poison_array("Gather::poison", partial_sums_);
  }

  void run() override { kernel_(arrays_); }
  Work work() const override { return gather_work(case_.totals(), case_.shape, 4); }
  Problem verify() override { return check_output(arrays_.output, rows_, case_.shape, seed_); }
  Counters counters(const Timing& /*timing*/) const override { return case_.matrix->facts; }

 private:
  MatrixCase case_;
  MatrixRows rows_;
  MatrixArrays<Source> arrays_;
  Array<Scalar> partial_sums_;
  std::uint64_t seed_;
  Kernel kernel_;
};

}  // namespace memstrata::gather
