// Chooses how tiles of single entries access x, and rewrites their indices for that.

#include <bit>

#include "core/sparse/spmv/tiled_pattern.hpp"

namespace memstrata::sparse {

namespace {

constexpr TileShape staged_shape = tile_shape(on_gpu, 1);

// A worker takes one tile at a time, and has its own part of the three arrays.
struct Stager {
  static constexpr int lanes = staged_shape.lanes;
  static constexpr int depth = staged_shape.depth;
  static constexpr int capacity = lanes * depth;
  static constexpr int most_granules = capacity / granule_columns;
  static constexpr int table_bits = std::bit_width(2U * most_granules - 1);

  TiledPattern pattern;
  Index columns;
  int scalar_bytes;
  Index workers;
  Array<std::uint32_t> firsts;  // These are the first columns of the granules.
  Array<std::uint16_t> tables;  // These hash tables hold 1 plus a place in `firsts`, or 0.
  Array<std::uint32_t> copies;  // These are the new indices.
  XAccess access = XAccess::staged;

  template <int ItemBytes>
  KOKKOS_FUNCTION static int position(int lane, int k) {
    constexpr TileShape shape = {on_gpu, 1, lanes, depth};
    return shape.position(lane, k, shape.pack(depth, ItemBytes));
  }

  KOKKOS_FUNCTION std::uint32_t* indices_of(Index number) const {
    return pattern.indices.data() + number * capacity;
  }

  // Numbers the tile's granules as it meets them, and leaves the 16-bit indices in `copies`.
  // Returns their count, or 0 if they do not fit the stage.
  KOKKOS_FUNCTION int number_granules(Index worker, Index number) const {
    if (columns < granule_columns) return 0;
    const std::uint32_t* const indices = indices_of(number);
    std::uint32_t* const first = &firsts(worker * most_granules);
    std::uint16_t* const table = &tables(worker << table_bits);
    std::uint32_t* const copy = &copies(worker * capacity);
    constexpr std::uint32_t mask = (1U << table_bits) - 1;
    for (std::uint32_t slot = 0; slot <= mask; ++slot) table[slot] = 0;

    // The last granule is moved back so that it ends with x.
    const auto last_first = static_cast<std::uint32_t>(columns - granule_columns);
    int count = 0;
    for (int lane = 0; lane < lanes; ++lane) {
      const LaneStart start = pattern.lane_starts(number * lanes + lane);
      for (int k = 0; k < depth; ++k) {
        const std::uint32_t word = indices[position<4>(lane, k)];
        const std::uint32_t aligned = word / 2 / granule_columns * granule_columns;
        const std::uint32_t key = aligned < last_first ? aligned : last_first;
        std::uint32_t slot = key / granule_columns * 0x9e3779b1U >> (32 - table_bits);
        while (table[slot] != 0 && first[table[slot] - 1] != key) slot = (slot + 1) & mask;
        if (table[slot] == 0) {
          if (count == most_granules) return 0;
          first[count++] = key;
          table[slot] = static_cast<std::uint16_t>(count);
        }
        const unsigned item = granule_columns * (table[slot] - 1) + (word / 2 - key);
        copy[position<2>(lane, k)] =
            on_gpu ? 2 * swizzled(item) + (word & 1) + start.spare_bits_for(k) : 2 * item;
      }
    }
    return count;
  }

  // Numbers the columns of a CPU's tile from its lowest, and leaves the lowest and the highest in
  // `firsts`. Returns 1, or 0 if they do not fit a window.
  KOKKOS_FUNCTION int number_window(Index worker, Index number) const {
    const std::uint32_t* const indices = indices_of(number);
    const std::uint32_t* const sources = &pattern.sources(number * capacity);
    std::uint32_t lowest = ~0U;
    std::uint32_t highest = 0;  // A slot without an entry has column 0.
    for (int i = 0; i < capacity; ++i) {
      const std::uint32_t index = sources[i] == no_source ? ~0U : indices[i];
      lowest = index < lowest ? index : lowest;
      highest = indices[i] > highest ? indices[i] : highest;
    }
    if (lowest > highest) lowest = 0;
    if ((highest - lowest) / 2 >= window_columns) return 0;
    std::uint32_t* const copy = &copies(worker * capacity);
    for (int i = 0; i < capacity; ++i) copy[i] = indices[i] < lowest ? 0 : indices[i] - lowest;
    firsts(worker * most_granules) = lowest / 2;
    firsts(worker * most_granules + 1) = highest / 2;
    return 1;
  }

