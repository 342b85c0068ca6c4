#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <string>

#include "core/base/errors.hpp"
#include "core/base/parallel.hpp"
#include "core/sparse/matrix.hpp"

// Helpers for loops over the rows of a matrix on all cores.
namespace memstrata::sparse {

// Returns how many bits the number has. The type of std::bit_width differs between libraries.
inline int bits_of(std::uint64_t number) { return 64 - std::countl_zero(number); }

// Returns the first rows of consecutive ranges of about equal work, and then the number of rows.
IndexVector balanced_ranges(const IndexVector& row_offsets);

// Calls `body(begin, end)` for each of the balanced ranges of rows, on all cores.
template <class Body>
void for_row_ranges(const IndexVector& row_offsets, const Body& body) {
  const IndexVector bounds = balanced_ranges(row_offsets);
  parallel::for_tasks(std::ssize(bounds) - 1,
                      [&](std::int64_t range) { body(bounds[range], bounds[range + 1]); });
}

// Sorts a row. This takes no branch that depends on the indices, and so is several times
// as fast as std::sort.
void sort_row(std::span<std::uint32_t> row);

// Sorts the indices from `first` on, and removes their duplicates.
void sort_unique(IndexVector& indices, std::int64_t first);

// Filters out most duplicates before a sort. It is a direct-mapped cache of indices.
class RecentIndices {
 public:
  void clear() { generation_ += std::uint64_t{1} << 32; }

  // Returns false only if the index has been added since the last `clear`.
  bool add(std::uint32_t index) {
    std::uint64_t& slot = slots_[(index * 0x9e3779b1U) >> 22];
    const bool is_new = slot != (generation_ | index);
    slot = generation_ | index;
    return is_new;
  }

 private:
  std::array<std::uint64_t, 1024> slots_{};
  std::uint64_t generation_ = std::uint64_t{1} << 32;
};

// Returns a pattern whose rows' lengths are not known beforehand. It has as many rows as `work`,
// whose lengths say what each costs. `make_filler()` gives each task a function `(i, indices)` that
// appends row i. Throws UsageError if the entries exceed max_matrix_size.
template <class MakeFiller>
Sparsity build_rows(const IndexVector& work, std::int64_t columns, const MakeFiller& make_filler) {
  const IndexVector bounds = balanced_ranges(work);
  Sparsity result{columns, parallel::zeros<std::uint32_t>(std::ssize(work))};
  std::vector<IndexVector> pieces(bounds.size() - 1);
  parallel::for_tasks(std::ssize(pieces), [&](std::int64_t range) {
    auto append_row = make_filler();
    IndexVector piece;
    for (std::uint32_t i = bounds[range]; i < bounds[range + 1]; ++i) {
      append_row(i, piece);
      result.row_offsets[i + 1] = static_cast<std::uint32_t>(piece.size());
    }
    pieces[range] = std::move(piece);
  });
  std::vector<std::int64_t> starts = {0};
  for (const IndexVector& piece : pieces) starts.push_back(starts.back() + std::ssize(piece));
  if (starts.back() > max_matrix_size) {
    throw UsageError("the graph of this mesh has more than " + std::to_string(max_matrix_size) +
                     " entries");
  }
  result.column_indices = parallel::zeros<std::uint32_t>(starts.back());
  parallel::for_tasks(std::ssize(pieces), [&](std::int64_t range) {
    std::ranges::copy(pieces[range], result.column_indices.begin() + starts[range]);
    for (std::uint32_t i = bounds[range]; i < bounds[range + 1]; ++i) {
      result.row_offsets[i + 1] += static_cast<std::uint32_t>(starts[range]);
    }
  });
  return result;
}

}  // namespace memstrata::sparse
