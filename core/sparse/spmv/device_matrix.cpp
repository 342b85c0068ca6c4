#include <memstrata/sparse.hpp>

#include "core/sparse/spmv/tiled_pattern.hpp"

namespace memstrata::sparse {
namespace {

template <class Scalar>
struct ValueWriter {
  const std::uint32_t* sources;
  const Scalar* csr_values;
  Scalar* values;

  KOKKOS_FUNCTION void operator()(Index slot) const {
    const std::uint32_t source = sources[slot];
    values[slot] = same_bits<Scalar>(source == no_source ? absent_bits<Scalar>
                                                         : stored_bits(csr_values[source]));
  }
};

}  // namespace

template <class Scalar>
struct DeviceMatrix<Scalar>::Storage {
  Index rows;
  Index columns;
  Index entries;
  TiledPattern pattern;
  Array<Scalar> values;
  Array<BitsOf<Scalar>> meetings;
};

template <class Scalar>
void DeviceMatrix<Scalar>::build(const CsrPattern& pattern, const MatrixOptions& options) {
  const CheckedCsr csr(pattern);
  const Index unknowns = options.permutation.size();
  if (unknowns > 0 && (unknowns != csr.rows || unknowns != csr.columns)) {
    refuse("a permutation of " + std::to_string(unknowns) + " unknowns does not fit a matrix of " +
           csr.extents());
  }
  const Renumbered matrix(csr, options.permutation);
  const int block = choose_block_size(matrix, options, sizeof(Scalar));
  const TiledPattern tiled = build_tiles(matrix, block, sizeof(Scalar));
  storage_ = std::make_shared<Storage>(Storage{
      csr.rows, csr.columns, csr.entries, tiled,
      allocate_aligned<Scalar>("memstrata::sparse::values", std::ssize(tiled.sources)),
      allocate<BitsOf<Scalar>>("memstrata::sparse::meetings", std::ssize(tiled.tiles) * block)});
  Kokkos::deep_copy(storage_->meetings, absent_bits<Scalar>);
}

template <class Scalar>
void DeviceMatrix<Scalar>::store_values(const Vector<const Scalar>& values) {
  require_size("values", values.size(), entries());
  const auto& sources = storage_->pattern.sources;
  Kokkos::parallel_for("memstrata::sparse::update_values", Range(0, std::ssize(sources)),
                       ValueWriter<Scalar>{sources.data(), values.data(), storage_->values.data()});
  Exec().fence();  // The values may be a temporary copy.
}

template <class Scalar>
void DeviceMatrix<Scalar>::multiply(const Vector<const Scalar>& x, const Vector<Scalar>& y,
                                    Scalar alpha, Scalar beta) const {
  require_size("x", x.size(), columns());
  require_size("y", y.size(), rows());
  require_apart(x, y, "x and y");
  if (rows() == 0) return;
  const TiledPattern& pattern = storage_->pattern;
  const Scalar* const values = storage_->values.data();
  // Absent entries load the start of x and ignore it. If x is empty, any other memory serves.
  multiply_tiles<Scalar>(pattern, {.tiles = pattern.tiles.data(),
                                   .lane_starts = pattern.lane_starts.data(),
                                   .indices = pattern.indices.data(),
                                   .index_starts = pattern.index_starts.data(),
                                   .row_ends = pattern.row_ends.data(),
                                   .end_marks = pattern.end_marks.data(),
                                   .values = values,
                                   .x = columns() > 0 ? x.data() : values,
                                   .y = y.data(),
                                   .meetings = storage_->meetings.data(),
                                   .alpha = alpha,
                                   .beta = beta});
}

template <class Scalar>
std::int64_t DeviceMatrix<Scalar>::rows() const {
  return storage_->rows;
}

template <class Scalar>
std::int64_t DeviceMatrix<Scalar>::columns() const {
  return storage_->columns;
}

template <class Scalar>
std::int64_t DeviceMatrix<Scalar>::entries() const {
  return storage_->entries;
}

template <class Scalar>
const FormatInfo& DeviceMatrix<Scalar>::info() const {
  return storage_->pattern.info;
}

template class DeviceMatrix<float>;
template class DeviceMatrix<double>;

}  // namespace memstrata::sparse
