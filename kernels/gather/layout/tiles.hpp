#pragma once

#include "kernels/gather/layout/stored.hpp"

// A tile's columns are staged in a GPU team's scratch, or on a core's stack.
namespace memstrata::gather {

// A thread's part in one tile.
template <class Item, class Barrier>
struct TileShare {
  Item* stage;
  const std::uint32_t* columns;  // of places 1 and on
  std::uint32_t count;           // of those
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
  const std::uint32_t* run_starts;
  const std::uint32_t* staged;
  const std::uint32_t* staged_starts;
  Index places;
  Body body;

  template <class Barrier>
  KOKKOS_FORCEINLINE_FUNCTION void run(Index tile, Item* stage, std::uint32_t rank,
                                       const Barrier& barrier) const {
    body(walk, TileShare<Item, Barrier>{stage, staged + staged_starts[tile],
                                        staged_starts[tile + 1] - staged_starts[tile],
                                        walk.first_worker(run_starts[tile]),
                                        walk.first_worker(run_starts[tile + 1]), rank, barrier});
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team) const {
    run(team.league_rank(), team_scratch<Item>(team, places), team.team_rank(),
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
void for_each_tile(const std::string& label, const Stored& stored, const Body& body) {
  const TileKernel<Item, Body> kernel{{stored, stored.places}, stored.run_starts.data(),
                                      stored.staged.data(),    stored.staged_starts.data(),
                                      stored.most_places,      body};
  const auto tiles = static_cast<int>(stored.run_starts.size() - 1);
  if constexpr (on_gpu) {
    BoundedTeams<tile_team> teams(tiles, tile_team);
    teams.set_scratch_size(
        0, Kokkos::PerTeam(static_cast<int>(team_scratch_bytes<Item>(stored.most_places))));
    Kokkos::parallel_for(label, teams, kernel);
  } else {
    Kokkos::parallel_for(label, Range(0, tiles), CoreTileKernel<Item, Body>{kernel});
  }
}

}  // namespace memstrata::gather
