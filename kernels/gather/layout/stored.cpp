#include "kernels/gather/layout/stored.hpp"

#include "core/kokkos/aligned.hpp"
#include "kernels/gather/matrix/rows.hpp"

namespace memstrata::gather {
namespace {

// `in_copy(copy, value)` for each value of each copy. With `Ends`, the last value stands only once.
template <bool Ends = false, class T, class InCopy>
Array<T> repeated(const std::vector<T>& values, Index copies, const InCopy& in_copy) {
  const Array<T> one = upload("Layout::one_copy", values);
  const Index count = std::ssize(values) - (Ends ? 1 : 0);
  const Index total = copies * count + (Ends ? 1 : 0);
  const auto all = allocate_aligned<T>("Layout::copies", total, 256 * sizeof(T));
  Kokkos::parallel_for(
      "Layout::repeat", Range(0, total), KOKKOS_LAMBDA(Index i) {
        const Index copy = copies == 1 || count == 0 ? 0 : i / count;
        all(i) = in_copy(static_cast<std::uint32_t>(copy), one(i - copy * count));
      });
  Exec().fence();
  return all;
}

// Numbers below `count` move on by that with each copy. Those after it follow all copies', `more`
// to a copy.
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

Array<std::uint32_t> repeated_starts(const Numbers& starts, Index copies) {
  return repeated<true>(starts, copies, Renumber{.more = starts.back()});
}

}  // namespace

Stored::Stored(const Slices& one, std::int64_t copy_count)
    : slicing(one.slicing),
      copies(copy_count),
      rows(static_cast<std::uint32_t>(copies * one.rows)),
      columns(static_cast<std::uint32_t>(copies * one.columns)),
      pieces(static_cast<std::uint32_t>(copies * one.pieces)),
      most_places(one.most_places),
      starts(repeated_starts(one.starts, copies)),
      run_starts(repeated_starts(one.run_starts, copies)),
      staged_starts(repeated_starts(one.staged_starts, copies)) {
  const auto times = static_cast<std::uint32_t>(copies);
  targets = repeated(one.targets, copies, Renumber{rows / times, times, one.pieces});
  indices = repeated(one.indices, copies, Renumber{columns / times, times});
  staged = repeated(one.staged, copies, Renumber{columns / times, times});
  places = repeated(one.places, copies, Renumber{});
  split_rows = repeated(one.split_rows, copies, RenumberSplit{rows / times, one.pieces});
}

}  // namespace memstrata::gather
