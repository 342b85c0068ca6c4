#pragma once

// Renumbers sparse matrices, and multiplies them with vectors in a format that is tuned to the
// device. See docs/libraries.md. Bad input throws memstrata::UsageError.

#include <Kokkos_Core.hpp>

#include <cstdint>
#include <memory>
#include <type_traits>

#include "core/base/errors.hpp"
#include "core/kokkos/target.hpp"
#include "core/sparse/spmv/format.hpp"

namespace memstrata::sparse {

// The library runs on the default instance of this execution space.
using ExecutionSpace = Exec;
using MemorySpace = Memory;

template <class T>
using Vector = Kokkos::View<T*, MemorySpace>;

namespace detail {

// Returns the View if it is in the device's memory, and otherwise a copy that is.
template <class View>
Vector<typename View::const_value_type> on_device(const View& view) {
  static_assert(unsigned{View::rank} == 1, "the View must have one dimension");
  if (view.extent(0) > 1 && view.stride(0) != 1) {
    throw UsageError("memstrata::sparse: a View's elements must be contiguous");
  }
  using Result = Vector<typename View::const_value_type>;
  if constexpr (Kokkos::SpaceAccessibility<MemorySpace, typename View::memory_space>::assignable) {
    return Result(view);
  } else {
    return Result(Kokkos::create_mirror_view_and_copy(MemorySpace(), view));
  }
}

// Integers of 32 or 64 bits in the device's memory. The width is not a template parameter, so that
// the library's compiled kernels serve every type.
struct Integers {
  Integers() = default;

  template <class View>
  explicit Integers(const View& view) : size(static_cast<std::int64_t>(view.extent(0))) {
    using Integer = typename View::const_value_type;
    static_assert(std::is_integral_v<Integer> && (sizeof(Integer) == 4 || sizeof(Integer) == 8),
                  "offsets and indices must be integers of 32 or 64 bits");
    const auto held = std::make_shared<Vector<Integer>>(on_device(view));
    data = std::shared_ptr<const void>(held, held->data());
    is_wide = sizeof(Integer) == 8;
  }

  std::shared_ptr<const void> data;
  std::int64_t size = 0;
  bool is_wide = false;
};

}  // namespace detail

// The pattern of a matrix in compressed sparse rows, counted from 0. A row's columns may be in any
// order, and may repeat. It shares Views that are on the device, and copies others there.
struct CsrPattern {
  template <class Offsets, class Indices>
  CsrPattern(std::int64_t column_count, const Offsets& offsets, const Indices& indices)
      : columns(column_count), row_offsets(offsets), column_indices(indices) {}

  // Takes the pattern of a KokkosSparse::CrsMatrix.
  template <class Crs, class = decltype(std::declval<const Crs&>().graph.row_map)>
  CsrPattern(const Crs& matrix)  // NOLINT(google-explicit-constructor)
      : CsrPattern(matrix.numCols(), matrix.graph.row_map, matrix.graph.entries) {}

  std::int64_t rows() const { return row_offsets.size > 0 ? row_offsets.size - 1 : 0; }

  std::int64_t columns;
  detail::Integers row_offsets;
  detail::Integers column_indices;
};

// A new numbering of the unknowns. The default one is empty, and stands for no renumbering.
class Permutation {
 public:
  Permutation() = default;

  // Element i of the View is the old number of the unknown that becomes i.
  template <class View, class = typename View::memory_space>
  explicit Permutation(const View& old_numbers) : Permutation(detail::Integers(old_numbers)) {}

  std::int64_t size() const { return static_cast<std::int64_t>(old_of_new_.extent(0)); }
  Vector<const std::int32_t> old_of_new() const { return old_of_new_; }
  Vector<const std::int32_t> new_of_old() const { return new_of_old_; }

