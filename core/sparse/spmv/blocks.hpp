#pragma once

#include "core/sparse/spmv/csr.hpp"
#include "core/sparse/spmv/tiling.hpp"

// Finds the square blocks of a matrix in CSR.
namespace memstrata::sparse {

// This stands where a slot's value comes from no entry of the user's matrix.
inline constexpr std::uint32_t no_source = 0xffffffff;

// Merges the `size` rows from `first_row` on into blocks. For each block it calls
// on_entry(place in the block, position in CSR) for the entries, and then on_block(first column).
// Rows that are not sorted alike, and repeated columns, only make more blocks, each less full.
template <class OnEntry, class OnBlock>
KOKKOS_INLINE_FUNCTION void merge_rows(const CheckedCsr& csr, Index first_row, int size,
                                       const OnEntry& on_entry, const OnBlock& on_block) {
  Index next[max_block_size];
  for (int r = 0; r < size; ++r) next[r] = csr.row_offsets[first_row + r];
  for (;;) {
    Index least = csr.columns;
    for (int r = 0; r < size; ++r) {
      if (next[r] < csr.row_offsets[first_row + r + 1] && csr.column_indices[next[r]] < least) {
        least = csr.column_indices[next[r]];
      }
    }
    if (least == csr.columns) return;
    const Index first_column = least - static_cast<std::uint32_t>(least) % size;
    for (int r = 0; r < size; ++r) {
      const Index end = csr.row_offsets[first_row + r + 1];
      Index entry = next[r];
      for (unsigned taken = 0; entry < end; ++entry) {
        const Index c = csr.column_indices[entry] - first_column;
        if (c < 0 || c >= size || (taken >> c & 1) != 0) break;
        taken |= 1U << c;
        on_entry(r * size + static_cast<int>(c), entry);
      }
      next[r] = entry;
    }
    on_block(first_column);
  }
}

KOKKOS_INLINE_FUNCTION Index count_blocks(const CheckedCsr& csr, Index first_row, int size) {
  if (size == 1) return csr.row_offsets[first_row + 1] - csr.row_offsets[first_row];
  Index count = 0;
  merge_rows(
      csr, first_row, size, [](int, Index) {}, [&](Index) { ++count; });
  return count;
}

// Returns the block size that the options ask for, or the best that they allow. 1 means no blocks.
int choose_block_size(const CheckedCsr& csr, const MatrixOptions& options, int scalar_bytes);

}  // namespace memstrata::sparse
