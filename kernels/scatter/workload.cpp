#include "core/kokkos/kokkos.hpp"

// In Kokkos 3.4 this header needs Kokkos itself to come first.
#include <Kokkos_ScatterView.hpp>

#include <utility>

#include "core/base/errors.hpp"
#include "core/base/trial.hpp"
#include "core/kokkos/kokkos.hpp"
#include "kernels/common/indexed/row_kernel.hpp"
#include "kernels/scatter/check.hpp"
#include "kernels/scatter/kernels.hpp"

namespace memstrata::scatter {
namespace {

using sparse::SlicedEll;

// Calls `launch` with the kernel for the layout and the number of components.
template <class T, class Adder, class Launch>
void with_kernel(const SlicedEll& matrix, const Additions<T>& pass, const Adder& adder,
                 const Launch& launch) {
  with_walk(matrix, [&](const auto& walk) {
    indexed::with_form(pass.components, pass.in, [&](auto form) {
      using Rows = std::decay_t<decltype(walk)>;
      launch(AddKernel<T, Adder, Rows, decltype(form)>{pass, walk, adder});
    });
  });
}

template <class T, class Adder>
void add_rows(const std::string& label, const SlicedEll& matrix, const Additions<T>& pass,
              const Adder& adder) {
  with_kernel(matrix, pass, adder, [&](const auto& kernel) {
    sparse::for_each_worker(label, kernel.walk.workers, kernel);
  });
}

// `starts` tells where each colour begins: among one copy's slices on a GPU, and among its runs on
// a CPU.
template <class T>
void add_by_colour(const SlicedEll& matrix, const Additions<T>& pass,
                   const sparse::IndexVector& starts) {
  with_kernel(matrix, pass, Direct<false>(), [&](const auto& kernel) {
    using Kernel = ColourKernel<std::decay_t<decltype(kernel)>>;
    const auto start = [&](std::size_t colour) { return kernel.walk.first_worker(starts[colour]); };
    for (std::size_t colour = 0; colour + 1 < starts.size(); ++colour) {
      const Index count = start(colour + 1) - start(colour);
      sparse::for_each_worker(
          "Scatter::coloured", matrix.copies * count,
          Kernel{kernel, matrix.run_offsets.data(), start(colour), count, start(starts.size() - 1)},
          /*core_granule=*/1);
    }
  });
}

// Returns the part of a pass that follows the clearing of the output.
template <class T>
std::function<void()> additions(Method method, const sparse::HostSlicedEll& slices,
                                const SlicedEll& matrix, const Additions<T>& pass,
                                const Array<T>& output) {
  if (method == Method::scatter_view) {
    namespace Experimental = Kokkos::Experimental;
    using View = Experimental::ScatterView<T*, typename Array<T>::array_layout,
                                           Kokkos::Device<Exec, Memory>>;
    return [=, view = View(output), target = output]() mutable {
      add_rows("Scatter::scatter_view", matrix, pass, ThroughView<View>{view});
      Experimental::contribute(target, view);
      view.reset_except(target);
    };
  }
  if (method == Method::coloured) {
    sparse::IndexVector starts = slices.colour_offsets;
    for (std::uint32_t& start : starts) start = on_gpu ? slices.run_offsets[start] : start;
    return [=] { add_by_colour(matrix, pass, starts); };
  }
  if (matrix.slicing.layout == Layout::tiles) {
    return [=] { sparse::for_each_tile<T>("Scatter::tiles", matrix, TileAdditions<T>{pass}); };
  }
  return [=] { add_rows("Scatter::atomic", matrix, pass, Direct<true>()); };
}

// Puts an item of zeros after the rows, which the padding of a transposed matrix loads.
template <class T>
void fill_component(const Array<T>& values, Index first, Index stride, Index rows, Values value) {
  Kokkos::parallel_for(
      "Scatter::fill", Range(0, rows + 1),
      KOKKOS_LAMBDA(Index i) { values(first + i * stride) = i < rows ? T(value(i)) : T(0); });
}

// The values enter a wide window in a random order, which a core's prefetchers do not follow. This
// loads them in order, just before the window's front reaches them.
template <class T>
sparse::Lookahead window_lookahead(const Assembly& assembly, const T* values, Strides in) {
  constexpr Index line_bytes = 64;
  constexpr Index followed_bytes = 4 * kib;  // The hardware keeps ahead of a narrower window.
  const Index size = sizeof(T);
  const indexed::Shape& shape = assembly.shape;
  const bool is_wide = shape.D * in.item * size > followed_bytes && 2 * shape.D <= shape.N;
  const bool exceeds_l2 = shape.N * assembly.fields.components * size > assembly.l2_bytes;
  const bool is_sliced_window = assembly.matrix == nullptr && assembly.layout == Layout::sell;
  if (on_gpu || !is_sliced_window || !is_wide || !exceeds_l2) return {};
  const int arrays = assembly.fields.interleaved ? 1 : assembly.fields.components;
  // Sorting moves a row by up to `sorted_rows`, and as many again give DRAM its time.
  const Index lead = shape.D / 2 + 2 * Index{sparse::sorted_rows};
  const auto front = [=](Index worker) {
    return std::min(worker * sparse::core_slice_height + lead, shape.N) * in.item;
  };
  return [=](Index first, Index end) {
    for (int c = 0; c < arrays; ++c) {
      for (Index at = front(first); at < front(end); at += line_bytes / size) {
        prefetch(values + in(0, c) + at);
        asm volatile("");  // Otherwise GCC sees no effect in this loop, and drops it.
      }
    }
  };
}

// Returns a GPU's pass over the transpose in CSR, by the plan that is fastest in a trial.
template <class T>
std::function<void()> csr_sums(const indexed::RowBlocks<T>& blocks, const SlicedEll& matrix,
                               const std::vector<indexed::RowPlan>& plans, const T* values,
                               T* output) {
  const auto run = [=](const indexed::RowPlan& plan) {
    blocks.sum("Scatter::transposed",
               blocks.pass(matrix.slice_offsets.data(), matrix.column_indices.data(), output),
               ValueTerms<T>{values}, plan);
    blocks.join(output);
  };
  return [run, plan = indexed::fastest_plan(plans, run)] { run(plan); };
}

template <class T>
std::unique_ptr<Workload> method_workload(const Assembly& assembly,
                                          const sparse::HostSlicedEll& slices, Method method,
                                          const Machine& machine, Counters counters) {
  const SlicedEll matrix(slices, assembly.copies);
  const int components = assembly.fields.components;
  const Index rows = assembly.copies * assembly.totals.rows;
  const Index columns = assembly.copies * assembly.totals.columns;
  const Index items = columns + matrix.pieces;
  const auto values = allocate<T>("Scatter::values", components * (rows + 1));
  const auto output = allocate<T>("Scatter::output", components * items);
  const Strides in = assembly.fields.strides(rows + 1);
  const Strides out = assembly.fields.strides(items);
  for (int c = 0; c < components; ++c) {
    fill_component(values, in(0, c), in.item, rows, Values(assembly, c));
  }

  std::function<void()> run;
  Array<T> partial_sums;
  if (sums_csr_rows(assembly, method, machine.device)) {
    if constexpr (on_gpu) {
      const indexed::RowProfile profile = profile_of(assembly, slices);
      const indexed::BlockLimits limits = indexed::block_limits(profile.median_row, machine.device);
      const indexed::RowBlocks<T> blocks(
          "Scatter", partition(slices.slice_offsets, assembly.copies, limits), profile.totals);
      partial_sums = blocks.partial_sums;
      run = csr_sums(blocks, matrix, row_plans(profile, machine), values.data(), output.data());
    }
  } else if (method == Method::transposed) {
    const indexed::RowSums<T, indexed::WholeItems<T>> pass{
        {values.data()}, in, output.data(), out, components};
    run = [=, lookahead = window_lookahead(assembly, values.data(), in)] {
      sum_rows("Scatter::transposed", matrix, pass, lookahead);
    };
  } else {
    const Additions<T> pass{values.data(), in, output.data(), out, components, matrix.columns};
    run = [=, add = additions(method, slices, matrix, pass, output)] {
      fill_array("Scatter::clear", output, T(0));
      add();
    };
  }
  counters.merge(indexed::layout_counters(slices));
  if (assembly.matrix != nullptr) {
    counters.merge(indexed::matrix_counters(*assembly.matrix, assembly.order_seconds));
  }
  return workload_of({.work = work_of(assembly, slices, method),
                      .reset =
                          [=] {
                            poison_array("Scatter::poison", output);
                            poison_array("Scatter::poison", partial_sums);
                          },
                      .run = [run, owner = values] { run(); },
                      .verify = [=] { return check_output(output, items, assembly); },
                      .counters = [=](const Timing&) { return counters; }});
}

}  // namespace

std::unique_ptr<Workload> create_method(const Assembly& assembly,
                                        const sparse::HostSlicedEll& slices, Method method,
                                        const Machine& machine, const Counters& counters) {
  if (assembly.shape.S == 1)
    return method_workload<float>(assembly, slices, method, machine, counters);
  return method_workload<double>(assembly, slices, method, machine, counters);
}

std::unique_ptr<Workload> create_fastest(const Assembly& assembly,
                                         const std::vector<Method>& methods,
                                         const Machine& machine) {
  const sparse::Sparsity window =
      assembly.matrix != nullptr ? sparse::Sparsity() : window_rows(assembly);
  const sparse::Sparsity& rows = assembly.matrix != nullptr ? *assembly.matrix : window;
  if (methods.size() == 1) {
    return create_method(assembly, prepare(assembly, rows, methods[0], machine), methods[0],
                         machine);
  }
  // Only the best so far and one challenger take memory at a time.
  std::vector<std::unique_ptr<Workload>> rivals;
  for (const Method method : methods) {
    try {
      rivals.push_back(create_method(assembly, prepare(assembly, rows, method, machine), method,
                                     machine,
                                     {{"tuned_method_mask", 1 << static_cast<int>(method)}}));
    } catch (const Unavailable&) {
      if (rivals.empty()) throw;
    }
    const std::size_t winner = fastest_of(rivals.size(), [&](std::size_t rival, int passes) {
      return time_passes(passes, [&] { rivals[rival]->run(); });
    });
    std::swap(rivals[0], rivals[winner]);
    rivals.resize(1);
  }
  rivals[0]->reset();
  return std::move(rivals[0]);
}

}  // namespace memstrata::scatter