  // These copy a vector from one numbering into the other.
  void to_new(const Vector<const double>& old_vector, const Vector<double>& new_vector) const;
  void to_new(const Vector<const float>& old_vector, const Vector<float>& new_vector) const;
  void to_old(const Vector<const double>& new_vector, const Vector<double>& old_vector) const;
  void to_old(const Vector<const float>& new_vector, const Vector<float>& old_vector) const;

 private:
  explicit Permutation(const detail::Integers& old_numbers);

  Vector<std::int32_t> old_of_new_;
  Vector<std::int32_t> new_of_old_;
};

// Returns the reverse Cuthill-McKee order of a square matrix. A node's unknowns stay together and
// in order. With 0 for their number, it is detected.
Permutation rcm_permutation(const CsrPattern& pattern, int unknowns_per_node = 0);

namespace detail {
Permutation hilbert_permutation(const CsrPattern& pattern, const double* by_axis,
                                std::int64_t nodes, std::int64_t axes);
}

// Returns the order of a square matrix's nodes along a Hilbert curve. `coordinates(node, axis)` has
// 1 to 3 axes. Each node has the same number of rows, which stay together and in order.
template <class View>
Permutation hilbert_permutation(const CsrPattern& pattern, const View& coordinates) {
  static_assert(unsigned{View::rank} == 2, "the coordinates must be a View of nodes by axes");
  const auto host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), coordinates);
  const Kokkos::View<double**, Kokkos::LayoutLeft, Kokkos::HostSpace> by_axis(
      "memstrata::sparse::coordinates", host.extent(0), host.extent(1));
  for (std::size_t node = 0; node < host.extent(0); ++node) {
    for (std::size_t axis = 0; axis < host.extent(1); ++axis)
      by_axis(node, axis) = host(node, axis);
  }
  return detail::hilbert_permutation(pattern, by_axis.data(),
                                     static_cast<std::int64_t>(host.extent(0)),
                                     static_cast<std::int64_t>(host.extent(1)));
}

struct MatrixOptions {
  // The rows and the columns are renumbered by this, and so the vectors must be too.
  Permutation permutation;
  Format format = Format::automatic;
  // Format::blocks has blocks of this many rows and columns. With 0, the best size is chosen.
  int block_size = 0;
};

// A matrix of float or double on the device, stored for multiplication. It keeps no reference to
// the arrays that it was built from. Copies share their storage, as Views do.
template <class Scalar>
class DeviceMatrix {
  static_assert(std::is_same_v<Scalar, float> || std::is_same_v<Scalar, double>);

 public:
  template <class Values, class = typename Values::memory_space>
  DeviceMatrix(const CsrPattern& pattern, const Values& values, const MatrixOptions& options = {}) {
    build(pattern, options);
    update_values(values);
  }

  // Takes a KokkosSparse::CrsMatrix.
  template <class Crs, class = decltype(std::declval<const Crs&>().graph.row_map)>
  explicit DeviceMatrix(const Crs& matrix, const MatrixOptions& options = {})
      : DeviceMatrix(CsrPattern(matrix), matrix.values, options) {}

  // Replaces the values. They are in the order of the CSR arrays that the matrix was built from.
  template <class Values>
  void update_values(const Values& values) {
    static_assert(std::is_same_v<typename Values::non_const_value_type, Scalar>,
                  "the values must have the matrix's scalar type");
    store_values(detail::on_device(values));
  }

  // Computes y = alpha A x + beta y. If beta is 0, y is not read. Like a Kokkos kernel, it may
  // return before the device has finished.
  void multiply(const Vector<const Scalar>& x, const Vector<Scalar>& y, Scalar alpha = 1,
                Scalar beta = 0) const;

  std::int64_t rows() const;
  std::int64_t columns() const;
  std::int64_t entries() const;
  const FormatInfo& info() const;

 private:
  void build(const CsrPattern& pattern, const MatrixOptions& options);
  void store_values(const Vector<const Scalar>& values);

  struct Storage;
  std::shared_ptr<Storage> storage_;
};

}  // namespace memstrata::sparse
