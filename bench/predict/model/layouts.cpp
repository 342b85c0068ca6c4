#include "bench/predict/model/layouts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "core/base/errors.hpp"
#include "kernels/common/levels.hpp"

namespace memstrata::model {
namespace {

// A row has a loop over whole batches and one over the rest. The branch predictor expects each to
// be as long as it last was.
double mispredictions_of(const Numbers& offsets, std::uint32_t batch) {
  double mispredictions = 0;
  for (std::size_t i = 2; i < offsets.size(); ++i) {
    const std::uint32_t length = offsets[i] - offsets[i - 1];
    const std::uint32_t before = offsets[i - 1] - offsets[i - 2];
    if (length / batch != before / batch) ++mispredictions;
    if (length % batch != before % batch) ++mispredictions;
  }
  return mispredictions;
}

// Each row in progress keeps a line of its indices in a GPU's L1. If those do not fit, every batch
// fetches its indices again, and nothing else stays there either.
void add_crowding(Demand& demand, const Rows& rows, const RowKernel& kernel, const Rates& rates) {
  const Machine& machine = rates.machine;
  const auto entries = static_cast<double>(rows.column_indices.size());
  const double row_bytes = 4 * entries / static_cast<double>(rows.row_offsets.size() - 1);
  const double held = std::min<double>(row_bytes, machine.device.line_bytes) * machine.threads /
                      machine.device.units / kernel.lanes;
  const auto room = hierarchy::extent_of("l1", machine.device, machine.threads);
  if (!room || held <= static_cast<double>(room->most)) return;
  const double batches = entries / kernel.lanes / kernel.batch;
  const double sectors = 4 * entries / rates.granule();
  demand.reuses.push_back({.scattered = rows.copies * std::max(batches - sectors, 0.0)});
  for (Reuse& reuse : demand.reuses) reuse.distance += held;
}

void add_tiles(Demand& demand, const sparse::HostSlicedEll& slices, const Pattern& local_indices,
               const Target& target, int components, const Rates& rates) {
  const int lanes = rates.machine.device.warp_width;
  const auto item = static_cast<int>(slices.slicing.item_bytes);
  Pattern staged =
      row_pattern(slices.tile_offsets, &slices.tile_columns, slices.columns, lanes, lanes);
  staged.copies = local_indices.copies;
  // A tile's list is one group here, where its team's warps share it and then wait for each other.
  add_accesses(demand, staged, target, {.size = lanes, .scratch_bytes = sparse::tile_bytes}, rates);
  Pattern all_components = local_indices;
  all_components.copies *= components;
  add_requests(demand, all_components,
               {1, item, rates.is_gpu() ? item : std::min(item, target.load_bytes)}, rates);
  (rates.is_gpu() ? demand.l1_wavefronts : demand.loads_and_stores) +=
      components * staged.all_slots() *
      (rates.is_gpu() ? 1.0 * item / rates.machine.device.line_bytes : 1);
  if (!rates.is_gpu()) return;
  demand.stages = true;
  demand.dependent_loads = dependent_loads_of(all_components,
                                              {.size = sparse::tile_team,
                                               .in_flight = sparse::gpu_slice_depth,
                                               .other_loads = 3,
                                               .scratch_bytes = slices.stage_items * item},
                                              rates.machine);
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

void add_rows(Demand& demand, const Rows& rows, const Target& target, const RowKernel& kernel,
              const Rates& rates) {
  const Machine& machine = rates.machine;
  const int lanes = machine.device.warp_width;
  Pattern pattern =
      row_pattern(rows.row_offsets, &rows.column_indices, rows.columns, lanes, kernel.lanes);
  pattern.copies = rows.copies;
  pattern.most_requests = std::min(pattern.most_requests, rows.most_per_lane);
  // After its first row, a group has the offsets of the next at hand.
  const Teams teams{.size = kernel.team_size,
                    .in_flight = kernel.batch,
                    .other_loads = kernel.turns > 1 ? 1 : 2,
                    .scratch_bytes = kernel.scratch_bytes,
                    .turns = kernel.turns};
  add_accesses(demand, pattern, target, teams, rates);
  if (!rates.is_gpu()) {
    demand.loads_and_stores += 2 * pattern.all_groups();
    demand.branch_mispredictions += rows.copies * mispredictions_of(rows.row_offsets, kernel.batch);
    return;
  }
  if (demand.access == Access::load) add_crowding(demand, rows, kernel, rates);
  // A warp adds up its rows' lanes with a shuffle for each halving. Shuffles move 4 bytes, through
  // L1's banks.
  demand.l1_wavefronts +=
      pattern.all_groups() * std::countr_zero<unsigned>(kernel.lanes) * (demand.in_float ? 1 : 2);
  // The lanes' own indices lie a row apart.
  pattern.append = row_pattern(rows.row_offsets, nullptr, rows.columns, lanes, kernel.lanes).append;
  const Requests requests =
      count_requests(pattern, {1, 4, 4}, machine.device.line_bytes, rates.granule());
  demand.l1_wavefronts += requests.wavefronts;
  demand.l1_lookups += requests.lines;
  const double teams_started =
      pattern.all_groups() * lanes / static_cast<double>(kernel.team_size * kernel.turns);
  demand.range_threads += teams_started * range_team_size;
}

void add_slices(Demand& demand, const sparse::HostSlicedEll& slices, double copies,
                const Target& target, int components, const Rates& rates) {
  if (slices.slicing.layout == sparse::Layout::csr) {
    return add_rows(demand, {slices.slice_offsets, slices.column_indices, slices.columns, copies},
                    target, {.batch = sparse::csr_batch}, rates);
  }
  Pattern pattern = slice_pattern(slices, rates.machine.device.warp_width);
  pattern.copies = copies;
  const bool tiled = slices.slicing.layout == sparse::Layout::tiles;
  if (tiled) {
    add_tiles(demand, slices, pattern, target, components, rates);
  } else {
    add_accesses(demand, pattern, target, {.in_flight = sparse::gpu_slice_depth, .other_loads = 2},
                 rates);
  }
  if (rates.is_gpu()) {
    if (!tiled) demand.range_threads += pattern.all_groups() * pattern.lanes;
  } else {
    demand.loads_and_stores += 2 * components * copies * static_cast<double>(slices.rows);
    demand.branch_mispredictions +=
        (tiled ? components : 1) * copies * mispredictions_of(slices.slice_offsets, 1);
  }
}

}  // namespace memstrata::model
