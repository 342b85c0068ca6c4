#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <span>

#include "core/sparse/spmv/format.hpp"
#include "core/sparse/spmv/tiling.hpp"

// The rules by which a DeviceMatrix chooses its format and its kernel. They need no Kokkos, so that
// a prediction can follow them too.
namespace memstrata::sparse {

// One thread takes a whole row of blocks, so blocks are not chosen for a matrix with longer rows.
inline constexpr std::int64_t longest_block_row = 8192;
inline constexpr std::int64_t sampled_block_rows = 256;
inline constexpr std::int64_t sampled_tiles = 64;

// The place within each stretch varies, so that the sample follows no period of a grid.
MEMSTRATA_PORTABLE constexpr std::int64_t sampled_block_row(std::int64_t sample,
                                                            std::int64_t samples,
                                                            std::int64_t block_rows) {
  const std::int64_t first = sample * block_rows / samples;
  return first + sample * 7919 % ((sample + 1) * block_rows / samples - first);
}

// Returns the block size with which a multiplication reads the fewest bytes, or 1 for no blocks.
// `fill_of(size)` is the share of the blocks' places that hold an entry. With `is_required`, tiles
// do not compete.
template <class Csr, class FillOf>
int best_block_size(const Csr& csr, int scalar_bytes, bool is_required, const FillOf& fill_of) {
  // Emptier blocks would take more memory than device_matrix_bytes says, unless they are few.
  constexpr double least_fill = 0.8;
  constexpr double most_small_places = 1.5e6;
  // These are the bytes for each entry. Tiles have an index, and a share of their granules.
  int best = 1;
  double least_bytes = is_required ? std::numeric_limits<double>::max() : scalar_bytes + 3;
  for (int size = 2; size <= max_block_size; ++size) {
    if (csr.rows % size != 0 || csr.columns % size != 0) continue;
    const double fill = std::max(fill_of(size), 1.0 / (size * size));
    const bool is_small = static_cast<double>(csr.entries) / fill <= most_small_places;
    const double bytes = (scalar_bytes + 5.0 / (size * size)) / fill;
    if (bytes < least_bytes && (fill >= least_fill || (is_required && is_small))) {
      best = size;
      least_bytes = bytes;
    }
  }
  return best;
}

// How the kernel gets x to the entries. Blocks always load it directly.
enum class XAccess {
  direct,       // Each lane loads x for its own entries.
  staged,       // The tile copies x into its stage, by granules if they are few enough.
  handed_over,  // A GPU's team loads x in the order of the entries, and passes it to the lanes.
};

// With XAccess::handed_over, x reaches the lanes in so many rounds.
inline constexpr int handover_rounds = 4;

// Returns the access with which a GPU multiplies a tile fastest. A stage pays if the granules fit,
// or if most neighbouring entries share a sector. Otherwise its room is better left to the L1
// cache. If x overflows even that, entries that share a line must be loaded together.
template <class ColumnOf, class GranulesFit>
MEMSTRATA_PORTABLE XAccess best_access(int lanes, int scalar_bytes, const ColumnOf& column_of,
                                       const GranulesFit& granules_fit) {
  // These are the sizes of a GPU's sector and cache line, and about that of its L1 cache.
  constexpr std::int64_t sector_bytes = 32;
  constexpr std::int64_t line_bytes = 128;
  constexpr std::int64_t l1_bytes = std::int64_t{200} * 1024;
  int in_sector = 0;
  int in_line = 0;
  std::int64_t lowest = std::int64_t{1} << 31;
  std::int64_t highest = 0;
  for (int lane = 0; lane < lanes; ++lane) {
    const std::int64_t column = column_of(lane, 0);
    const std::int64_t gap = (column_of(lane, 1) - column) * scalar_bytes;
    in_sector += gap > -sector_bytes && gap < sector_bytes ? 1 : 0;
    in_line += gap > -line_bytes && gap < line_bytes ? 1 : 0;
    if (column > 0 && column < lowest) lowest = column;  // Padding has column 0.
    if (column > highest) highest = column;
  }
  if (20 * in_sector >= 11 * lanes || granules_fit()) return XAccess::staged;
  const bool overflows = (highest - lowest) * scalar_bytes > l1_bytes;
  return overflows && 8 * in_line >= lanes ? XAccess::handed_over : XAccess::direct;
}

// One kernel serves all tiles, so a sample of them votes. A GPU's stage takes its room from the L1
// cache, so tiles are staged only if a third of them gain from it.
inline XAccess elected_access(std::span<const XAccess> votes) {
  const auto count = [&](XAccess access) { return std::count(votes.begin(), votes.end(), access); };
  if (3 * count(XAccess::staged) >= std::ssize(votes)) return XAccess::staged;
  return count(XAccess::handed_over) > count(XAccess::direct) ? XAccess::handed_over
                                                              : XAccess::direct;
}

// Returns for how many teams a CUDA multiprocessor is to have registers. More would spill them.
constexpr unsigned resident_cuda_teams(int scalar_bytes, int block, XAccess access) {
  if (scalar_bytes == 4 || access == XAccess::staged) return 4;
  return access == XAccess::direct && (block == 1 || block == max_block_size) ? 3 : 2;
}

// Returns how many scalars a GPU's team has in scratch. No tile has more than `most_rows` rows, or
// stages more than `most_staged` items of x.
constexpr int team_scratch_items(const TileShape& shape, XAccess access, int most_rows,
                                 int most_staged) {
  int staged = access == XAccess::staged ? most_staged : 0;
  if (access == XAccess::handed_over) staged = shape.capacity() / handover_rounds;
  return 2 * shape.lanes * shape.block + std::max(most_rows * shape.block, staged) + swizzle_span;
}

}  // namespace memstrata::sparse
