#include <memstrata/sparse.hpp>

#include "core/sparse/spmv/blocks.hpp"
#include "core/sparse/spmv/tiled_pattern.hpp"

namespace memstrata::sparse {
namespace {

template <class Scalar>
struct ValueWriter {
  const std::uint32_t* sources;
  const Scalar* csr_values;
  Scalar* values;

  KOKKOS_FUNCTION void operator()(Index slot) const {
    // The bits are handled as integers, since a compiler may be told to ignore the sign of zero.
    auto bits = absent_bits<Scalar>;
    if (sources[slot] != no_source) {
      bits = same_bits<BitsOf<Scalar>>(csr_values[sources[slot]]);
      if (bits == absent_bits<Scalar>) bits = 0;
    }
    values[slot] = same_bits<Scalar>(bits);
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
  Array<Scalar> parts;
};

template <class Scalar>
void DeviceMatrix<Scalar>::build(const CsrPattern& pattern, const MatrixOptions& options) {
  const CheckedCsr csr(pattern);
  const Index unknowns = options.permutation.size();
  if (unknowns > 0 && (unknowns != csr.rows || unknowns != csr.columns)) {
    refuse("a permutation of " + std::to_string(unknowns) + " unknowns does not fit a matrix of " +
           std::to_string(csr.rows) + " rows and " + std::to_string(csr.columns) + " columns");
  }
  const int block = choose_block_size(csr, options, sizeof(Scalar));
  const TiledPattern tiled = build_tiles(csr, options.permutation,
                                         tile_shape(on_gpu, block, sizeof(Scalar)), sizeof(Scalar));
  storage_ = std::make_shared<Storage>(
      Storage{csr.rows, csr.columns, csr.entries, tiled,
              allocate_aligned<Scalar>("memstrata::sparse::values", tiled.sources.size()),
              allocate<Scalar>("memstrata::sparse::parts", tiled.tiles.size() * block)});
}

template <class Scalar>
void DeviceMatrix<Scalar>::store_values(Vector<const Scalar> values) {
  require_size("values", values.size(), entries());
  const auto& sources = storage_->pattern.sources;
  Kokkos::parallel_for("memstrata::sparse::update_values", Range(0, sources.size()),
                       ValueWriter<Scalar>{sources.data(), values.data(), storage_->values.data()});
  Exec().fence();  // The values may be a temporary copy.
}

template <class Scalar>
void DeviceMatrix<Scalar>::multiply(Vector<const Scalar> x, Vector<Scalar> y, Scalar alpha,
                                    Scalar beta) const {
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
                                   .row_ends = pattern.row_ends.data(),
                                   .values = values,
                                   .x = columns() > 0 ? x.data() : values,
                                   .y = y.data(),
                                   .parts = storage_->parts.data(),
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
