#pragma once

#include <string>

#include "core/kokkos/kokkos.hpp"
#include "core/sparse/format/sliced_ell.hpp"
#include "kernels/common/indexed/shape.hpp"

// A gather in any layout: each row's output is the sum of its columns' terms.
namespace memstrata::indexed {

// What a kernel knows of its fields when it is compiled. Interleaved fields have exactly `Most`
// components, which it can take as a vector. Others have from half of `Most` up to `Most`.
template <int Most, bool Interleaved>
struct Form {
  static constexpr int most = Most;

  // Calls function(c) for each component.
  template <class Function>
  KOKKOS_FORCEINLINE_FUNCTION static void each(int components, const Function& function) {
    for_each_of<Most>([&](int c) {
      if (Interleaved || 2 * c < Most || c < components) function(c);
    });
  }

  KOKKOS_FORCEINLINE_FUNCTION static std::size_t at(Strides strides, std::size_t i, std::size_t c) {
    return Interleaved ? i * Most + c : i + c * strides.component;
  }
};

// Calls `function` with the Form of fields that have these strides.
template <int Most = max_components, class Function>
void with_form(int components, Strides strides, const Function& function) {
  if constexpr (Most > 1) {
    if (strides.item == Most) return function(Form<Most, true>());
    with_form<Most - 1>(components, strides, function);
  } else if (components == 1) {
    function(Form<1, false>());
  } else {
    components <= 3 ? function(Form<3, false>()) : function(Form<max_components, false>());
  }
}

// In the kernels that launch_lanes starts, each sum belongs to the vector lanes of one thread of a
// team. This returns the number of that sum.
KOKKOS_FORCEINLINE_FUNCTION std::uint32_t sum_number(const Team& team) {
  return static_cast<std::uint32_t>(team.league_rank()) * team.team_size() + team.team_rank();
}

// Stores the sum of part(lane) over the lanes.
template <class T, class Part>
KOKKOS_FORCEINLINE_FUNCTION void store_sum(const Team& team, std::uint32_t lanes, T* result,
                                           const Part& part) {
  T sum(0);
  Kokkos::parallel_reduce(
      Kokkos::ThreadVectorRange(team, lanes),
      [&](std::uint32_t lane, T& own) { own += part(lane); }, sum);
  Kokkos::single(Kokkos::PerThread(team), [&] { *result = sum; });
}

// Launches `kernel.count` sums.
template <class Kernel>
void launch_lanes(const std::string& label, int lanes, const Kernel& kernel) {
  if (kernel.count == 0) return;
  using Policy = BoundedTeams<lanes_per_team>;
  const int threads = on_gpu ? lanes_per_team / lanes : 1;
  Kokkos::parallel_for(
      label, Policy(static_cast<int>(divide_up(kernel.count, threads)), threads, lanes), kernel);
}

// A source of items in one array. It is a bare pointer, which a core can keep in a register.
template <class Item>
struct WholeItems {
  const Item* items;

  KOKKOS_FORCEINLINE_FUNCTION Item operator[](std::size_t j) const { return items[j]; }
};

// Returns what an item adds to its row's sum. A family overloads this for its own type of item.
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
      const std::uint32_t row = walk.row(worker, lane);
      if (row == sparse::no_row) return;
      Form::each(pass.components,
                 [&](int c) { pass.output[Form::at(pass.out, row, c)] = sums[lane][c]; });
    });
  }
};

// A tile takes one component after another, so that a tile has as many rows with any number of
// them.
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
          const std::uint32_t row = walk.row(worker, lane);
          if (row != sparse::no_row) pass.output[pass.out(row, c)] = sums[lane];
        });
      });
    }
  }
};

// Adds up the pieces of the rows that were split.
template <class T>
struct JoinPieces {
  const sparse::SplitRow* split_rows;
  T* output;
  Strides out;
  std::uint32_t rows;
  std::uint32_t components;
  std::uint32_t count;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team) const {
    if (sum_number(team) >= count) return;
    const sparse::SplitRow split = split_rows[sum_number(team) / components];
    const auto c = static_cast<int>(sum_number(team) % components);
    store_sum(team, split.pieces, output + out(split.row, c), [&](std::uint32_t piece) {
      return output[out(rows + split.first_piece + piece, c)];
    });
  }
};

template <class T, class Source>
void sum_rows(const std::string& label, const sparse::SlicedEll& matrix,
              const RowSums<T, Source>& pass, const sparse::Lookahead& lookahead = {}) {
  if (matrix.slicing.layout == sparse::Layout::tiles) {
    sparse::for_each_tile<decltype(pass.source[0])>(label, matrix, TileSums<T, Source>{pass});
  } else {
    with_walk(matrix, [&](const auto& walk) {
      with_form(pass.components, pass.in, [&](auto form) {
        using Kernel = SumKernel<T, Source, std::decay_t<decltype(walk)>, decltype(form)>;
        sparse::for_each_worker(label, walk.workers, Kernel{pass, walk}, sparse::line_granule,
                                lookahead);
      });
    });
  }
  constexpr int lanes = on_gpu ? 16 : 1;
  const auto components = static_cast<std::uint32_t>(pass.components);
  launch_lanes(
      label + "::join", lanes,
      JoinPieces<T>{matrix.split_rows.data(), pass.output, pass.out, matrix.rows, components,
                    components * static_cast<std::uint32_t>(matrix.split_rows.size())});
}

}  // namespace memstrata::indexed
