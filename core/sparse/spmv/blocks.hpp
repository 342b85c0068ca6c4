#pragma once

#include "core/sparse/spmv/csr.hpp"

namespace memstrata::sparse {

// This stands where a slot's value comes from no entry of the user's matrix.
inline constexpr std::uint32_t no_source = 0xffffffff;

// The user's matrix in its new numbering.
struct Renumbered {
  Renumbered(const CheckedCsr& original, const Permutation& permutation)
      : csr(original),
        old_of_new(permutation.size() > 0 ? permutation.old_of_new().data() : nullptr),
        new_of_old(permutation.size() > 0 ? permutation.new_of_old().data() : nullptr) {}

  // Returns where a row's entries lie in the user's arrays.
  KOKKOS_FUNCTION Kokkos::pair<Index, Index> entries_of(Index row) const {
    const Index old_row = old_of_new != nullptr ? old_of_new[row] : row;
    return {csr.row_offsets[old_row], csr.row_offsets[old_row + 1]};
  }

  KOKKOS_FUNCTION std::uint32_t column_of(Index entry) const {
    const Index column = csr.column_indices[entry];
    return static_cast<std::uint32_t>(new_of_old != nullptr ? new_of_old[column] : column);
  }

  CheckedCsr csr;
  const std::int32_t* old_of_new;
  const std::int32_t* new_of_old;
};

// That matrix as rows of square blocks. A block of size 1 is an entry.
struct BlockRows : Renumbered {
  Array<std::uint32_t> offsets;  // An empty row counts one block.
  // These have each block's first column, and the position in the user's arrays for each of its
  // places. Blocks of size 1 do without them, since the user's arrays say the same.
  Array<std::uint32_t> columns;
  Array<std::uint32_t> sources;
};

// Returns the block size that the options ask for, or the best that they allow. 1 means no blocks.
int choose_block_size(const Renumbered& matrix, const MatrixOptions& options, int scalar_bytes);

BlockRows find_blocks(const Renumbered& matrix, int size);

}  // namespace memstrata::sparse
