#include "bench/predict/model/demand.hpp"
#include "bench/predict/model/gpu/kernels.hpp"
#include "bench/predict/model/layouts.hpp"
#include "core/base/errors.hpp"
#include "kernels/spmv/outline.hpp"

namespace memstrata::model {
namespace {

// Returns the demand without its loads of x.
Demand product_basis(const indexed::RepeatedMatrix& repeated, const Work& work) {
  const sparse::Totals totals = repeated.totals();
  const auto scalar = static_cast<double>(repeated.shape.scalar_bytes());
  const double y = scalar * static_cast<double>(totals.rows);
  return {.work = work,
          .read_bytes = work.dram_bytes - y - scalar * totals.touched_columns,
          .written_bytes = y,
          .multiply_adds = work.items,
          .in_float = repeated.shape.S == 1};
}

Demand plain_demand(const indexed::RepeatedMatrix& repeated, const Rates& rates) {
  const sparse::Matrix& matrix = *repeated.matrix;
  const auto scalar = static_cast<int>(repeated.shape.scalar_bytes());
  const auto copies = static_cast<double>(repeated.copies);
  const Target x{1, scalar, scalar};
  Demand demand = product_basis(repeated, spmv::product_work(repeated, {}));
  if (rates.is_gpu()) {
    const gpu::Csr csr{matrix.row_offsets, matrix.column_indices, matrix.columns, repeated.copies};
    demand.simulated = gpu::fastest_pass(
        {{gpu::plain_product(csr, scalar)}},
        {demand.work.dram_bytes, matrix.column_indices, matrix.columns, copies, x}, rates);
    return demand;
  }
  require_short_rows(matrix.longest_row);
  demand.multiply_adds *= scalar_width(rates, demand.in_float);
  demand.loads_and_stores = demand.serial_additions = demand.work.items;
  add_rows(demand, {matrix.row_offsets, matrix.column_indices, matrix.columns, copies}, x, 1,
           rates);
  return demand;
}

Demand tuned_demand(const indexed::RepeatedMatrix& repeated, sparse::Format format,
                    const Rates& rates) {
  const auto scalar = static_cast<int>(repeated.shape.scalar_bytes());
  const ProductTiles tiles(*repeated.matrix, repeated.copies, format, scalar, rates.is_gpu());
  const sparse::Sparsity& blocks = tiles.blocks;
  const Target x{1, tiles.shape.block * scalar, scalar};
  Demand demand = product_basis(repeated, spmv::product_work(repeated, tiles.bytes));
  demand.counters["block_size"] = tiles.shape.block;
  if (rates.is_gpu()) {
    demand.simulated = gpu::fastest_pass(
        {{gpu::tiled_product(tiles, scalar)}},
        {demand.work.dram_bytes, blocks.column_indices, blocks.columns, tiles.repeats, x}, rates);
    return demand;
  }
  // A core's lanes all have the same work, so it mispredicts nothing for the rows' lengths.
  Pattern pattern = row_pattern(blocks.row_offsets, blocks.column_indices, blocks.columns);
  pattern.copies = tiles.repeats;
  add_accesses(demand, pattern, x, {}, rates);
  demand.loads_and_stores += (demand.work.items / scalar_width(rates, demand.in_float)) +
                             3 * static_cast<double>(repeated.totals().rows);
  return demand;
}

}  // namespace

std::vector<Demand> spmv_demands(Point point, const Setup& setup, const Rates& rates) {
  const spmv::Resolved resolved = spmv::resolve(point, setup);
  const bool is_plain = point.is(spmv::axis::variant["plain"]);
  if (!is_plain && !point.is(spmv::axis::variant["tuned"])) {
    throw Unavailable("the model does not cover a library's kernel");
  }
  std::optional<sparse::Matrix> storage;
  const indexed::RepeatedMatrix repeated = resolved.matrix(storage);
  if (is_plain) return {plain_demand(repeated, rates)};
  return {tuned_demand(repeated, point.choice<sparse::Format>(spmv::axis::layout), rates)};
}

}  // namespace memstrata::model
