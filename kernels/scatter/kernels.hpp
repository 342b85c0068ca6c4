#pragma once

#include "core/kokkos/atomics.hpp"
#include "core/sparse/format/sliced_ell.hpp"
#include "kernels/common/indexed/shape.hpp"
#include "kernels/common/indexed/staging.hpp"

namespace memstrata::scatter {

using indexed::Strides;
using sparse::no_row;

template <class T>
struct Additions {
  const T* values;
  Strides in;
  T* output;
  Strides out;
  int components;
  std::uint32_t padding;
};

// The terms of indexed::RowKernel, with which each output of a transposed matrix sums its values.
template <class T>
struct ValueTerms {
  using Scalar = T;
  using Item = T;
  static constexpr int batch = 4;
  static constexpr bool is_lean = true;

  const T* values;

  KOKKOS_FORCEINLINE_FUNCTION T operator()(std::uint32_t row) const { return values[row]; }

  KOKKOS_FORCEINLINE_FUNCTION void prefetch(std::uint32_t row) const {
    indexed::prefetch_on_gpu(values + row);
  }

  KOKKOS_FORCEINLINE_FUNCTION static void add(const T (&items)[batch], T& sum) {
    sum += (items[0] + items[1]) + (items[2] + items[3]);
  }
};

// Direct and ThroughView are the ways to add. A worker gets its own handle from `access`.
template <bool Atomic>
struct Direct {
  KOKKOS_FORCEINLINE_FUNCTION Direct access() const { return {}; }

  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION static void add(Direct /*access*/, T* output, std::size_t at,
                                              T value) {
    if constexpr (Atomic) {
      add_atomically(output[at], value);
    } else {
      output[at] += value;
    }
  }
};

template <class View>
struct ThroughView {
  View view;

  KOKKOS_FORCEINLINE_FUNCTION auto access() const { return view.access(); }

  template <class Access, class T>
  KOKKOS_FORCEINLINE_FUNCTION static void add(const Access& access, T* /*output*/, std::size_t at,
                                              T value) {
    access(at) += value;
  }
};

template <class T, class Adder, class Rows, class Form>
struct AddKernel {
  Additions<T> pass;
  Rows walk;
  Adder adder;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index worker) const {
    T values[Rows::lanes][Form::most] = {};
    for_each_of<Rows::lanes>([&](int lane) {
      const std::uint32_t row = walk.row(worker, lane);
      if (row == no_row) return;
      Form::each(pass.components,
                 [&](int c) { values[lane][c] = pass.values[Form::at(pass.in, row, c)]; });
    });
    const auto access = adder.access();
    walk.each(worker, [&](int lane, std::uint32_t j) {
      if (!std::is_same_v<Rows, sparse::RowWalk> && j == pass.padding) return;
      Form::each(pass.components, [&](int c) {
        Adder::add(access, pass.output, Form::at(pass.out, j, c), values[lane][c]);
      });
    });
  }
};

// Runs one colour of every copy. A GPU's thread takes a worker, and a core a whole run, whose rows
// may share columns.
template <class Kernel>
struct ColourKernel {
  Kernel kernel;
  const std::uint32_t* run_offsets;
  Index first;
  Index count;
  Index per_copy;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index number) const {
    const Index copy = static_cast<std::uint32_t>(number) / static_cast<std::uint32_t>(count);
    const Index own = first + number + copy * (per_copy - count);
    if constexpr (on_gpu) {
      kernel(own);
    } else {
      const Kernel same = kernel;
      const Index end = run_offsets[own + 1];
      for (Index worker = run_offsets[own]; worker < end; ++worker) same(worker);
    }
  }
};

// Adds into the tile's staged columns first, so that only its distinct columns need an atomic in
// memory.
template <class T>
struct TileAdditions {
  Additions<T> pass;

  template <class Rows, class Share>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Rows& walk, const Share& tile) const {
    if (tile.rank == 0) tile.stage[0] = 0;
    for (int c = 0; c < pass.components; ++c) {
      tile.each_column([](T& sum, std::uint32_t /*j*/) { sum = 0; });
      tile.barrier();
      tile.each_worker([&](Index worker) {
        T values[Rows::lanes];
        for_each_of<Rows::lanes>([&](int lane) {
          const std::uint32_t row = walk.row(worker, lane);
          values[lane] = row == no_row ? 0 : pass.values[pass.in(row, c)];
        });
        walk.each(worker, [&](int lane, std::uint32_t place) {
          if (!on_gpu || place > 0) Direct<on_gpu>::add({}, tile.stage, place, values[lane]);
        });
      });
      tile.barrier();
      tile.each_column(
          [&](T& sum, std::uint32_t j) { add_atomically(pass.output[pass.out(j, c)], sum); });
    }
  }
};

}  // namespace memstrata::scatter
