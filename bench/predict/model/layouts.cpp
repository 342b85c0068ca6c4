#include "bench/predict/model/layouts.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/errors.hpp"

namespace memstrata::model {
namespace {

// A row has a loop over whole batches and one over the rest. The branch predictor expects each to
// be as long as it last was.
double mispredictions_of(std::span<const std::uint32_t> offsets, std::uint32_t batch) {
  double mispredictions = 0;
  for (std::size_t i = 2; i < offsets.size(); ++i) {
    const std::uint32_t length = offsets[i] - offsets[i - 1];
    const std::uint32_t before = offsets[i - 1] - offsets[i - 2];
    if (length / batch != before / batch) ++mispredictions;
    if (length % batch != before % batch) ++mispredictions;
  }
  return mispredictions;
}

void add_tiles(Demand& demand, const sparse::HostSlicedEll& slices, const Pattern& local_indices,
               const Target& target, int components, const Rates& rates) {
  const auto item = static_cast<int>(slices.slicing.item_bytes);
  Pattern staged = row_pattern(slices.tile_offsets, slices.tile_columns, slices.columns);
  staged.copies = local_indices.copies;
  add_accesses(demand, staged, target, {}, rates);
  Pattern all_components = local_indices;
  all_components.copies *= components;
  add_requests(demand, all_components, {1, item, std::min(item, target.load_bytes)}, rates);
  demand.loads_and_stores += components * staged.all_slots();
}

}  // namespace

Target target_of(int arrays, int scalars, std::int64_t scalar_bytes, indexed::Fields fields,
                 const Rates& rates) {
  const auto together = static_cast<int>(scalars * scalar_bytes);
  const int load =
      rates.is_gpu() ? std::min(together, 16) : std::min(static_cast<int>(scalar_bytes), 8);
  if (fields.interleaved) return {arrays, together * fields.components, load};
  return {arrays * fields.components, together, load};
}

void require_short_rows(std::int64_t longest) {
  constexpr std::int64_t most = 1024;
  if (longest <= most) return;
  throw Unavailable(
      fmt::format("the model covers rows of up to {} entries, not {}", most, longest));
}

void add_rows(Demand& demand, const Rows& rows, const Target& target, int batch,
              const Rates& rates) {
  Pattern pattern = row_pattern(rows.row_offsets, rows.column_indices, rows.columns);
  pattern.copies = rows.copies;
  add_accesses(demand, pattern, target, {}, rates);
  demand.loads_and_stores += 2 * pattern.all_groups();
  demand.branch_mispredictions += rows.copies * mispredictions_of(rows.row_offsets, batch);
}

void add_slices(Demand& demand, const sparse::HostSlicedEll& slices, double copies,
                const Target& target, int components, const Rates& rates) {
  if (slices.slicing.layout == sparse::Layout::csr) {
    return add_rows(demand, {slices.slice_offsets, slices.column_indices, slices.columns, copies},
                    target, sparse::csr_batch, rates);
  }
  Pattern pattern = slice_pattern(slices);
  pattern.copies = copies;
  const bool tiled = slices.slicing.layout == sparse::Layout::tiles;
  if (tiled) {
    add_tiles(demand, slices, pattern, target, components, rates);
  } else {
    add_accesses(demand, pattern, target, {}, rates);
  }
  demand.loads_and_stores += 2 * components * copies * static_cast<double>(slices.rows);
  demand.branch_mispredictions +=
      (tiled ? components : 1) * copies * mispredictions_of(slices.slice_offsets, 1);
}

}  // namespace memstrata::model
