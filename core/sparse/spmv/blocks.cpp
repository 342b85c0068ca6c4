#include "core/sparse/spmv/blocks.hpp"

#include <optional>

namespace memstrata::sparse {
namespace {

// One thread merges a row of blocks, so blocks are not chosen for a matrix with longer rows.
constexpr Index longest_merged_row = 2048;
constexpr Index sampled_block_rows = 2048;
constexpr double least_block_fill = 0.8;

struct SplitsBlock {
  const std::int32_t* old_of_new;
  int size;

  KOKKOS_FUNCTION bool operator()(Index i) const {
    const auto place = static_cast<int>(i) % size;
    return old_of_new[i] % size != place || old_of_new[i] != old_of_new[i - place] + place;
  }
};

std::optional<std::string> why_no_blocks(const CheckedCsr& csr, const Permutation& permutation,
                                         int size) {
  if (csr.rows % size != 0 || csr.columns % size != 0) {
    return "they do not divide " + std::to_string(csr.rows) + " rows and " +
           std::to_string(csr.columns) + " columns";
  }
  const Index unknowns = permutation.size();
  if (first_where(unknowns, SplitsBlock{permutation.old_of_new().data(), size}) < unknowns) {
    return "the permutation does not keep their rows together and in order";
  }
  return std::nullopt;
}

// Returns the share of the blocks' places that hold an entry, in a sample of the rows.
double sampled_fill(const CheckedCsr& csr, int size) {
  const Index block_rows = csr.rows / size;
  const Index samples = std::min(block_rows, sampled_block_rows);
  // A sum has the entries in its upper half and the blocks in its lower. Each is below 2^31.
  Index sums = 0;
  Kokkos::parallel_reduce(
      "memstrata::sparse::sample_blocks", Range(0, samples),
      KOKKOS_LAMBDA(Index sample, Index & sum) {
        // The place within each stretch varies, so that the sample follows no period of a grid.
        const Index first = sample * block_rows / samples;
        const Index stretch = (sample + 1) * block_rows / samples - first;
        const Index row = (first + sample * 7919 % stretch) * size;
        sum += ((csr.row_offsets[row + size] - csr.row_offsets[row]) << 32) +
               count_blocks(csr, row, size);
      },
      sums);
  const Index places = (sums & 0xffffffff) * size * size;
  return places == 0 ? 0 : static_cast<double>(sums >> 32) / static_cast<double>(places);
}

}  // namespace

int choose_block_size(const CheckedCsr& csr, const MatrixOptions& options, int scalar_bytes) {
  const bool is_required = options.format == Format::blocks;
  if (const int size = options.block_size; size != 0) {
    if (!is_required) refuse("a block_size needs Format::blocks");
    if (size < 2 || size > max_block_size) {
      refuse("block_size is " + std::to_string(size) + ", but must be 2 to " +
             std::to_string(max_block_size) + ", or 0 to choose the best");
    }
    if (const auto reason = why_no_blocks(csr, options.permutation, size)) {
      refuse("blocks of size " + std::to_string(size) + " are impossible: " + *reason);
    }
    return size;
  }
  if (options.format == Format::tiles || (!is_required && csr.longest_row > longest_merged_row)) {
    return 1;
  }

  // These are the bytes for each entry. Tiles have an index, and a share of their granules.
  int best = 1;
  double least_bytes = scalar_bytes + 3;
  for (int size = 2; size <= max_block_size; ++size) {
    if (why_no_blocks(csr, options.permutation, size)) continue;
    const double fill = std::max(sampled_fill(csr, size), 1e-3);
    const double bytes = (scalar_bytes + 6.0 / (size * size)) / fill;
    if (is_required ? best == 1 || bytes < least_bytes
                    : fill >= least_block_fill && bytes < least_bytes) {
      best = size;
      least_bytes = bytes;
    }
  }
  if (is_required && best == 1) {
    refuse("no block size from 2 to " + std::to_string(max_block_size) + " divides " +
           std::to_string(csr.rows) + " rows and " + std::to_string(csr.columns) + " columns" +
           (options.permutation.size() > 0 ? " and is kept whole by the permutation" : ""));
  }
  return best;
}

}  // namespace memstrata::sparse
