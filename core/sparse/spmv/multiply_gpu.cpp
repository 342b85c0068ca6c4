// The multiplication on a GPU. A team takes a tile, and each of its threads a lane.

#include "core/sparse/spmv/gpu_memory.hpp"
#include "core/sparse/spmv/tiled_pattern.hpp"

namespace memstrata::sparse {
namespace {

// The tails of this many lanes are summed ahead for a row that spans many.
constexpr int window_lanes = 16;

template <class Scalar, int Block, bool HasStage>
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

  static_assert(!HasStage ||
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

  // Returns a bit for each entry that ends a row.
  template <class WordOf>
  KOKKOS_FORCEINLINE_FUNCTION static unsigned sum_lane(const Scalar* values, const Scalar* x,
                                                       const WordOf& word_of, Sums& sums) {
    unsigned ends = 0;
    MEMSTRATA_UNROLL
    for (int r = 0; r < Block; ++r) sums[0][r] = 0;
    MEMSTRATA_UNROLL
    for (int k = 0; k < depth; ++k) {
      const std::uint32_t word = word_of(k);
      MEMSTRATA_UNROLL
      for (int c = 0; c < Block; ++c) {
        const Scalar factor = (x + word / 2)[c];
        MEMSTRATA_UNROLL
        for (int r = 0; r < Block; ++r) {
          const Scalar value = values[(k * Block + r) * Block + c];
          sums[k][r] += value * (is_absent(value) ? 0 : factor);
        }
      }
      ends |= (word & 1) << k;
      MEMSTRATA_UNROLL
      for (int r = 0; r < Block; ++r) sums[k + 1][r] = (word & 1) != 0 ? 0 : sums[k][r];
    }
    return ends;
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
    if constexpr (HasStage) {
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
      ends = sum_lane(
          values, stage, [&](int k) { return index_of(k) % (1U << LaneStart::used_bits); }, sums);
    } else {
      std::uint32_t words[depth];
      load<word_pack>(indices, lane, words);
      load<value_pack>(tile_values, lane, values);
      start = load_once<false>(own_start);
      ends = sum_lane(
          values, product.x, [&](int k) { return words[k]; }, sums);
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

// Returns for how many teams a multiprocessor is to have registers. More would spill them.
constexpr unsigned resident_teams([[maybe_unused]] int scalar_bytes, [[maybe_unused]] int block,
                                  [[maybe_unused]] bool has_stage) {
#ifdef MEMSTRATA_BACKEND_CUDA
  if (scalar_bytes == 4 || has_stage) return 4;
  return block == 1 || block == max_block_size ? 3 : 2;
#else
  return 0;  // Other backends give the bound another meaning.
#endif
}

template <class Scalar, int Block, bool HasStage>
void launch_teams(const TiledPattern& pattern, const Product<Scalar>& product) {
  constexpr TileShape shape = tile_shape(true, Block);
  const bool stages_entries = HasStage && pattern.info.staged_share < 1;
  const int x_items = stages_entries ? shape.capacity() : pattern.most_granules * granule_columns;
  const int items =
      2 * shape.lanes * Block + std::max(pattern.most_rows * Block, x_items) + swizzle_span;
  BoundedTeams<shape.lanes, resident_teams(sizeof(Scalar), Block, HasStage)> teams(
      static_cast<int>(pattern.tiles.size()), shape.lanes);
  teams.set_scratch_size(0, Kokkos::PerTeam(static_cast<int>(team_scratch_bytes<Scalar>(items))));
  Kokkos::parallel_for(multiply_label, teams, TeamKernel<Scalar, Block, HasStage>{product, items});
}

}  // namespace

template <class Scalar>
void multiply_tiles(const TiledPattern& pattern, const Product<Scalar>& product) {
  if (pattern.has_stages) return launch_teams<Scalar, 1, true>(pattern, product);
  with_block_size(pattern.shape.block, [&](auto size) {
    launch_teams<Scalar, decltype(size)::value, false>(pattern, product);
  });
}

template void multiply_tiles(const TiledPattern&, const Product<float>&);
template void multiply_tiles(const TiledPattern&, const Product<double>&);

}  // namespace memstrata::sparse
