#pragma once

#include <algorithm>
#include <cstdint>

#include "core/base/sizes.hpp"
#include "kernels/gather/chains.hpp"
#include "kernels/gather/scratch_pairs.hpp"
#include "kernels/gather/window/arrays.hpp"
#include "kernels/gather/window/gpu_plan.hpp"

namespace memstrata::gather {

using indexed::wrap;

enum class RingForm {
  usual,
  deep,     // It fixes U = F = 1, and has twice as many indices in flight.
  partial,  // The ring holds only the start of each window, in one copy.
};

// A team keeps the windows of a tile, which has an entity for each thread, in a ring buffer in
// scratch. For the next tile each thread replaces one pair, so the team reads each pair of its
// stretch once, however wide the window. Slot s of copy c is the pair s copies + c, which gives
// each copy banks of its own.
template <class T, RingForm form>
struct RingKernel {
  static constexpr bool deep = form == RingForm::deep;
  static constexpr int batch = (deep ? 2 : 1) * GpuPlan::ring_batch;
  static constexpr int group = std::min(chain_lanes(sizeof(T)), deep ? 4 : batch);
  static constexpr int served_together = lanes_per_access(sizeof(T));
  static constexpr std::uint32_t slot_bytes = ScratchPairs<T>::slot_bytes;

  const std::uint32_t* table;  // Column k starts at k N.
  EitherSource<T> source;
  T* output;
  std::uint32_t N, K, D;
  int U, F;
  std::uint32_t team_size, stretch, covered;
  std::uint32_t pitch;       // The slots of one copy lie this many bytes apart.
  std::uint32_t ring_bytes;  // This is the pitch times the slots.

  // Lanes begin with different copies, so that their stores have no bank conflicts.
  KOKKOS_FORCEINLINE_FUNCTION void set_copies(const ScratchPairs<T>& ring, std::uint32_t rank,
                                              std::uint32_t place, const Pair<T>& pair) const {
    const std::uint32_t first = rank * pitch / (served_together * slot_bytes) * slot_bytes;
    MEMSTRATA_NO_UNROLL
    for (std::uint32_t copy = 0; copy < pitch; copy += slot_bytes)
      ring.set(place + ((first + copy) & (pitch - 1)), pair);
  }

  // Starts to load `count` indices of a row, or a batch if there are more.
  KOKKOS_FORCEINLINE_FUNCTION void load(const std::uint32_t*& column, std::uint32_t count,
                                        std::uint32_t (&indices)[batch]) const {
    if (count >= batch) {
      for_each_of<batch>([&](int m) {
        indices[m] = *column;
        column += N;
      });
      return;
    }
    for_each_of<batch / 4>([&](std::uint32_t quad) {
      if (count <= 4 * quad) return;
      for_each_of<4>([&](std::uint32_t m) {
        indices[4 * quad + m] = count > 4 * quad + m ? *column : 0;
        column += N;
      });
    });
  }

  // Adds the terms of the first `Lanes` of the batch, and moves the others to the front.
  template <int Lanes, class Get, int Sums>
  KOKKOS_FORCEINLINE_FUNCTION void take(std::uint32_t (&places)[batch], const Get& get,
                                        T (&sums)[Sums]) const {
    add_indexed<Lanes>(places, get, deep ? 1 : U, deep ? 1 : F, sums);
    if constexpr (Lanes < batch)
      for_each_of<batch - Lanes>([&](int m) { places[m] = places[m + Lanes]; });
  }

  // Adds the terms of `count` indices, or of a batch if there are more.
  template <class Get, int Sums>
  KOKKOS_FORCEINLINE_FUNCTION void add(std::uint32_t (&places)[batch], std::uint32_t count,
                                       const Get& get, T (&sums)[Sums]) const {
    MEMSTRATA_UNROLL
    for (std::uint32_t end = group; end <= batch; end += group) {
      if (count < end) break;
      take<group>(places, get, sums);
    }
    if (count >= batch) return;
    if constexpr (group > 4) {
      if ((count & 4U) != 0) take<4>(places, get, sums);
    }
    if (group > 2 && (count & 2U) != 0) take<2>(places, get, sums);
    if ((count & 1U) != 0) take<1>(places, get, sums);
  }

  // Says where a team stands.
  struct Tile {
    std::uint32_t row;    // This is the thread's own entity.
    std::uint32_t left;   // The stretch has this many entities from the tile's first on.
    std::uint32_t start;  // The tile's first window begins with this index.
    std::uint32_t head;   // That index has this place in the ring.
  };

