#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/kokkos/kokkos.hpp"
#include "kernels/gather/matrix/matrix.hpp"

namespace memstrata::gather {

template <class T>
Array<T> upload(const std::string& label, const std::vector<T>& values) {
  auto array = allocate<T>(label, std::ssize(values));
  using Unmanaged =
      Kokkos::View<const T*, Kokkos::HostSpace, Kokkos::MemoryTraits<Kokkos::Unmanaged>>;
  if (!values.empty()) Kokkos::deep_copy(array, Unmanaged(values.data(), values.size()));
  return array;
}

// The indices of any number of copies of a matrix, computed from one. Checks read these, and no
// timed kernel does.
class MatrixRows {
 public:
  explicit MatrixRows(const Matrix& matrix)
      : offsets_(upload("Gather::file_offsets", matrix.offsets)),
        indices_(upload("Gather::file_indices", matrix.indices)),
        one_(matrix.totals) {}

  KOKKOS_INLINE_FUNCTION Index first(Index i) const {
    return i / one_.rows * one_.entries + offsets_(i % one_.rows);
  }

  KOKKOS_INLINE_FUNCTION std::uint32_t index(Index i, Index k) const {
    return static_cast<std::uint32_t>(i / one_.rows * one_.columns +
                                      indices_(offsets_(i % one_.rows) + k));
  }

 private:
  Array<std::uint32_t> offsets_;
  Array<std::uint32_t> indices_;
  Totals one_;
};

// Every copy, written out. The pack that holds the last index may be loaded whole.
struct CompressedRows {
  Array<std::uint32_t> offsets;
  Array<std::uint32_t> indices;
};

CompressedRows write_out(const MatrixRows& rows, const Totals& totals);

}  // namespace memstrata::gather
