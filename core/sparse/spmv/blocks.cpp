#include "core/sparse/spmv/blocks.hpp"

#include "core/sparse/spmv/choices.hpp"

namespace memstrata::sparse {
namespace {

// An entry is looked for in so many blocks. A row with more has them less full.
constexpr int open_blocks = 128;

// Sorts the entries of a block row into blocks, numbers those as it meets them, and returns their
// count. It calls visit(block, its first column, place in it, position in the user's arrays) for
// each entry. A column that repeats in a row gets a second block.
template <class Visit>
KOKKOS_INLINE_FUNCTION Index sort_into_blocks(const Renumbered& matrix, Index block_row,
                                              unsigned size, const Visit& visit) {
  std::uint32_t first_columns[open_blocks];
  std::uint32_t taken_places[open_blocks];
  Index closed = 0;
  int open = 0;
  int at = 0;  // The search starts at the block of the last entry, or just before the right one.
  for (unsigned r = 0; r < size; ++r) {
    const auto entries = matrix.entries_of(block_row * size + r);
    for (Index entry = entries.first; entry < entries.second; ++entry) {
      const std::uint32_t column = matrix.column_of(entry);
      int untried = open;
      for (; untried > 0; --untried, at = at + 1 < open ? at + 1 : 0) {
        const std::uint32_t c = column - first_columns[at];
        if (c < size && (taken_places[at] >> (r * size + c) & 1) == 0) break;
      }
      if (untried == 0) {
        if (open == open_blocks) {
          closed += open;
          open = 0;
        }
        at = open++;
        first_columns[at] = column - column % size;
        taken_places[at] = 0;
      }
      const unsigned place = r * size + column - first_columns[at];
      taken_places[at] |= 1U << place;
      visit(closed + at, first_columns[at], place, entry);
    }
  }
  return closed + open;
}

KOKKOS_INLINE_FUNCTION Index count_entries(const Renumbered& matrix, Index block_row, int size) {
  Index count = 0;
  for (int r = 0; r < size; ++r) {
    const auto entries = matrix.entries_of(block_row * size + r);
    count += entries.second - entries.first;
  }
  return count;
}

KOKKOS_INLINE_FUNCTION Index count_blocks(const Renumbered& matrix, Index block_row, int size) {
  return sort_into_blocks(matrix, block_row, size, [](Index, std::uint32_t, unsigned, Index) {});
}

// Returns the share of the blocks' places that hold an entry, in a sample of the rows.
double sampled_fill(const Renumbered& matrix, int size) {
  const Index block_rows = matrix.csr.rows / size;
  const Index samples = std::min(block_rows, sampled_block_rows);
  // A sum has the entries in its upper half and the blocks in its lower. Each is below 2^31.
  Index sums = 0;
  Kokkos::parallel_reduce(
      "memstrata::sparse::sample_blocks", Range(0, samples),
      KOKKOS_LAMBDA(Index sample, Index & sum) {
        const Index row = sampled_block_row(sample, samples, block_rows);
        const Index entries = count_entries(matrix, row, size);
        const bool overflows = entries > Index{open_blocks} * size * size;
        sum += (entries << 32) + (overflows ? entries / size : count_blocks(matrix, row, size));
      },
      sums);
  const Index places = (sums & 0xffffffff) * size * size;
  return places == 0 ? 0 : static_cast<double>(sums >> 32) / static_cast<double>(places);
}

Array<std::uint32_t> block_offsets(const Renumbered& matrix, int size) {
  const Index rows = matrix.csr.rows / size;
  const auto offsets = allocate<std::uint32_t>("memstrata::sparse::offsets", rows + 1);
  Kokkos::parallel_for(
      "memstrata::sparse::count", Range(0, rows + 1), KOKKOS_LAMBDA(Index row) {
        Index count = 0;
        if (row < rows) {
          count = size == 1 ? count_entries(matrix, row, 1) : count_blocks(matrix, row, size);
        }
        offsets(row) = count > 0 ? static_cast<std::uint32_t>(count) : 1;
      });
  // The rows and the entries are each fewer than 2^31, so the sum fits.
  Kokkos::parallel_scan(
      "memstrata::sparse::offsets", Range(0, rows + 1),
      KOKKOS_LAMBDA(Index row, std::uint32_t & sum, bool is_final) {
        const std::uint32_t count = offsets(row);
        if (is_final) offsets(row) = sum;
        sum += count;
      });
  return offsets;
}

}  // namespace

int choose_block_size(const Renumbered& matrix, const MatrixOptions& options, int scalar_bytes) {
  const CheckedCsr& csr = matrix.csr;
  const auto divides = [&](int size) { return csr.rows % size == 0 && csr.columns % size == 0; };
  const bool is_required = options.format == Format::blocks;
  if (const int size = options.block_size; size != 0) {
    if (!is_required) refuse("a block_size needs Format::blocks");
    if (size < 2 || size > max_block_size) {
      refuse("block_size is " + std::to_string(size) + ", but must be 2 to " +
             std::to_string(max_block_size) + ", or 0 to choose the best");
    }
    if (!divides(size)) {
      refuse("blocks of size " + std::to_string(size) + " do not divide " + csr.extents());
    }
    return size;
  }
  if (options.format == Format::tiles || (!is_required && csr.longest_row > longest_block_row)) {
    return 1;
  }

  const int best = best_block_size(csr, scalar_bytes, is_required,
                                   [&](int size) { return sampled_fill(matrix, size); });
  if (is_required && best == 1) {
    refuse("no block size from 2 to " + std::to_string(max_block_size) + " divides " +
           csr.extents() + " into blocks that are at least 80% full");
  }
  return best;
}

BlockRows find_blocks(const Renumbered& matrix, int size) {
  const auto offsets = block_offsets(matrix, size);
  if (size == 1) return {matrix, offsets};

  const Index rows = matrix.csr.rows / size;
  const Index area = Index{size} * size;
  std::uint32_t blocks = 0;
  Kokkos::deep_copy(blocks, Kokkos::subview(offsets, rows));
  const auto columns = allocate<std::uint32_t>("memstrata::sparse::block_columns", blocks);
  const auto sources = allocate<std::uint32_t>("memstrata::sparse::block_sources", blocks * area);
  Kokkos::parallel_for(
      "memstrata::sparse::blocks", Range(0, rows), KOKKOS_LAMBDA(Index row) {
        const Index first = offsets(row);
        for (Index i = first * area; i < offsets(row + 1) * area; ++i) sources(i) = no_source;
        columns(first) = 0;
        sort_into_blocks(
            matrix, row, size, [&](Index block, std::uint32_t column, unsigned place, Index entry) {
              columns(first + block) = column;
              sources((first + block) * area + place) = static_cast<std::uint32_t>(entry);
            });
      });
  return {matrix, offsets, columns, sources};
}

}  // namespace memstrata::sparse
