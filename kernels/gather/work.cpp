#include "kernels/gather/work.hpp"

namespace memstrata::gather {

Totals window_totals(const Shape& shape) {
  return {shape.N, shape.N, shape.N * shape.K,
          static_cast<double>(shape.N) * shape.touched_share()};
}

Work gather_work(const Totals& totals, const Shape& shape, std::int64_t offset_bytes) {
  const auto N = static_cast<double>(totals.rows);
  const auto E = static_cast<double>(totals.entries);
  const auto s = static_cast<double>(shape.scalar_bytes());
  const auto o = static_cast<double>(offset_bytes);
  return {.bytes = E * (2 * s + 4) + N * s,
          .flops = E * (2 * shape.F * shape.U + 2 * (shape.U - 1)),
          .items = 2 * E,
          .dram_bytes = 4 * E + N * (s + o) + 2 * s * totals.touched_columns,
          .passes = shape.R};
}

Work spmv_work(const Totals& totals, const Shape& shape, std::int64_t offset_bytes) {
  const auto N = static_cast<double>(totals.rows);
  const auto E = static_cast<double>(totals.entries);
  const auto s = static_cast<double>(shape.scalar_bytes());
  const auto o = static_cast<double>(offset_bytes);
  return {.bytes = E * (2 * s + 4) + N * (s + o),
          .flops = 2 * E,
          .items = E,
          .dram_bytes = E * (s + 4) + N * (s + o) + s * totals.touched_columns,
          .passes = shape.R};
}

}  // namespace memstrata::gather