  KOKKOS_FUNCTION XAccess vote(Index worker, Index number) const {
    const std::uint32_t* const indices = indices_of(number);
    return best_access(
        lanes, scalar_bytes,
        [&](int lane, int k) { return Index{indices[position<4>(lane, k)] / 2}; },
        [&] { return number_granules(worker, number) > 0; });
  }

  // Moves the columns of a tile's 32-bit indices into the order of the entries.
  KOKKOS_FUNCTION void transpose_columns(std::uint32_t* indices, std::uint32_t* copy) const {
    for (int lane = 0; lane < lanes; ++lane) {
      for (int k = 0; k < depth; ++k) copy[lane * depth + k] = indices[position<4>(lane, k)];
    }
    for (int lane = 0; lane < lanes; ++lane) {
      for (int k = 0; k < depth; ++k) {
        indices[position<4>(lane, k)] =
            (copy[k * lanes + lane] & ~1U) | (copy[lane * depth + k] & 1);
      }
    }
  }

  KOKKOS_FUNCTION void operator()(Index worker) const {
    const auto tiles = static_cast<Index>(pattern.tiles.size());
    const std::uint32_t* const first = &firsts(worker * most_granules);
    std::uint32_t* const copy = &copies(worker * capacity);
    const Index first_tile = worker * tiles / workers;
    std::uint32_t* target = indices_of(first_tile);
    for (Index n = first_tile; n < (worker + 1) * tiles / workers; ++n) {
      std::uint32_t* const indices = indices_of(n);
      int count = on_gpu ? 0 : number_window(worker, n);
      if (count == 0 && access == XAccess::staged) count = number_granules(worker, n);
      pattern.tiles(n).granules = count;
      if (count > 0) {
        for (int i = 0; i < capacity / 2; ++i) target[i] = copy[2 * i] | copy[2 * i + 1] << 16;
        for (int i = 0; i < count; ++i) target[capacity / 2 + i] = first[i];
        if (!on_gpu && count == 1) target[capacity / 2 + 1] = first[1];
      } else if (on_gpu) {
        transpose_columns(indices, copy);
      } else if (target != indices) {
        for (int i = 0; i < capacity; ++i) target[i] = indices[i];
      }
      if (!on_gpu) pattern.index_starts(n) = target - indices_of(0);
      // A step's 16-bit indices stay within one line.
      target += on_gpu || count == 0 ? capacity : capacity / 2 + (count + 3) / 4 * 4;
    }
  }
};

XAccess vote_on_access(const Stager& stager) {
  const auto tiles = static_cast<Index>(stager.pattern.tiles.size());
  const Index samples = std::min(tiles, sampled_tiles);
  const auto votes = allocate<XAccess>("memstrata::sparse::votes", samples);
  Kokkos::parallel_for(
      "memstrata::sparse::sample_tiles", Range(0, samples), KOKKOS_LAMBDA(Index sample) {
        votes(sample) = stager.vote(sample, (2 * sample + 1) * tiles / (2 * samples));
      });
  const auto host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), votes);
  return elected_access({host.data(), host.size()});
}

}  // namespace

XAccess stage_tiles(const TiledPattern& pattern, Index columns, int scalar_bytes) {
  const Index workers = std::min<Index>(
      std::ssize(pattern.tiles), std::max<Index>(Exec().concurrency(), on_gpu ? sampled_tiles : 1));
  Stager stager = {
      pattern,
      columns,
      scalar_bytes,
      workers,
      allocate<std::uint32_t>("memstrata::sparse::granules", workers * Stager::most_granules),
      allocate<std::uint16_t>("memstrata::sparse::tables", workers << Stager::table_bits),
      allocate<std::uint32_t>("memstrata::sparse::copies", workers * Stager::capacity)};
  if (on_gpu) stager.access = vote_on_access(stager);
  if (stager.access == XAccess::direct) return stager.access;
  // Small teams spread a GPU's few workers over all its multiprocessors.
  using Workers = Kokkos::RangePolicy<Exec, Kokkos::IndexType<Index>, Kokkos::LaunchBounds<32>>;
  Kokkos::parallel_for("memstrata::sparse::stage", Workers(0, workers), stager);
  Exec().fence();
  return stager.access;
}

}  // namespace memstrata::sparse
