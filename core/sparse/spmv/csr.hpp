#pragma once

#include <memstrata/sparse.hpp>

#include <string>
#include <vector>

#include "core/kokkos/kokkos.hpp"

// A user's CSR arrays, as the library's kernels read them.
namespace memstrata::sparse {

// Throws a UsageError that names the library.
[[noreturn]] inline void refuse(const std::string& reason) {
  throw UsageError("memstrata::sparse: " + reason);
}

// Throws unless the two arrays are apart. `names` says what they are.
template <class T>
void require_apart(const Vector<const T>& input, const Vector<T>& output, const char* names) {
  const auto address = [](const T* item) { return reinterpret_cast<std::uintptr_t>(item); };
  if (std::max(address(input.data()), address(output.data())) <
      std::min(address(input.data() + input.size()), address(output.data() + output.size()))) {
    refuse(std::string(names) + " overlap in memory");
  }
}

inline void require_size(const char* name, std::size_t size, Index expected) {
  if (static_cast<Index>(size) != expected) {
    refuse(std::string(name) + " has " + std::to_string(size) + " elements, but must have " +
           std::to_string(expected));
  }
}

// Reads integers of either width. An unsigned one beyond the signed range comes out negative, and
// is refused as any other that is out of range.
class IntegerReader {
 public:
  explicit IntegerReader(const detail::Integers& integers)
      : data_(integers.data.get()), is_wide_(integers.is_wide) {}

  KOKKOS_FORCEINLINE_FUNCTION Index operator[](Index i) const {
    return is_wide_ ? static_cast<const std::int64_t*>(data_)[i]
                    : static_cast<const std::int32_t*>(data_)[i];
  }

 private:
  const void* data_;
  bool is_wide_;
};

// Tells whether an integer is negative, or not below the bound.
struct OutOfRange {
  IntegerReader integers;
  Index bound;

  KOKKOS_FUNCTION bool operator()(Index i) const { return integers[i] < 0 || integers[i] >= bound; }
};

// A pattern that was found valid.
struct CheckedCsr {
  // Throws a UsageError that names the first fault of the pattern.
  explicit CheckedCsr(const CsrPattern& pattern);

  std::string extents() const {
    return std::to_string(rows) + " rows and " + std::to_string(columns) + " columns";
  }

  IntegerReader row_offsets;
  IntegerReader column_indices;
  Index rows;
  Index columns;
  Index entries;
  Index longest_row = 0;
};

// Returns a text such as "row_offsets[3] is 7".
std::string element_text(const char* name, const detail::Integers& integers, Index i);

// Throws unless that many rows, columns or entries can be numbered.
void require_within_limit(const char* things, Index count);

// Copies integers to the host. Each must be known to fit.
std::vector<std::uint32_t> download(const IntegerReader& integers, Index count);

// Returns the least i below `count` for which is_bad(i) holds, or `count` if there is none.
template <class IsBad>
Index first_where(Index count, const IsBad& is_bad) {
  Index first = count;
  Kokkos::parallel_reduce(
      "memstrata::sparse::check", Range(0, count),
      KOKKOS_LAMBDA(Index i, Index & least) {
        if (is_bad(i) && i < least) least = i;
      },
      Kokkos::Min<Index>(first));
  return std::min(first, count);
}

}  // namespace memstrata::sparse
