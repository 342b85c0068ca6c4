#include "kernels/gather/layout/gather.hpp"

#include "kernels/gather/layout/row_sums.hpp"
#include "kernels/gather/matrix/rows.hpp"
#include "kernels/gather/reference.hpp"

namespace memstrata::gather {
namespace {

template <class T>
SplitItems<T> items_of(const Split<T>& source) {
  return {source.a.data(), source.b.data()};
}

template <class T>
WholeItems<Pair<T>> items_of(const Interleaved<T>& source) {
  return {source.pairs.data()};
}

// Component c has the inputs of the seed plus c.
template <class Source>
void fill_component(const Source& source, Strides in, int c, Index columns, const Shape& shape,
                    std::uint64_t seed) {
  using T = typename Source::Scalar;
  const Inputs<T> inputs(shape, seed + c);
  Kokkos::parallel_for(
      "Gather::fill", Range(0, columns + 1), KOKKOS_LAMBDA(Index j) {
        source.set(Index{in.item} * j + Index{in.component} * c,
                   j < columns ? Pair<T>{inputs.a(j), inputs.b(j)} : Pair<T>{});
      });
}

template <class T>
Array<T> component_of(const Array<T>& output, Index rows, Index first, Index stride) {
  const auto one = allocate<T>("Gather::component", rows);
  Kokkos::parallel_for(
      "Gather::verify", Range(0, rows),
      KOKKOS_LAMBDA(Index i) { one(i) = output(first + i * stride); });
  return one;
}

template <class Source>
std::unique_ptr<Workload> sliced_workload(const MatrixCase& one, const Slices& slices,
                                          Fields fields, std::uint64_t seed) {
  using T = typename Source::Scalar;
  const Stored stored(slices, one.copies);
  const Index items = Index{stored.columns} + 1;
  const Index sums = Index{stored.rows} + stored.pieces;
  const Source source(fields.components * items);
  const auto output = allocate<T>("Gather::C", fields.components * sums);
  const RowSums<T, decltype(items_of(source))> pass{items_of(source), fields.strides(items),
                                                    output.data(), fields.strides(sums),
                                                    fields.components};
  for (int c = 0; c < fields.components; ++c) {
    fill_component(source, pass.in, c, stored.columns, one.shape, seed);
  }

  Counters counters = slices.facts();
  counters.insert(one.matrix->facts.begin(), one.matrix->facts.end());
  const MatrixRows rows(*one.matrix);
  return workload_of({.work = sliced_work(one, slices, fields.components),
                      .reset = [=] { poison_array("Gather::poison", output); },
                      .run = [=, owner = source] { sum_rows("Gather::sliced", stored, pass); },
                      .verify = [=]() -> Problem {
                        for (int c = 0; c < fields.components; ++c) {
                          const Index first = fields.interleaved ? c : c * sums;
                          const Index stride = fields.interleaved ? fields.components : 1;
                          const auto component = component_of(output, stored.rows, first, stride);
                          if (Problem wrong = check_output(component, rows, one.shape, seed + c))
                            return wrong;
                        }
                        return {};
                      },
                      .counters = [=](const Timing&) { return counters; }});
}

}  // namespace

std::unique_ptr<Workload> create_sliced(const MatrixCase& one, const Slices& slices, Fields fields,
                                        bool paired, std::uint64_t seed) {
  if (one.shape.S == 1) {
    return paired ? sliced_workload<Interleaved<float>>(one, slices, fields, seed)
                  : sliced_workload<Split<float>>(one, slices, fields, seed);
  }
  return paired ? sliced_workload<Interleaved<double>>(one, slices, fields, seed)
                : sliced_workload<Split<double>>(one, slices, fields, seed);
}

}  // namespace memstrata::gather
