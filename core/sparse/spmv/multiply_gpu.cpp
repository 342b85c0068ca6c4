// The multiplication on a GPU. A team takes a tile, and each of its threads a lane.

#include "core/sparse/spmv/gpu_memory.hpp"
#include "core/sparse/spmv/tiled_pattern.hpp"

namespace memstrata::sparse {

namespace {

// The tails of this many lanes are summed ahead for a row that spans many.
constexpr int window_lanes = 16;

template <class Scalar, int Block, XAccess Access>
struct TeamKernel {
  static constexpr TileShape shape = tile_shape(true, Block);
  static constexpr int lanes = shape.lanes;
  static constexpr int depth = shape.depth;
  static constexpr int lane_values = shape.lane_values();
  static constexpr int value_pack = shape.pack(lane_values, sizeof(Scalar));
  static constexpr int word_pack = shape.pack(depth, 4);

  // Row k has each row's sum so far at entry k of the lane. The last row is the lane's tail, which
  // is the sum since the last end of a row.
  using Sums = Scalar[depth + 1][Block];

  static_assert(Access == XAccess::direct ||
                (depth == swizzle_span && shape.capacity() == 1 << LaneStart::row_bits));

  Product<Scalar> product;
  int scratch_items;

  template <int Pack, int Count, class T>
  KOKKOS_FORCEINLINE_FUNCTION static void load(const T* tile, unsigned lane, T (&items)[Count]) {
    MEMSTRATA_UNROLL
    for (int first = 0; first < Count; first += Pack) {
      const auto pack = load_once<Block == 1>(
          reinterpret_cast<const Packed<T, Pack>*>(tile + first * lanes) + lane);
      MEMSTRATA_UNROLL
      for (int i = 0; i < Pack; ++i) items[first + i] = pack.item[i];
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void stage_granules(const std::uint32_t* granules, unsigned items,
                                                  unsigned lane,
                                                  const ScratchCopier<Scalar>& copier) const {
    constexpr int batch = 8;
    MEMSTRATA_NO_UNROLL
    for (unsigned first = lane; first < items; first += batch * lanes) {
      const std::uint32_t* const own = granules + first / granule_columns;
      std::uint32_t columns[batch];
      MEMSTRATA_UNROLL
      for (int n = 0; n < batch; ++n) {
        columns[n] = first + n * lanes < items ? own[n * lanes / granule_columns] : 0;
      }
      MEMSTRATA_UNROLL
      for (int n = 0; n < batch; ++n) {
        copier.start(first + n * lanes < items, swizzled(first) + n * lanes,
                     product.x + (columns[n] + lane % granule_columns));
      }
    }
  }

  // Stages x for each entry of the tile, and gives the lane the 16-bit indices that lead there.
  KOKKOS_FORCEINLINE_FUNCTION void stage_entries(const std::uint32_t* indices, unsigned lane,
                                                 const ScratchCopier<Scalar>& copier,
                                                 std::uint32_t* pairs) const {
    std::uint32_t words[depth];
    load<word_pack>(indices, lane, words);
    MEMSTRATA_UNROLL
    for (int k = 0; k < depth; ++k) {
      copier.start(true, swizzled(lane) + k * lanes, product.x + words[k] / 2);
      const std::uint32_t local = 2 * (swizzled(lane * depth) ^ k) + (words[k] & 1);
      pairs[k / 2] = k % 2 == 0 ? local : pairs[k / 2] | local << 16;
    }
  }

  // Multiplies a lane's values by x, and returns its marks. The team loads x as stage_entries does,
  // but into registers, and hands it to the lanes through a fraction of a stage. That leaves most
  // of the memory to the L1 cache.
  KOKKOS_FORCEINLINE_FUNCTION unsigned multiply_by_handover(const Team& team,
                                                            const std::uint32_t* indices,
                                                            const Scalar* tile_values,
                                                            Scalar* stage,
                                                            Scalar (&values)[lane_values]) const {
    const unsigned lane = team.team_rank();
    std::uint32_t words[depth];
    load<word_pack>(indices, lane, words);
    const unsigned ends = marks_of([&](int k) { return words[k]; });
    Scalar loaded[depth];
    MEMSTRATA_UNROLL
    for (int k = 0; k < depth; ++k) loaded[k] = product.x[words[k] / 2];
    load<value_pack>(tile_values, lane, values);

    constexpr int round_lanes = lanes / handover_rounds;
    constexpr int round_depth = depth / handover_rounds;
    MEMSTRATA_UNROLL
    for (int round = 0; round < handover_rounds; ++round) {
      if (round > 0) team.team_barrier();
      MEMSTRATA_UNROLL
      for (int k = 0; k < round_depth; ++k) {
        stage[swizzled(lane) + k * lanes] = loaded[round * round_depth + k];
      }
      team.team_barrier();
      if (lane / round_lanes != static_cast<unsigned>(round)) continue;
      MEMSTRATA_UNROLL
      for (int k = 0; k < depth; ++k) {
        values[k] = term(values[k], stage[swizzled(lane % round_lanes * depth) ^ k]);
      }
    }
    return ends;
  }

  KOKKOS_FORCEINLINE_FUNCTION static Scalar term(Scalar value, Scalar factor) {
    return value * (is_absent(value) ? 0 : factor);
  }

  // Returns a bit for each of the lane's entries that ends a row.
  template <class IndexOf>
  KOKKOS_FORCEINLINE_FUNCTION static unsigned marks_of(const IndexOf& index_of) {
    unsigned ends = 0;
    MEMSTRATA_UNROLL
    for (int k = 0; k < depth; ++k) ends |= (index_of(k) & 1) << k;
    return ends;
  }

  // Adds up term_of(entry, row in its block, column in its block).
  template <class TermOf>
  KOKKOS_FORCEINLINE_FUNCTION static void sum_lane(unsigned ends, const TermOf& term_of,
                                                   Sums& sums) {
    MEMSTRATA_UNROLL
    for (int r = 0; r < Block; ++r) sums[0][r] = 0;
    MEMSTRATA_UNROLL
    for (int k = 0; k < depth; ++k) {
      MEMSTRATA_UNROLL
      for (int r = 0; r < Block; ++r) {
        MEMSTRATA_UNROLL
        for (int c = 0; c < Block; ++c) sums[k][r] += term_of(k, r, c);
        sums[k + 1][r] = (ends >> k & 1) != 0 ? 0 : sums[k][r];
      }
    }
  }

  // Adds `count` of the lanes' sums, which lie `Stride` lanes apart, going back from `last`.
  template <int Stride>
  KOKKOS_FORCEINLINE_FUNCTION static void add_back(const Scalar* sums, int last, int count,
                                                   Scalar (&total)[Block]) {
#ifdef MEMSTRATA_DEVICE_CODE
#pragma unroll 4
#endif
    for (int n = 0; n < count; ++n) {
      MEMSTRATA_UNROLL
      for (int r = 0; r < Block; ++r) total[r] += sums[r * lanes + last - n * Stride];
    }
  }

  // Gives a lane the part of its first row that lies in the lanes before it.
  KOKKOS_FORCEINLINE_FUNCTION static void carry(const Team& team, bool has_long_rows, int count,
                                                Scalar* tails, Scalar (&carried)[Block]) {
    const int lane = team.team_rank();
    int last = lane - 1;
    if (has_long_rows) {
      Scalar* const windows = tails + lanes * Block;
      Scalar window[Block] = {};
      if (lane >= window_lanes - 1) add_back<1>(tails, lane, window_lanes, window);
      MEMSTRATA_UNROLL
      for (int r = 0; r < Block; ++r) windows[r * lanes + lane] = window[r];
      team.team_barrier();
      add_back<window_lanes>(windows, last, count / window_lanes, carried);
      last -= count / window_lanes * window_lanes;
      count %= window_lanes;
    }
    add_back<1>(tails, last, count, carried);
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team) const {
    const Index number = team.league_rank();
    const unsigned lane = team.team_rank();
    // After the tails and their windows comes the stage, which holds x and later the rows' sums.
    Scalar* const tails = team_scratch<Scalar>(team, scratch_items);
    Scalar* const stage = tails + 2 * lanes * Block;
    const std::uint32_t* const indices = product.indices + number * (lanes * depth);
    const Scalar* const tile_values = product.values + number * (lanes * lane_values);
    const LaneStart* const own_start = product.lane_starts + number * lanes + lane;
    const Tile tile = product.tiles[number];

    Scalar values[lane_values];
    Sums sums;
    LaneStart start = {};
    unsigned ends = 0;
    if constexpr (Access == XAccess::staged) {
      const ScratchCopier<Scalar> copier(stage);
      std::uint32_t pairs[depth / 2] = {};
      const auto index_of = [&](int k) { return pairs[k / 2] >> k % 2 * 16 & 0xffff; };
      if (tile.granules > 0) {
        stage_granules(indices + lanes * depth / 2, tile.granules * granule_columns, lane, copier);
        load<word_pack>(indices, lane, pairs);
      } else {
        start = load_once<false>(own_start);
        stage_entries(indices, lane, copier, pairs);
      }
      // The values are requested last. They then arrive with x, and take no registers before.
      load<value_pack>(tile_values, lane, values);
      copier.wait();
      team.team_barrier();
      if (tile.granules > 0) start = LaneStart::from_spare_bits(index_of);
      ends = marks_of(index_of);
      const auto term_of = [&](int k, int, int) {
        return term(values[k], stage[index_of(k) % (1U << LaneStart::used_bits) / 2]);
      };
      sum_lane(ends, term_of, sums);
    } else if constexpr (Access == XAccess::handed_over) {
      start = load_once<false>(own_start);
      ends = multiply_by_handover(team, indices, tile_values, stage, values);
      sum_lane(
          ends, [&](int k, int, int) { return values[k]; }, sums);
    } else {
      std::uint32_t words[depth];
      load<word_pack>(indices, lane, words);
      load<value_pack>(tile_values, lane, values);
      start = load_once<false>(own_start);
      ends = marks_of([&](int k) { return words[k]; });
      const auto term_of = [&](int k, int r, int c) {
        return term(values[(k * Block + r) * Block + c], (product.x + words[k] / 2)[c]);
      };
      sum_lane(ends, term_of, sums);
    }
    MEMSTRATA_UNROLL
    for (int r = 0; r < Block; ++r) tails[r * lanes + lane] = sums[depth][r];
    team.team_barrier();

    Scalar carried[Block] = {};
    carry(team, tile.has_long_rows, start.earlier_lanes, tails, carried);
    unsigned next = start.row * Block;
    MEMSTRATA_UNROLL
    for (int k = 0; k < depth; ++k) {
      if ((ends >> k & 1) == 0) continue;
      MEMSTRATA_UNROLL
      for (int r = 0; r < Block; ++r) {
        stage[swizzled(next++)] = sums[k][r] + carried[r];
        carried[r] = 0;
      }
    }
    team.team_barrier();

    MEMSTRATA_NO_UNROLL
    for (unsigned i = lane; i < tile.rows * unsigned{Block}; i += lanes) {
      product.template finish<Block>(tile, number, i / Block, i % Block, stage[swizzled(i)]);
    }
  }
};

template <class Scalar, int Block, XAccess Access>
constexpr unsigned resident_teams() {
#ifdef MEMSTRATA_BACKEND_CUDA
  return resident_cuda_teams(sizeof(Scalar), Block, Access);
#else
  return 0;  // Other backends give the bound another meaning.
#endif
}

template <class Scalar, int Block, XAccess Access>
void launch_teams(const TiledPattern& pattern, const Product<Scalar>& product) {
  constexpr int lanes = tile_shape(true, Block).lanes;
  const int most_staged = pattern.info.staged_share < 1 ? pattern.shape.capacity()
                                                        : pattern.most_granules * granule_columns;
  const int items = team_scratch_items(pattern.shape, Access, pattern.most_rows, most_staged);
  BoundedTeams<lanes, resident_teams<Scalar, Block, Access>()> teams(
      static_cast<int>(pattern.tiles.size()), lanes);
  teams.set_scratch_size(0, Kokkos::PerTeam(static_cast<int>(team_scratch_bytes<Scalar>(items))));
  Kokkos::parallel_for(multiply_label, teams, TeamKernel<Scalar, Block, Access>{product, items});
}

}  // namespace

template <class Scalar>
void multiply_tiles(const TiledPattern& pattern, const Product<Scalar>& product) {
  switch (pattern.x_access) {
    case XAccess::staged:
      return launch_teams<Scalar, 1, XAccess::staged>(pattern, product);
    case XAccess::handed_over:
      return launch_teams<Scalar, 1, XAccess::handed_over>(pattern, product);
    case XAccess::direct:
      return with_block_size(pattern.shape.block, [&](auto size) {
        launch_teams<Scalar, decltype(size)::value, XAccess::direct>(pattern, product);
      });
  }
}

template void multiply_tiles(const TiledPattern&, const Product<float>&);
template void multiply_tiles(const TiledPattern&, const Product<double>&);

}  // namespace memstrata::sparse
