#pragma once

#include <cstring>

#include "core/kokkos/atomics.hpp"
#include "core/sparse/spmv/blocks.hpp"
#include "core/sparse/spmv/choices.hpp"

namespace memstrata::sparse {

// All of a DeviceMatrix but its values, in the device's memory. tiling.hpp describes the format.
struct TiledPattern {
  TileShape shape;
  Array<Tile> tiles;
  Array<LaneStart> lane_starts;
  // Each tile has a word for each entry of its capacity, with twice the entry's first column. In a
  // tile with granules, the first half has 16 bits for each entry instead, with twice its place in
  // the stage. The first columns of the granules follow, or the first and the last column of a
  // window, and the rest is never read.
  //
  // Unless a GPU's access is direct, word k of a lane in a tile without granules has the lane's own
  // mark, but the column of the tile's entry k * lanes + lane. So neighbouring threads load x for
  // neighbouring entries, which often share a cache line.
  Array<std::uint32_t> indices;
  // For each value of each tile, this has its position in the user's CSR, or no_source.
  Array<std::uint32_t> sources;
  // Only a CPU has these three. Its tiles of single entries move their indices together, since its
  // prefetcher would read the gaps, and index_starts says where they begin.
  Array<Index> index_starts;
  // For each tile in turn, row_ends has the positions of its rows' last
  // entries, from the tile's first_row plus its number on. end_marks has a bit for each position,
  // which replaces the mark in the index.
  Array<std::uint16_t> row_ends;
  Array<std::uint8_t> end_marks;
  int most_rows = 0;
  int most_granules = 0;
  XAccess x_access = XAccess::direct;
  FormatInfo info;
};

TiledPattern build_tiles(const Renumbered& renumbered, int block_size, int scalar_bytes);

// Chooses how a matrix of single entries accesses x, and rewrites its indices for that.
XAccess stage_tiles(const TiledPattern& pattern, Index columns, int scalar_bytes);

// A value of minus zero marks a slot without an entry. The kernels skip it, since zero times an
// infinite x would be NaN. A user's minus zero is stored as plus zero.
template <class Scalar>
using BitsOf = std::conditional_t<sizeof(Scalar) == 8, std::uint64_t, std::uint32_t>;

template <class Scalar>
inline constexpr BitsOf<Scalar> absent_bits = BitsOf<Scalar>{1} << (8 * sizeof(Scalar) - 1);

template <class To, class From>
KOKKOS_FORCEINLINE_FUNCTION To same_bits(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
}

template <class Scalar>
KOKKOS_FORCEINLINE_FUNCTION bool is_absent(Scalar value) {
  return same_bits<BitsOf<Scalar>>(value) == absent_bits<Scalar>;
}

// Returns the bits of a value that is present. They are handled as an integer, since a compiler may
// be told to ignore the sign of zero.
template <class Scalar>
KOKKOS_FORCEINLINE_FUNCTION BitsOf<Scalar> stored_bits(Scalar value) {
  return is_absent(value) ? 0 : same_bits<BitsOf<Scalar>>(value);
}

// What the kernels of one multiplication read and write.
template <class Scalar>
struct Product {
  const Tile* tiles;
  const LaneStart* lane_starts;
  const std::uint32_t* indices;
  const Index* index_starts;
  const std::uint16_t* row_ends;
  const std::uint8_t* end_marks;
  const Scalar* values;
  const Scalar* x;
  Scalar* y;
  // Where two parts of a split row meet, the first to arrive waits here. Each tile has a place for
  // each row of a block, at its border with the next tile. Between products all are absent_bits.
  BitsOf<Scalar>* meetings;
  Scalar alpha;
  Scalar beta;

  KOKKOS_FORCEINLINE_FUNCTION void store(Index row, Scalar sum) const {
    y[row] = beta == 0 ? alpha * sum : alpha * sum + beta * y[row];
  }

  // Takes the tile's sum for row r of its block row `row`. The parts of a split row are added along
  // a binary tree, in which the later of two goes on with their sum. So nothing waits, and the
  // result does not depend on the order in which tiles finish.
  template <int Block>
  KOKKOS_FORCEINLINE_FUNCTION void finish(const Tile& tile, Index number, unsigned row, unsigned r,
                                          Scalar sum) const {
    const unsigned part = row == 0 ? tile.earlier_parts : 0;
    const unsigned last_part = part + (row + 1 == tile.rows ? tile.later_parts : 0);
    MEMSTRATA_NO_UNROLL
    for (unsigned half = 1; half <= last_part; half *= 2) {
      const unsigned upper_half = (part & ~(half - 1)) | half;
      if (upper_half > last_part) continue;
      auto& meeting = meetings[(number - part + upper_half - 1) * Block + r];
      const auto other = exchange_atomically(meeting, stored_bits(sum));
      if (other == absent_bits<Scalar>) return;
      exchange_atomically(meeting, absent_bits<Scalar>);
      sum += same_bits<Scalar>(other);
    }
    store((Index{tile.first_row} + row) * Block + r, sum);
  }
};

// Calls the function with the block size as a compile-time constant.
template <int Size = max_block_size, class Function>
void with_block_size(int size, const Function& function) {
  if (size == Size) return function(std::integral_constant<int, Size>());
  if constexpr (Size > 1) with_block_size<Size - 1>(size, function);
}

inline constexpr const char* multiply_label = "memstrata::sparse::multiply";

// A build has multiply_gpu.cpp or multiply_cpu.cpp for this.
template <class Scalar>
void multiply_tiles(const TiledPattern& pattern, const Product<Scalar>& product);

}  // namespace memstrata::sparse
