#include "core/sparse/spmv/csr.hpp"

#include "core/sparse/matrix.hpp"

namespace memstrata::sparse {
namespace {

struct BadOffset {
  IntegerReader offsets;
  Index rows;
  Index entries;

  KOKKOS_FUNCTION bool operator()(Index i) const {
    return (i == 0 ? offsets[i] != 0 : offsets[i] < offsets[i - 1]) ||
           (i == rows ? offsets[i] != entries : offsets[i] > entries);
  }
};

Index longest_of(const IntegerReader& offsets, Index rows) {
  Index longest = 0;
  Kokkos::parallel_reduce(
      "memstrata::sparse::longest_row", Range(0, rows),
      KOKKOS_LAMBDA(Index row, Index & most) {
        const Index length = offsets[row + 1] - offsets[row];
        if (length > most) most = length;
      },
      Kokkos::Max<Index>(longest));
  return std::max<Index>(longest, 0);
}

}  // namespace

std::string element_text(const char* name, const detail::Integers& integers, Index i) {
  const IntegerReader reader(integers);
  Index value = 0;
  Kokkos::parallel_reduce(
      "memstrata::sparse::element", Range(i, i + 1),
      KOKKOS_LAMBDA(Index at, Index & sum) { sum += reader[at]; }, value);
  return std::string(name) + "[" + std::to_string(i) + "] is " + std::to_string(value);
}

void require_within_limit(const char* things, Index count) {
  if (count < 0 || count > max_matrix_size) {
    refuse("there are " + std::to_string(count) + " " + things + ", but there must be 0 to " +
           std::to_string(max_matrix_size));
  }
}

CheckedCsr::CheckedCsr(const CsrPattern& pattern)
    : row_offsets(pattern.row_offsets),
      column_indices(pattern.column_indices),
      rows(pattern.rows()),
      columns(pattern.columns),
      entries(pattern.column_indices.size) {
  require_within_limit("rows", rows);
  require_within_limit("columns", columns);
  require_within_limit("entries", entries);
  const Index offsets = pattern.row_offsets.size;
  if (offsets == 0 && entries > 0) refuse("there are column indices, but no row offsets");
  if (const Index i = first_where(offsets, BadOffset{row_offsets, rows, entries}); i < offsets) {
    refuse(element_text("row_offsets", pattern.row_offsets, i) +
           ", but the offsets must ascend from 0 to the number of column indices, " +
           std::to_string(entries));
  }
  if (const Index i = first_where(entries, OutOfRange{column_indices, columns}); i < entries) {
    refuse(element_text("column_indices", pattern.column_indices, i) + ", but the matrix has " +
           std::to_string(columns) + " columns, counted from 0");
  }
  longest_row = longest_of(row_offsets, rows);
}

std::vector<std::uint32_t> download(const IntegerReader& integers, Index count) {
  const auto narrow = allocate<std::uint32_t>("memstrata::sparse::narrow", count);
  Kokkos::parallel_for(
      "memstrata::sparse::narrow", Range(0, count),
      KOKKOS_LAMBDA(Index i) { narrow(i) = static_cast<std::uint32_t>(integers[i]); });
  std::vector<std::uint32_t> result(count);
  Kokkos::deep_copy(Array<std::uint32_t, Kokkos::HostSpace>(result.data(), count), narrow);
  return result;
}

}  // namespace memstrata::sparse
