#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/base/sizes.hpp"
#include "core/kokkos/kokkos.hpp"
#include "core/sparse/format/host_sliced_ell.hpp"

// Sliced ELLPACK in the device's memory, and the loops by which a kernel traverses it.
namespace memstrata::sparse {

// Copies a vector into the device's memory.
template <class T>
Array<T> upload(const std::string& label, const std::vector<T>& values) {
  auto array = allocate<T>(label, std::ssize(values));
  using Unmanaged =
      Kokkos::View<const T*, Kokkos::HostSpace, Kokkos::MemoryTraits<Kokkos::Unmanaged>>;
  if (!values.empty()) Kokkos::deep_copy(array, Unmanaged(values.data(), values.size()));
  return array;
}

// Copies of a matrix along the diagonal, all written out in the device's memory. The members mean
// what they do in HostSlicedEll.
struct SlicedEll {
  SlicedEll(const HostSlicedEll& host, std::int64_t copy_count);

  Slicing slicing;
  Index copies;
  std::uint32_t rows;
  std::uint32_t columns;
  std::uint32_t pieces;
  Index stage_items;
  Array<std::uint32_t> slice_offsets;
  Array<std::uint32_t> row_indices;
  Array<std::uint32_t> column_indices;
  Array<SplitRow> split_rows;
  Array<std::uint32_t> run_offsets;
  Array<std::uint16_t> local_indices;
  Array<std::uint32_t> tile_columns;
  Array<std::uint32_t> tile_offsets;
};

// Traverses the slices. A worker takes `Lanes` rows of a slice, and in each step `Depth` indices of
// each.
template <class Number, int Lanes, int Depth>
struct Walk {
  static constexpr int lanes = Lanes;

  struct alignas(sizeof(Number) * Lanes * Depth) Step {
    Number number[Lanes * Depth];
  };

  Walk(const SlicedEll& matrix, const Array<Number>& numbers)
      : slice_offsets(matrix.slice_offsets.data()),
        row_indices(matrix.row_indices.size() > 0 ? matrix.row_indices.data() : nullptr),
        steps(reinterpret_cast<const Step*>(numbers.data())) {
    while (Lanes << shift_ < matrix.slicing.height) ++shift_;
    workers = first_worker(static_cast<Index>(matrix.slice_offsets.size()) - 1);
  }

  KOKKOS_FORCEINLINE_FUNCTION int shift() const { return Depth > 1 ? shift_ : 0; }
  KOKKOS_FORCEINLINE_FUNCTION Index first_worker(Index slice) const { return slice << shift(); }

  KOKKOS_FORCEINLINE_FUNCTION std::uint32_t row(Index worker, int lane) const {
    if (Lanes * Depth == 1 && row_indices == nullptr) return static_cast<std::uint32_t>(worker);
    return row_indices[worker * Lanes + lane];
  }

  // Calls visit(lane, number) for each of the worker's indices, padding included.
  template <class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void each(Index worker, const Visit& visit) const {
    const Index slice = worker >> shift();
    const Step* next =
        steps + (Index{slice_offsets[slice]} << shift()) + (worker - first_worker(slice));
    std::uint32_t left = slice_offsets[slice + 1] - slice_offsets[slice];
    // Several indices are loaded before the first visit, whose store would hold the others up.
    if constexpr (Lanes * Depth == 1) {
      for (; left >= csr_batch; left -= csr_batch, next += csr_batch) {
        Number numbers[csr_batch];
        for_each_of<csr_batch>([&](int m) { numbers[m] = next[m].number[0]; });
        for_each_of<csr_batch>([&](int m) { visit(0, numbers[m]); });
      }
    }
    for (; left > 0; --left, next += Index{1} << shift()) {
#ifdef MEMSTRATA_DEVICE_CODE
      const Step step = *next;
#else
      Step step;
      for_each_of<Lanes * Depth>([&](int m) { step.number[m] = next->number[m]; });
#endif
      for_each_of<Lanes * Depth>([&](int m) { visit(m % Lanes, step.number[m]); });
    }
  }

  const std::uint32_t* slice_offsets;
  const std::uint32_t* row_indices;
  const Step* steps;
  Index workers = 0;

