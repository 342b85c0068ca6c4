#include "core/sparse/format/sliced_ell.hpp"

#include "core/kokkos/kokkos.hpp"

namespace memstrata::sparse {
namespace {

// Returns `in_copy(copy, value)` for each value of each copy. With `Ends`, the values are offsets,
// whose total appears only once.
template <bool Ends = false, class T, class InCopy>
Array<T> repeated(const std::vector<T>& values, Index copies, const InCopy& in_copy) {
  const Array<T> original = upload("Layout::one_copy", values);
  const Index count = std::ssize(values) - (Ends ? 1 : 0);
  const Index total = copies * count + (Ends ? 1 : 0);
  // A GPU's thread may load the last values as a pack of four.
  const Array<T> all =
      Kokkos::subview(allocate_aligned<T>("Layout::copies", round_up(total, 4), 256 * sizeof(T)),
                      std::pair(Index{0}, total));
  Kokkos::parallel_for(
      "Layout::repeat", Range(0, total), KOKKOS_LAMBDA(Index i) {
        const Index copy = copies == 1 || count == 0 ? 0 : i / count;
        all(i) = in_copy(static_cast<std::uint32_t>(copy), original(i - copy * count));
      });
  Exec().fence();
  return all;
}

// Numbers below `count` grow by `count` with each copy. The others, of which a copy has `more`,
// come after those of all copies.
struct Renumber {
  std::uint32_t count = 0;
  std::uint32_t copies = 0;
  std::uint32_t more = 0;

  template <class Number>
  KOKKOS_INLINE_FUNCTION Number operator()(std::uint32_t copy, Number number) const {
    if (std::uint32_t{number} == no_row) return number;
    return static_cast<Number>(number < count ? copy * count + number
                                              : (copies - 1) * count + copy * more + number);
  }
};

struct RenumberSplit {
  std::uint32_t rows;
  std::uint32_t pieces;

  KOKKOS_INLINE_FUNCTION SplitRow operator()(std::uint32_t copy, const SplitRow& split) const {
    return {copy * rows + split.row, copy * pieces + split.first_piece, split.pieces};
  }
};

Array<std::uint32_t> repeated_offsets(const IndexVector& offsets, Index copies) {
  return repeated<true>(offsets, copies, Renumber{.more = offsets.back()});
}

}  // namespace

SlicedEll::SlicedEll(const HostSlicedEll& host, std::int64_t copy_count)
    : slicing(host.slicing),
      copies(copy_count),
      rows(static_cast<std::uint32_t>(copies * host.rows)),
      columns(static_cast<std::uint32_t>(copies * host.columns)),
      pieces(static_cast<std::uint32_t>(copies * host.pieces)),
      stage_items(host.stage_items),
      slice_offsets(repeated_offsets(host.slice_offsets, copies)),
      run_offsets(repeated_offsets(host.run_offsets, copies)),
      tile_offsets(repeated_offsets(host.tile_offsets, copies)) {
  const auto times = static_cast<std::uint32_t>(copies);
  row_indices = repeated(host.row_indices, copies, Renumber{rows / times, times, host.pieces});
  column_indices = repeated(host.column_indices, copies, Renumber{columns / times, times});
  tile_columns = repeated(host.tile_columns, copies, Renumber{columns / times, times});
  local_indices = repeated(host.local_indices, copies, Renumber{});
  split_rows = repeated(host.split_rows, copies, RenumberSplit{rows / times, host.pieces});
}

void share_among_cores(const std::string& label, Index count, Index granule, RunWorkers run,
                       const void* kernel, const Lookahead& lookahead) {
  constexpr Index burst = 8;  // A core serves the prefetches for many more workers badly.
  const auto threads = static_cast<Index>(HostExec().concurrency());
  const Index granules = divide_up(count, granule);
  const auto first_of = [=](Index thread) {
    return std::min(thread * granules / threads * granule, count);
  };
  Kokkos::parallel_for(label, RangeOn<HostExec>(0, threads), [=, &lookahead](Index thread) {
    const Index end = first_of(thread + 1);
    if (!lookahead) return run(kernel, first_of(thread), end);
    for (Index first = first_of(thread); first < end; first += burst) {
      const Index next = std::min(first + burst, end);
      lookahead(first, next);
      run(kernel, first, next);
    }
  });
}

}  // namespace memstrata::sparse