  // Returns the sum over the thread's row. `indices` holds its first batch. Each batch is added
  // while the next is in flight, so on return it holds the first batch of the next tile.
  KOKKOS_FORCEINLINE_FUNCTION T add_row(const ScratchPairs<T>& ring, const Tile& tile,
                                        std::uint32_t rank, const std::uint32_t*& column,
                                        std::uint32_t (&indices)[batch]) const {
    const auto get = [&](std::uint32_t place) {
      if (form == RingForm::partial && place - tile.head >= ring_bytes)
        return source.scattered(wrap(tile.start + (place - tile.head) / slot_bytes, N));
      return ring(wrap(place, ring_bytes));
    };
    const std::uint32_t origin = tile.head + (rank * slot_bytes & (pitch - 1)) - tile.start * pitch;
    const std::uint32_t next_count = rank + team_size < tile.left ? K : 0;
    T sums[deep || is_complex<T> ? 1 : 2] = {};
    MEMSTRATA_NO_UNROLL
    for (std::uint32_t count = K;; count -= batch) {
      std::uint32_t places[batch];
      MEMSTRATA_UNROLL
      for (int m = 0; m < batch; ++m) places[m] = indices[m] * pitch + origin;
      // In the few tiles whose windows cross the end of A, the indices after it count on from N.
      if (N - tile.start < team_size + D) {
        MEMSTRATA_UNROLL
        for (int m = 0; m < batch; ++m) places[m] += indices[m] < tile.start ? N * pitch : 0;
      }
      if (count <= batch) column = table + (tile.row + team_size);
      load(column, count > batch ? count - batch : next_count, indices);
      add(places, count, get, sums);
      if (count <= batch) break;
    }
    if constexpr (sizeof(sums) > sizeof(T)) sums[0] += sums[1];
    return sums[0];
  }

  MEMSTRATA_TEAM_FUNCTION void operator()(const LargeTeam& team) const {
    const std::uint32_t rank = team.group();
    const ScratchPairs<T> ring{team.scratch<std::byte>(), ring_bytes};
    const std::uint32_t first = team.number() * stretch;
    Tile tile{first + rank, N - first < stretch ? N - first : stretch, wrap(first + N - D / 2, N),
              0};
    // Returns the index that the thread adds to the ring for the present tile.
    const auto newest = [&] { return wrap(wrap(tile.start + covered - 1, N) + rank, N); };

    std::uint32_t indices[batch] = {};
    const std::uint32_t* column = table + tile.row;
    if (rank < tile.left) load(column, K, indices);
    Pair<T> incoming = source(newest());
    indexed::copy_items(
        rank, covered - 1, team_size,
        [&](std::uint32_t slot) { return source(wrap(tile.start + slot, N)); },
        [&](std::uint32_t slot, const Pair<T>& pair) {
          set_copies(ring, rank, slot * pitch, pair);
        });
    MEMSTRATA_NO_UNROLL
    for (;;) {
      set_copies(ring, rank, wrap(tile.head + (covered - 1 + rank) * pitch, ring_bytes), incoming);
      team.barrier();
      if (tile.left > team_size) incoming = source(wrap(newest() + team_size, N));
      if (rank < tile.left) output[tile.row] = add_row(ring, tile, rank, column, indices);
      if (tile.left <= team_size) return;
      tile = {tile.row + team_size, tile.left - team_size, wrap(tile.start + team_size, N),
              wrap(tile.head + team_size * pitch, ring_bytes)};
      team.barrier();
    }
  }
};

template <RingForm form, class Source>
void launch_ring(const Arrays<Source>& arrays, const GpuPlan& plan) {
  using Kernel = RingKernel<typename Source::Scalar, form>;
  const Shape& shape = arrays.shape;
  const Index pitch = Index{plan.copies} * Kernel::slot_bytes;
  launch_large_teams<false>(
      "Gather::tuned",
      {.teams = static_cast<int>(divide_up(shape.N, plan.stretch)),
       .threads = plan.team_size,
       .scratch_bytes = plan.scratch_bytes(shape)},
      Kernel{arrays.table.data(), EitherSource(arrays.source), arrays.output.data(),
             narrow(shape.N), narrow(shape.K), narrow(shape.D), shape.U, shape.F,
             narrow(plan.team_size), narrow(plan.stretch), narrow(plan.covered), narrow(pitch),
             narrow(pitch * plan.slots())});
}

template <class Source>
void ring_pass(const Arrays<Source>& arrays, const GpuPlan& plan) {
  if (plan.covered < arrays.shape.D) return launch_ring<RingForm::partial>(arrays, plan);
  if (plan.deep) return launch_ring<RingForm::deep>(arrays, plan);
  launch_ring<RingForm::usual>(arrays, plan);
}

}  // namespace memstrata::gather
