#pragma once

#include "core/sparse/spmv/tiled_pattern.hpp"

#ifdef MEMSTRATA_DEVICE_CODE
#define MEMSTRATA_UNROLL_4 _Pragma("unroll 4")
#else
#define MEMSTRATA_UNROLL_4
#endif

// The multiplication on a GPU. A team takes a tile, and each of its threads a lane.
namespace memstrata::sparse {

template <class T, int Count>
struct alignas(sizeof(T) * Count) Packed {
  T item[Count];
};

// Loads data that is read once, so that it displaces x from no cache.
template <int Mode, class T>
KOKKOS_FORCEINLINE_FUNCTION T load_once(const T* address) {
#ifdef __CUDA_ARCH__
  using Bits = std::conditional_t<sizeof(T) == 16, uint4,
                                  std::conditional_t<sizeof(T) == 8, uint2, unsigned>>;
  if constexpr (Mode == 0) return same_bits<T>(__ldg(reinterpret_cast<const Bits*>(address)));
  if constexpr (Mode == 2 && sizeof(T) == 16) {
    uint4 r;
    asm volatile("ld.global.nc.L1::no_allocate.v4.u32 {%0,%1,%2,%3}, [%4];"
                 : "=r"(r.x), "=r"(r.y), "=r"(r.z), "=r"(r.w)
                 : "l"(address));
    return same_bits<T>(r);
  }
  if constexpr (Mode == 3 && sizeof(T) == 16) {
    uint4 r;
    unsigned long long p;
    asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(p));
    asm volatile("ld.global.nc.L1::no_allocate.L2::cache_hint.v4.u32 {%0,%1,%2,%3}, [%4], %5;"
                 : "=r"(r.x), "=r"(r.y), "=r"(r.z), "=r"(r.w)
                 : "l"(address), "l"(p));
    return same_bits<T>(r);
  }
  return same_bits<T>(__ldcs(reinterpret_cast<const Bits*>(address)));
#else
  return *address;
#endif
}

// Copies items into a team's scratch. From Ampere on, the copies are asynchronous and need no
// registers.
template <class T>
class SharedCopier {
 public:
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  __device__ explicit SharedCopier(T* scratch) : scratch_(__cvta_generic_to_shared(scratch)) {
    asm("" : "+r"(scratch_));  // Otherwise the address is computed again for each copy.
  }
  __device__ void start(bool is_needed, unsigned place, const T* source) const {
    if (is_needed)
      asm volatile(
          "cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(scratch_ + place * unsigned{sizeof(T)}),
          "l"(source), "n"(sizeof(T)));
  }
  __device__ static void wait() { asm volatile("cp.async.wait_all;" ::: "memory"); }

 private:
  unsigned scratch_;
#else
  KOKKOS_FUNCTION explicit SharedCopier(T* scratch) : scratch_(scratch) {}
  KOKKOS_FUNCTION void start(bool is_needed, unsigned place, const T* source) const {
    const T item = *source;
    if (is_needed) scratch_[place] = item;
  }
  KOKKOS_FUNCTION static void wait() {}

 private:
  T* scratch_;
#endif
};

template <class Scalar, int Block, int Lanes, int Depth, int Mode = 1, int Async = 0>
struct GpuTileKernel {
  static constexpr TileShape shape = {Block, Lanes, Depth, 16};
  static constexpr int lane_values = shape.lane_values();
  static constexpr int value_pack = shape.pack(lane_values, sizeof(Scalar));
  static constexpr int word_pack = shape.pack(Depth, 4);

  Product<Scalar> product;
  int scratch_items;

