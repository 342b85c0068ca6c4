#include "kernels/gather/csr/plan.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "core/base/sizes.hpp"
#include "core/machine/gpu_facts.hpp"

namespace memstrata::gather {
namespace {

void add_long_row(Partition& result, const Block& row, std::uint32_t most_entries) {
  if (row.entries <= most_entries) return result.blocks.push_back(row);
  sparse::SplitRow split{row.first_row, result.pieces};
  for (std::uint32_t done = 0; done < row.entries; done += most_entries, ++split.pieces) {
    result.blocks.push_back(
        {row.first_entry + done, std::min(most_entries, row.entries - done), result.pieces++, 0});
  }
  result.split_rows.push_back(split);
}

// Returns the size of A and B in a window whose indices lie as far from the diagonal as the
// matrix's do. A window of D has a mean distance of D / 4.
double equal_window_bytes(const RepeatedMatrix& repeated) {
  return 4 * repeated.matrix->mean_distance * 2 *
         static_cast<double>(repeated.shape.scalar_bytes());
}

// A small case has fewer turns than `most_turns`, so that it still has teams for the whole GPU.
RowPlan direct(const RepeatedMatrix& repeated, int lanes, int team, int most_turns,
               const Machine& machine) {
  team = std::min(team, machine.max_team_size);
  const std::int64_t turns =
      std::clamp<std::int64_t>(repeated.totals().rows * lanes / machine.threads, 1, most_turns);
  return {lanes, team, turns * team / lanes};
}

// Returns the smallest team whose band fits scratch beside the other teams of a multiprocessor, or
// else one large team with as much of its band as fits. L1 keeps some room for the indices.
std::optional<RowPlan> staged(const RepeatedMatrix& repeated, int lanes, int turns,
                              const Machine& machine) {
  const sparse::Matrix& matrix = *repeated.matrix;
  const sparse::Totals totals = repeated.totals();
  const auto in_stretch = [&](std::int64_t count, const RowPlan& plan) {
    return count * std::min(plan.stretch, totals.rows) / totals.rows;
  };
  const std::int64_t room =
      large_team_scratch(machine) * 6 / 7 / (2 * repeated.shape.scalar_bytes());
  const auto reach =
      std::min<std::int64_t>(std::llround(2.1 * matrix.mean_distance), matrix.max_distance);
  RowPlan plan;
  for (const int team : {256, 512, 1024}) {
    plan = direct(repeated, lanes, team, turns, machine);
    plan.slots = std::min(in_stretch(totals.columns, plan) + 2 * reach + 1, totals.columns);
    if (plan.slots * (machine.threads / machine.device.units / plan.team_size) <= room) break;
  }
  if (plan.slots > 2 * room) return {};
  plan.slots = std::min(plan.slots, room);
  if (in_stretch(totals.entries, plan) < plan.slots) return {};
  return plan;
}

}  // namespace

BlockLimits block_limits(const sparse::Matrix& matrix, const Device& device) {
  if (!device.is_gpu) return {core_block_entries, core_block_entries};
  // A lane gets 6 to 12 entries of a typical row, and at most 32 of any, or 64 if it is alone.
  int lanes = 1;
  while (lanes < device.warp_width && 12 * lanes <= matrix.median_row) lanes *= 2;
  const auto row_length = static_cast<std::uint32_t>(std::max(64, 32 * lanes));
  return {std::max(row_length, 1024U), row_length, lanes, device.warp_width};
}

std::vector<RowPlan> row_plans(const RepeatedMatrix& repeated, const Machine& machine) {
  if (!machine.device.is_gpu) return {{}};
  const int lanes = block_limits(*repeated.matrix, machine.device).lanes;
  const bool has_more = lanes < machine.device.warp_width && repeated.matrix->median_row >= 4;
  // A group takes several rows in turn, and more if they are floats, which take half the bytes.
  const int turns = repeated.shape.S == 1 ? 4 : 2;
  std::vector<RowPlan> plans;
  const auto add = [&plans](const RowPlan& plan) {
    if (std::ranges::find(plans, plan) == plans.end()) plans.push_back(plan);
  };
  for (const auto& [own_lanes, own_turns] :
       {std::pair(lanes, turns), std::pair(has_more ? 2 * lanes : lanes, 2 * turns)}) {
    // A small team ends sooner after its longest row. A large one keeps neighbours in one L1.
    for (const int team : {256, 1024}) add(direct(repeated, own_lanes, team, own_turns, machine));
    if (const auto plan = staged(repeated, own_lanes, 2 * own_turns, machine)) add(*plan);
  }
  return plans;
}

bool prefetches(const RepeatedMatrix& repeated, const Device& device) {
  // L2 is the largest cache that is a core's own.
  const std::int64_t l2 = device.cache_bytes(2) > 0 ? device.cache_bytes(2) : mib;
  return equal_window_bytes(repeated) > static_cast<double>(l2);
}

bool fetches_single_sectors(const RepeatedMatrix& repeated, const Device& device) {
  return equal_window_bytes(repeated) >=
         static_cast<double>(beyond_cache * device.last_cache_bytes());
}

Partition partition(const RepeatedMatrix& repeated, const BlockLimits& limits) {
  const std::vector<std::uint32_t>& row_offsets = repeated.matrix->row_offsets;
  Partition result;
  bool is_open = false;  // An open last block may take more rows.
  Block row{.rows = 1};
  for (std::int64_t copy = 0; copy < repeated.copies; ++copy) {
    for (std::size_t i = 1; i < row_offsets.size(); ++i, ++row.first_row) {
      row.first_entry += row.entries;
      row.entries = row_offsets[i] - row_offsets[i - 1];
      if (row.entries > limits.row_length) {
        add_long_row(result, row, limits.entries);
        is_open = false;
      } else if (limits.lanes > 0) {
        continue;
      } else if (is_open && result.blocks.back().rows < limits.entries &&
                 result.blocks.back().entries + row.entries <= limits.entries) {
        result.blocks.back().entries += row.entries;
        ++result.blocks.back().rows;
      } else {
        result.blocks.push_back(row);
        is_open = true;
      }
    }
  }
  return result;
}

}  // namespace memstrata::gather
