#include "kernels/common/indexed/work.hpp"

#include "core/base/errors.hpp"
#include "core/base/sizes.hpp"
#include "core/family/footprint.hpp"

namespace memstrata::indexed {

using sparse::HostSlicedEll;
using sparse::Layout;
using sparse::Totals;

Totals RepeatedMatrix::totals() const {
  const Totals& each = matrix->totals;
  return {copies * each.rows, copies * each.columns, copies * each.entries,
          static_cast<double>(copies) * each.touched_columns};
}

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

Work row_sum_work(const HostSlicedEll& slices, std::int64_t copies, int components,
                  std::int64_t scalar_bytes, double touched_columns) {
  const auto all = [copies](std::int64_t each) { return static_cast<double>(copies * each); };
  const std::int64_t item = slices.slicing.item_bytes;
  const bool tiled = slices.slicing.layout == Layout::tiles;
  const std::int64_t field_bytes =
      (slices.entries + std::ssize(slices.tile_columns)) * item + slices.rows * scalar_bytes;
  return {.bytes = all(components * field_bytes + (tiled ? components : 1) * slices.index_bytes()),
          .dram_bytes = all(slices.bytes() + components * slices.rows * scalar_bytes) +
                        all(components * item) * touched_columns};
}

Work sliced_work(const RepeatedMatrix& repeated, const HostSlicedEll& slices, int components) {
  Work work = row_sum_work(slices, repeated.copies, components, repeated.shape.scalar_bytes(),
                           repeated.matrix->totals.touched_columns);
  work.flops = work.items = 2.0 * components * static_cast<double>(repeated.totals().entries);
  work.passes = repeated.shape.R;
  return work;
}

// The worst case is a row that is just too long for its lanes, which makes the most blocks per
// entry.
std::int64_t partition_bytes(const Totals& totals) {
  constexpr std::int64_t block_bytes = 16;
  return (totals.entries / 32 + totals.rows / 128 + 2) * block_bytes;
}

std::int64_t matrix_device_bytes(const Totals& totals, std::int64_t copies, std::int64_t s,
                                 bool spmv) {
  const std::int64_t structure = 4 * (totals.entries + totals.rows + 1);
  const std::int64_t rest = spmv ? s * (totals.entries + totals.columns + totals.rows)
                                 : s * (2 * totals.columns + totals.rows) + partition_bytes(totals);
  return saturating_sum({saturating_product({copies, structure + rest}), structure});
}

void require_room(const HostSlicedEll& slices, std::int64_t copies, std::int64_t other_bytes,
                  const Machine& machine) {
  const std::int64_t partial_sums = std::int64_t{8} * max_components * slices.pieces;
  const Footprint footprint{
      .device = saturating_sum(
          {saturating_product({copies + 1, slices.bytes() + partial_sums}), other_bytes})};
  if (const Problem shortage = memory_shortage(footprint, machine)) {
    throw Unavailable("with its padding it " + *shortage);
  }
}

Counters matrix_counters(const sparse::Matrix& matrix, std::optional<double> order_seconds) {
  const Totals& totals = matrix.totals;
  Counters counters = {
      {"matrix_rows", totals.rows},
      {"matrix_columns", totals.columns},
      {"matrix_entries", totals.entries},
      {"empty_rows", matrix.empty_rows},
      {"row_length_min", matrix.shortest_row},
      {"row_length_median", matrix.median_row},
      {"row_length_mean", static_cast<double>(totals.entries) / static_cast<double>(totals.rows)},
      {"row_length_stddev", matrix.row_length_stddev},
      {"row_length_max", matrix.longest_row},
      {"index_distance_mean", matrix.mean_distance},
      {"index_distance_max", matrix.max_distance}};
  if (order_seconds) counters["order_seconds"] = *order_seconds;
  return counters;
}

Counters layout_counters(const HostSlicedEll& slices) {
  const auto entries_per = [&slices](std::size_t count) {
    return static_cast<double>(slices.entries) / static_cast<double>(count);
  };
  const Layout layout = slices.slicing.layout;
  const std::size_t stored = slices.column_indices.size() + slices.local_indices.size();
  Counters counters = {{"prepare_seconds", slices.build_seconds}};
  if (layout != Layout::csr) counters["padding_fraction"] = 1 - entries_per(stored);
  if (layout == Layout::tiles) counters["tile_reuse"] = entries_per(slices.tile_columns.size());
  if (!slices.colour_offsets.empty()) {
    counters["colours"] = static_cast<double>(slices.colour_offsets.size() - 1);
  }
  return counters;
}

}  // namespace memstrata::indexed