  // Loads a lane's items from `First` to before `End`.
  template <int Pack, int First, int End, class T>
  KOKKOS_FORCEINLINE_FUNCTION static void load(const T* tile, int lane, T* items) {
    MEMSTRATA_UNROLL
    for (int first = First; first < End; first += Pack) {
      const auto pack =
          load_once<Mode>(reinterpret_cast<const Packed<T, Pack>*>(tile + first * Lanes) + lane);
      MEMSTRATA_UNROLL
      for (int i = 0; i < Pack; ++i) items[first + i] = pack.item[i];
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void stage_granules(const std::uint32_t* granules, unsigned items,
                                                  unsigned lane, Scalar* stage) const {
    constexpr int batch = Async == 0 ? 4 : 8;
    const SharedCopier<Scalar> copier(stage);
    MEMSTRATA_NO_UNROLL
    for (unsigned first = lane; first < items; first += batch * Lanes) {
      const std::uint32_t* const own = granules + first / granule_columns;
      std::uint32_t columns[batch];
      MEMSTRATA_UNROLL
      for (int n = 0; n < batch; ++n) {
        columns[n] = first + n * Lanes < items ? own[n * Lanes / granule_columns] : 0;
      }
      MEMSTRATA_UNROLL
      for (int n = 0; n < batch; ++n) {
        copier.start(first + n * Lanes < items, first + n * Lanes,
                     product.x + (columns[n] + lane % granule_columns));
      }
    }
  }

  // Stages x for each entry of the lane, and returns the 16-bit indices that lead there.
  KOKKOS_FORCEINLINE_FUNCTION void stage_entries(const std::uint32_t* indices, unsigned lane,
                                                 Scalar* stage, std::uint32_t* pairs) const {
    std::uint32_t words[Depth];
    load<word_pack, 0, Depth>(indices, lane, words);
    const SharedCopier<Scalar> copier(stage);
    MEMSTRATA_UNROLL
    for (int k = 0; k < Depth; ++k) {
      const unsigned place = k * Lanes + lane;
      copier.start(true, place, product.x + words[k] / 2);
      const std::uint32_t local = 2 * place + (words[k] & 1);
      pairs[k / 2] = k % 2 == 0 ? local : pairs[k / 2] | local << 16;
    }
  }

  // Gives each entry the sum of its row so far within the lane. Returns a bit for each row's end.
  template <class WordOf>
  KOKKOS_FORCEINLINE_FUNCTION static unsigned sum_lane(const Scalar* values, const Scalar* x,
                                                       const WordOf& word_of,
                                                       Scalar (&sums)[Depth + 1][Block]) {
    unsigned ends = 0;
    MEMSTRATA_UNROLL
    for (int r = 0; r < Block; ++r) sums[0][r] = 0;
    MEMSTRATA_UNROLL
    for (int k = 0; k < Depth; ++k) {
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

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team) const {
    const Index number = team.league_rank();
    const int lane = team.team_rank();
    // The tails are the lanes' sums after their last row's end. The stage holds x, and later y.
    Scalar* const tails = team_scratch<Scalar>(team, scratch_items);
    Scalar* const stage = tails + Lanes * Block;

    const std::uint32_t* const indices = product.indices + number * (Lanes * Depth);
    const Scalar* const tile_values = product.values + number * (Lanes * lane_values);
    Scalar values[lane_values];
    Scalar sums[Depth + 1][Block];
    unsigned ends = 0;
    LaneStart start;
    Tile tile = product.tiles[number];
    if constexpr (Block == 1) {
      std::uint32_t pairs[Depth / 2];
      if (Async == 2) load<value_pack, 0, lane_values>(tile_values, lane, values);
      if (tile.granules > 0) {
        stage_granules(indices + Lanes * Depth / 2, tile.granules * granule_columns, lane, stage);
        load<word_pack, 0, Depth / 2>(indices, lane, pairs);
      } else {
        stage_entries(indices, lane, stage, pairs);
      }
      if (Async != 2) load<value_pack, 0, lane_values>(tile_values, lane, values);
      start = load_once<Mode>(product.lane_starts + number * Lanes + lane);
      SharedCopier<Scalar>::wait();
      team.team_barrier();
      ends = sum_lane(
          values, stage, [&](int k) { return pairs[k / 2] >> k % 2 * 16 & 0xffff; }, sums);
    } else {
      std::uint32_t words[Depth];
      load<word_pack, 0, Depth>(indices, lane, words);
      load<value_pack, 0, lane_values>(tile_values, lane, values);
      start = load_once<Mode>(product.lane_starts + number * Lanes + lane);
      ends = sum_lane(
          values, product.x, [&](int k) { return words[k]; }, sums);
    }
    MEMSTRATA_UNROLL
    for (int r = 0; r < Block; ++r) tails[lane * Block + r] = sums[Depth][r];
    team.team_barrier();

    Scalar carried[Block] = {};
    MEMSTRATA_UNROLL_4
    for (int earlier = lane - start.earlier_lanes; earlier < lane; ++earlier) {
      MEMSTRATA_UNROLL
      for (int r = 0; r < Block; ++r) carried[r] += tails[earlier * Block + r];
    }
    Scalar* next = stage + start.row * Block;
    MEMSTRATA_UNROLL
    for (int k = 0; k < Depth; ++k) {
      if ((ends >> k & 1) == 0) continue;
      MEMSTRATA_UNROLL
      for (int r = 0; r < Block; ++r) {
        next[r] = sums[k][r] + carried[r];
        carried[r] = 0;
      }
      next += Block;
    }
    team.team_barrier();

    const int whole = (tile.rows - tile.is_split) * Block;
    MEMSTRATA_NO_UNROLL
    for (int i = lane; i < whole; i += Lanes)
      product.store(Index{tile.first_row} * Block + i, stage[i]);
    if (tile.is_split != 0 && lane < Block)
      product.parts[number * Block + lane] = stage[whole + lane];
  }
};

template <class Kernel, class Policy, class Scalar>
void launch_tile_teams(const TiledPattern& pattern, const Product<Scalar>& product) {
  constexpr TileShape shape = Kernel::shape;
  const int items =
      shape.lanes * shape.block +
      std::max(pattern.most_rows * shape.block, shape.block > 1 ? 0
                                                : pattern.info.staged_share < 1
                                                    ? shape.capacity()
                                                    : pattern.most_granules * granule_columns);
  Policy teams(static_cast<int>(pattern.tiles.size()), shape.lanes);
  teams.set_scratch_size(0, Kokkos::PerTeam(static_cast<int>(team_scratch_bytes<Scalar>(items))));
  static const std::string label = "memstrata::sparse::multiply";
  Kokkos::parallel_for(label, teams, Kernel{product, items});
}

// Adds the parts of each split row to y. A team takes a row.
template <class Scalar>
struct GpuSplitKernel {
  static constexpr int threads = 64;

  Product<Scalar> product;
  const SplitTiles* split_rows;
  int block;

  KOKKOS_FUNCTION void operator()(const Team& team) const {
    const SplitTiles split = split_rows[team.league_rank() / block];
    const int r = team.league_rank() % block;
    Scalar* const sums = team_scratch<Scalar>(team, threads);
    Scalar sum = 0;
    for (Index n = team.team_rank(); n < split.tiles; n += threads) {
      sum += product.parts[(split.first_tile + n) * block + r];
    }
    sums[team.team_rank()] = sum;
    team.team_barrier();
    if (team.team_rank() > 0) return;
    for (std::uint32_t n = 1; n < threads && n < split.tiles; ++n) sum += sums[n];
    product.y[Index{split.row} * block + r] += product.alpha * sum;
  }
};

template <class Scalar>
void launch_split_teams(const TiledPattern& pattern, const Product<Scalar>& product) {
  using Kernel = GpuSplitKernel<Scalar>;
  const int block = pattern.shape.block;
  if (pattern.split_rows.size() == 0) return;
  BoundedTeams<Kernel::threads> teams(static_cast<int>(pattern.split_rows.size()) * block,
                                      Kernel::threads);
  teams.set_scratch_size(
      0, Kokkos::PerTeam(static_cast<int>(team_scratch_bytes<Scalar>(Kernel::threads))));
  Kokkos::parallel_for("memstrata::sparse::add_parts", teams,
                       Kernel{product, pattern.split_rows.data(), block});
}

}  // namespace memstrata::sparse
