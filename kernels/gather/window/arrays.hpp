#pragma once

#include <functional>

#include "kernels/common/indexed/work.hpp"
#include "kernels/gather/reference.hpp"
#include "kernels/gather/sources.hpp"

namespace memstrata::gather {

// The table of indices has the backend's own layout. On a GPU the entities are adjacent, and on a
// CPU an entity's indices are.
using Table =
    Kokkos::View<std::uint32_t**,
                 std::conditional_t<on_gpu, Kokkos::LayoutLeft, Kokkos::LayoutRight>, Memory>;

inline void fill_table(const Table& table, const Shape& shape, std::uint64_t seed) {
  const indexed::WindowRows rows(shape, seed);
  Kokkos::parallel_for(
      "Gather::fill_table", Range(0, shape.N), KOKKOS_LAMBDA(Index i) {
        for (Index k = 0; k < shape.K; ++k) table(i, k) = rows.index(i, k);
      });
}

template <class Source>
struct Arrays {
  using Scalar = typename Source::Scalar;

  Shape shape;
  Table table;
  Source source;
  Array<Scalar> output;
};

// Fills the table and the source, and leaves the output untouched.
template <class Source>
Arrays<Source> make_arrays(const Shape& shape, std::uint64_t seed) {
  using Scalar = typename Source::Scalar;
  const auto table = allocate_view<Table>("Gather::table", shape.N, shape.K);
  fill_table(table, shape, seed);
  const auto source = make_source<Source>(shape.N, shape, seed);
  return {shape, table, source, allocate<Scalar>("Gather::C", shape.N)};
}

template <class Source>
using WindowKernel = std::function<void(const Arrays<Source>&)>;

// Gives a kernel the formulas and the check that plain, tuned and paired have in common.
// `pairs` is a copy of A and B that the kernel makes, which is poisoned too.
template <class Source>
std::unique_ptr<Workload> window_workload(const Arrays<Source>& arrays, std::uint64_t seed,
                                          const WindowKernel<Source>& kernel,
                                          const Counters& counters = {},
                                          const Array<Pair<typename Source::Scalar>>& pairs = {}) {
  using T = typename Source::Scalar;
  const Shape shape = arrays.shape;
  return workload_of(
      {.work = gather_work(window_totals(shape), shape, 0),
       .reset =
           [=] {
             poison_array("Gather::poison", arrays.output);
             fill_array("Gather::poison", pairs, Pair<T>{T(poison<RealOf<T>>), T(0)});
           },
       .run = [=] { kernel(arrays); },
       .verify =
           [=] {
             return check_output(arrays.output, indexed::WindowRows(shape, seed), shape, seed);
           },
       .counters = [=](const Timing&) { return counters; }});
}

}  // namespace memstrata::gather