 private:
  int shift_ = 0;  // Shifting a slice's number by this gives its first worker.
};

using RowWalk = Walk<std::uint32_t, 1, 1>;

template <class Number>
using SliceWalk = std::conditional_t<on_gpu, Walk<Number, 1, gpu_slice_depth>,
                                     Walk<Number, core_slice_height, 1>>;

// Calls `function` with the walk of csr or sell.
template <class Function>
void with_walk(const SlicedEll& matrix, const Function& function) {
  if (matrix.slicing.layout == Layout::csr) return function(RowWalk(matrix, matrix.column_indices));
  function(SliceWalk<std::uint32_t>(matrix, matrix.column_indices));
}

// Runs a kernel's workers from `first` to before `end`.
using RunWorkers = void (*)(const void* kernel, Index first, Index end);

// A core calls this before every few workers, from `first` to before `end`, to prefetch what later
// workers will load. It may be empty.
using Lookahead = std::function<void(Index first, Index end)>;

// Calls `run` on each of the host's threads, with a share of the `count` workers that starts
// on a multiple of `granule`. Hundreds of kernels share this one Kokkos launch, since a launch of
// its own would take each of them about as long to compile as its loops do.
void share_among_cores(const std::string& label, Index count, Index granule, RunWorkers run,
                       const void* kernel, const Lookahead& lookahead);

// The core copies the kernel, so that it can keep the kernel's pointers in registers.
template <class Kernel>
__attribute__((flatten)) void run_on_core(const void* kernel, Index first, Index end) {
  const Kernel own = *static_cast<const Kernel*>(kernel);
  for (Index worker = first; worker < end; ++worker) own(worker);
}

// With shares that start on multiples of this, no two cores store to one cache line of rows.
inline constexpr Index line_granule = 64;

// Calls kernel(worker) for each worker.
template <class Kernel>
void for_each_worker(const std::string& label, Index count, const Kernel& kernel,
                     [[maybe_unused]] Index core_granule = line_granule,
                     [[maybe_unused]] const Lookahead& lookahead = {}) {
  if constexpr (on_gpu) {
    Kokkos::parallel_for(label, Range(0, count), kernel);
  } else {
    share_among_cores(label, count, core_granule, run_on_core<Kernel>, &kernel, lookahead);
  }
}

// A thread's part in one tile. The tile's columns are staged in a GPU team's scratch, or on a
// core's stack.
template <class Item, class Barrier>
struct TileShare {
  Item* stage;
  const std::uint32_t* columns;  // These belong to the local indices from 1 on.
  std::uint32_t count;           // The tile has this many columns.
  Index first_worker;
  Index end_worker;
  std::uint32_t rank;
  Barrier barrier;

  static constexpr std::uint32_t threads = on_gpu ? tile_team : 1;

  // Calls visit(staged item, column).
  template <class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void each_column(const Visit& visit) const {
    for (std::uint32_t p = rank; p < count; p += threads) visit(stage[p + 1], columns[p]);
  }

  template <class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void each_worker(const Visit& visit) const {
    for (Index worker = first_worker + rank; worker < end_worker; worker += threads) visit(worker);
  }
};

// Calls body(walk, share) for each thread of each tile.
template <class Item, class Body>
struct TileKernel {
  SliceWalk<std::uint16_t> walk;
  const std::uint32_t* run_offsets;
  const std::uint32_t* tile_columns;
  const std::uint32_t* tile_offsets;
  Index stage_items;
  Body body;

  template <class Barrier>
  KOKKOS_FORCEINLINE_FUNCTION void run(Index tile, Item* stage, std::uint32_t rank,
                                       const Barrier& barrier) const {
    body(walk, TileShare<Item, Barrier>{stage, tile_columns + tile_offsets[tile],
                                        tile_offsets[tile + 1] - tile_offsets[tile],
                                        walk.first_worker(run_offsets[tile]),
                                        walk.first_worker(run_offsets[tile + 1]), rank, barrier});
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team) const {
    run(team.league_rank(), team_scratch<Item>(team, stage_items), team.team_rank(),
        [&team] { team.team_barrier(); });
  }
};

template <class Item, class Body>
struct CoreTileKernel {
  TileKernel<Item, Body> kernel;

  __attribute__((flatten)) void operator()(Index tile) const {
    Item stage[tile_bytes / sizeof(Item)];
    const TileKernel<Item, Body> own = kernel;
    own.run(tile, stage, 0, [] {});
  }
};

template <class Item, class Body>
void for_each_tile(const std::string& label, const SlicedEll& matrix, const Body& body) {
  const TileKernel<Item, Body> kernel{
      {matrix, matrix.local_indices}, matrix.run_offsets.data(), matrix.tile_columns.data(),
      matrix.tile_offsets.data(),     matrix.stage_items,        body};
  const auto tiles = static_cast<int>(matrix.run_offsets.size() - 1);
  if constexpr (on_gpu) {
    BoundedTeams<tile_team> teams(tiles, tile_team);
    teams.set_scratch_size(
        0, Kokkos::PerTeam(static_cast<int>(team_scratch_bytes<Item>(matrix.stage_items))));
    Kokkos::parallel_for(label, teams, kernel);
  } else {
    Kokkos::parallel_for(label, Range(0, tiles), CoreTileKernel<Item, Body>{kernel});
  }
}

}  // namespace memstrata::sparse
