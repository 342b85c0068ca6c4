#include "core/kokkos/kokkos.hpp"

// After Kokkos itself, which it needs in 3.4.
#include <Kokkos_ScatterView.hpp>

#include "kernels/gather/layout/row_sums.hpp"
#include "kernels/scatter/check.hpp"
#include "kernels/scatter/kernels.hpp"

namespace memstrata::scatter {
namespace {

using gather::Stored;

// Calls `launch` with the kernel for the layout and the number of components.
template <class T, class Adder, class Launch>
void with_kernel(const Stored& stored, const Additions<T>& pass, const Adder& adder,
                 const Launch& launch) {
  with_walk(stored, [&](const auto& walk) {
    gather::with_form(pass.components, pass.in, [&](auto form) {
      using Rows = std::decay_t<decltype(walk)>;
      launch(AddKernel<T, Adder, Rows, decltype(form)>{pass, walk, adder});
    });
  });
}

template <class T, class Adder>
void add_rows(const std::string& label, const Stored& stored, const Additions<T>& pass,
              const Adder& adder) {
  with_kernel(stored, pass, adder, [&](const auto& kernel) {
    gather::for_each_worker(label, kernel.walk.workers, kernel);
  });
}

// `starts` are the colours' among one copy's slices on a GPU, and among its runs on a CPU.
template <class T>
void add_by_colour(const Stored& stored, const Additions<T>& pass, const gather::Numbers& starts) {
  with_kernel(stored, pass, Direct<false>(), [&](const auto& kernel) {
    using Kernel = ColourKernel<std::decay_t<decltype(kernel)>>;
    const auto start = [&](std::size_t colour) { return kernel.walk.first_worker(starts[colour]); };
    for (std::size_t colour = 0; colour + 1 < starts.size(); ++colour) {
      const Index count = start(colour + 1) - start(colour);
      Kokkos::parallel_for(
          "Scatter::coloured", Range(0, stored.copies * count),
          Kernel{kernel, stored.run_starts.data(), start(colour), count, start(starts.size() - 1)});
    }
  });
}

// What follows the clearing of the output.
template <class T>
std::function<void()> additions(Method method, const gather::Slices& slices, const Stored& stored,
                                const Additions<T>& pass, const Array<T>& output) {
  if (method == Method::scatter_view) {
    namespace Experimental = Kokkos::Experimental;
    using View = Experimental::ScatterView<T*, typename Array<T>::array_layout,
                                           Kokkos::Device<Exec, Memory>>;
    return [=, view = View(output), target = output]() mutable {
      add_rows("Scatter::scatter_view", stored, pass, ThroughView<View>{view});
      Experimental::contribute(target, view);
      view.reset_except(target);
    };
  }
  if (method == Method::coloured) {
    gather::Numbers starts = slices.colour_starts;
    for (std::uint32_t& start : starts) start = on_gpu ? slices.run_starts[start] : start;
    return [=] { add_by_colour(stored, pass, starts); };
  }
  if (stored.slicing.layout == Layout::tiles) {
    return [=] { gather::for_each_tile<T>("Scatter::tiles", stored, TileAdditions<T>{pass}); };
  }
  return [=] { add_rows("Scatter::atomic", stored, pass, Direct<true>()); };
}

// With an item of zeros after the rows, for the padding of a transposed matrix.
template <class T>
void fill_component(const Array<T>& values, Index first, Index stride, Index rows, Values value) {
  Kokkos::parallel_for(
      "Scatter::fill", Range(0, rows + 1),
      KOKKOS_LAMBDA(Index i) { values(first + i * stride) = i < rows ? T(value(i)) : T(0); });
}

template <class T>
std::unique_ptr<Workload> method_workload(const Case& one, const gather::Slices& slices,
                                          Method method, Counters counters) {
  const Stored stored(slices, one.copies);
  const int components = one.fields.components;
  const Index rows = one.copies * one.one.rows;
  const Index columns = one.copies * one.one.columns;
  const Index items = columns + stored.pieces;
  const auto values = allocate<T>("Scatter::values", components * (rows + 1));
  const auto output = allocate<T>("Scatter::output", components * items);
  const Strides in = one.fields.strides(rows + 1);
  const Strides out = one.fields.strides(items);
  for (int c = 0; c < components; ++c) {
    fill_component(values, in(0, c), in.item, rows, Values(one, c));
  }

  std::function<void()> run;
  if (method == Method::transposed) {
    const gather::RowSums<T, gather::WholeItems<T>> pass{
        {values.data()}, in, output.data(), out, components};
    run = [=] { sum_rows("Scatter::transposed", stored, pass); };
  } else {
    const Additions<T> pass{values.data(), in, output.data(), out, components, stored.columns};
    run = [=, add = additions(method, slices, stored, pass, output)] {
      fill_array("Scatter::clear", output, T(0));
      add();
    };
  }
  counters.merge(slices.facts());
  if (one.matrix != nullptr) counters.insert(one.matrix->facts.begin(), one.matrix->facts.end());
  return workload_of({.work = work_of(one, slices, method),
                      .reset = [=] { poison_array("Scatter::poison", output); },
                      .run = [run, owner = values] { run(); },
                      .verify = [=] { return check_output(output, items, one); },
                      .counters = [=](const Timing&) { return counters; }});
}

}  // namespace

std::unique_ptr<Workload> create_method(const Case& one, const gather::Slices& slices,
                                        Method method, const Counters& counters) {
  if (one.shape.S == 1) return method_workload<float>(one, slices, method, counters);
  return method_workload<double>(one, slices, method, counters);
}

}  // namespace memstrata::scatter
