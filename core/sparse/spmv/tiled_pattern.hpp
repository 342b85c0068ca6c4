#pragma once

#include <cstring>

#include "core/sparse/spmv/csr.hpp"
#include "core/sparse/spmv/tiling.hpp"

namespace memstrata::sparse {

// All of a DeviceMatrix but its values, in the device's memory. tiling.hpp describes the format.
struct TiledPattern {
  TileShape shape;
  Array<Tile> tiles;
  Array<LaneStart> lane_starts;
  // Each tile has a word for each entry of its capacity, with twice the entry's first column. In a
  // tile that stages x, the first half has 16 bits for each entry instead, with twice its place in
  // the stage. The first columns of the granules follow, and the rest is never read.
  Array<std::uint32_t> indices;
  // For each value of each tile, this has its position in the user's CSR, or no_source.
  Array<std::uint32_t> sources;
  // Only a CPU needs this. For each tile in turn it has the positions of its rows' last entries,
  // from the tile's first_row plus its number on.
  Array<std::uint16_t> row_ends;
  Array<SplitTiles> split_rows;
  int most_rows = 0;
  int most_granules = 0;
  FormatInfo info;
};

TiledPattern build_tiles(const CheckedCsr& csr, const Permutation& permutation,
                         const TileShape& shape, int scalar_bytes);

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

// What the kernels of one multiplication read and write.
template <class Scalar>
struct Product {
  const Tile* tiles;
  const LaneStart* lane_starts;
  const std::uint32_t* indices;
  const std::uint16_t* row_ends;
  const Scalar* values;
  const Scalar* x;
  Scalar* y;
  Scalar* parts;  // Each tile has room here for its part of a row that is split.
  Scalar alpha;
  Scalar beta;

  KOKKOS_FORCEINLINE_FUNCTION void store(Index row, Scalar sum) const {
    y[row] = beta == 0 ? alpha * sum : alpha * sum + beta * y[row];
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
