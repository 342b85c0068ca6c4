#pragma once

#include "kernels/gather/layout/tiles.hpp"
#include "kernels/gather/matrix/lane_kernels.hpp"

// A gather in any layout: each row's output is the sum of its columns' terms.
namespace memstrata::gather {

// What the kernels index. Both have pointers alone, which a core can keep in registers.
template <class T>
struct SplitItems {
  const T* a;
  const T* b;

  KOKKOS_FORCEINLINE_FUNCTION Pair<T> operator[](std::size_t j) const { return {a[j], b[j]}; }
};

template <class Item>
struct WholeItems {
  const Item* items;

  KOKKOS_FORCEINLINE_FUNCTION Item operator[](std::size_t j) const { return items[j]; }
};

template <class T>
KOKKOS_FORCEINLINE_FUNCTION T term_of(Pair<T> pair) {
  return step(pair.a, pair.b);
}

template <class T>
KOKKOS_FORCEINLINE_FUNCTION T term_of(T value) {
  return value;
}

// The source has an item of zeros after the columns, for the padding. The output has the pieces'
// sums after the rows.
template <class T, class Source>
struct RowSums {
  Source source;
  Strides in;
  T* output;
  Strides out;
  int components;
};

template <class T, class Source, class Rows, class Form>
struct SumKernel {
  RowSums<T, Source> pass;
  Rows walk;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index worker) const {
    T sums[Rows::lanes][Form::most] = {};
    walk.each(worker, [&](int lane, std::uint32_t j) {
      Form::each(pass.components,
                 [&](int c) { sums[lane][c] += term_of(pass.source[Form::at(pass.in, j, c)]); });
    });
    for_each_of<Rows::lanes>([&](int lane) {
      const std::uint32_t row = walk.target(worker, lane);
      if (row == no_row) return;
      Form::each(pass.components,
                 [&](int c) { pass.output[Form::at(pass.out, row, c)] = sums[lane][c]; });
    });
  }
};

// One component after another, so that a tile has as many rows with any number of them.
template <class T, class Source>
struct TileSums {
  RowSums<T, Source> pass;

  template <class Rows, class Share>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Rows& walk, const Share& tile) const {
    if (tile.rank == 0) tile.stage[0] = {};
    for (int c = 0; c < pass.components; ++c) {
      if (c > 0) tile.barrier();
      tile.each_column([&](auto& item, std::uint32_t j) { item = pass.source[pass.in(j, c)]; });
      tile.barrier();
      tile.each_worker([&](Index worker) {
        T sums[Rows::lanes] = {};
        walk.each(worker, [&](int lane, std::uint32_t p) { sums[lane] += term_of(tile.stage[p]); });
        for_each_of<Rows::lanes>([&](int lane) {
          const std::uint32_t row = walk.target(worker, lane);
          if (row != no_row) pass.output[pass.out(row, c)] = sums[lane];
        });
      });
    }
  }
};

template <class T>
struct JoinPieces {
  const SplitRow* split_rows;
  T* output;
  Strides out;
  std::uint32_t rows;
  std::uint32_t components;
  std::uint32_t count;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team) const {
    if (sum_number(team) >= count) return;
    const SplitRow split = split_rows[sum_number(team) / components];
    const auto c = static_cast<int>(sum_number(team) % components);
    store_sum(team, split.pieces, output + out(split.row, c), [&](std::uint32_t piece) {
      return output[out(rows + split.first_piece + piece, c)];
    });
  }
};

template <class T, class Source>
void sum_rows(const std::string& label, const Stored& stored, const RowSums<T, Source>& pass) {
  if (stored.slicing.layout == Layout::tiles) {
    for_each_tile<decltype(pass.source[0])>(label, stored, TileSums<T, Source>{pass});
  } else {
    with_walk(stored, [&](const auto& walk) {
      with_form(pass.components, pass.in, [&](auto form) {
        using Kernel = SumKernel<T, Source, std::decay_t<decltype(walk)>, decltype(form)>;
        for_each_worker(label, walk.workers, Kernel{pass, walk});
      });
    });
  }
  constexpr int lanes = on_gpu ? 16 : 1;
  const auto components = static_cast<std::uint32_t>(pass.components);
  launch_lanes<false>(
      label + "::join", lanes,
      JoinPieces<T>{stored.split_rows.data(), pass.output, pass.out, stored.rows, components,
                    components * static_cast<std::uint32_t>(stored.split_rows.size())});
}

}  // namespace memstrata::gather
