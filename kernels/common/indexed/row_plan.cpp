#include "kernels/common/indexed/row_plan.hpp"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <utility>

#include "core/base/parallel.hpp"
#include "core/base/random.hpp"
#include "core/base/sizes.hpp"
#include "core/machine/gpu_facts.hpp"

namespace memstrata::indexed {
namespace {

constexpr int max_team = 1024;
constexpr int team_sizes[] = {256, 512, max_team};

std::int64_t percentile(std::vector<std::int64_t> values, std::int64_t percent) {
  if (values.empty()) return 0;
  const auto place = values.begin() + std::ssize(values) * percent / 100;
  std::ranges::nth_element(values, place);
  return *place;
}

// Appends whole rows. On a CPU they join the last block if it has room.
void add_rows(std::vector<Block>& blocks, const Block& rows, const BlockLimits& limits) {
  if (limits.lanes > 0 || blocks.empty() || blocks.back().rows == 0 ||
      blocks.back().rows + rows.rows > limits.entries ||
      blocks.back().entries + rows.entries > limits.entries) {
    return blocks.push_back(rows);
  }
  blocks.back().entries += rows.entries;
  blocks.back().rows += rows.rows;
}

void add_pieces(Partition& result, const Block& row) {
  const std::uint32_t most = result.limits.entries;
  sparse::SplitRow split{row.first_row, result.pieces};
  for (std::uint32_t done = 0; done < row.entries; done += most, ++split.pieces) {
    result.blocks.push_back(
        {row.first_entry + done, std::min(most, row.entries - done), result.pieces++, 0});
  }
  result.split_rows.push_back(split);
}

// Returns the blocks of one copy, in several lists. No row is cut yet.
std::vector<std::vector<Block>> whole_rows(std::span<const std::uint32_t> row_offsets,
                                           const BlockLimits& limits) {
  const auto part = [&](std::int64_t begin, std::int64_t end) {
    std::vector<Block> blocks;
    for (auto i = static_cast<std::uint32_t>(begin); i < end; ++i) {
      const Block row{row_offsets[i], row_offsets[i + 1] - row_offsets[i], i, 1};
      if (limits.lanes == 0 || row.entries > limits.row_length) add_rows(blocks, row, limits);
    }
    return blocks;
  };
  return parallel::map_ranges(std::ssize(row_offsets) - 1, part, 16 * parallel::default_grain);
}

// A small case has fewer turns than `most_turns`, so that it still has teams for the whole GPU.
RowPlan direct(const RowProfile& profile, int lanes, int team, int most_turns,
               const Machine& machine) {
  team = std::min(team, machine.max_team_size);
  const std::int64_t turns =
      std::clamp<std::int64_t>(profile.totals.rows * lanes / machine.threads, 1, most_turns);
  return {lanes, team, turns * team / lanes};
}

// Returns a single wave of large teams, of which each multiprocessor runs `resident`. Its L1 then
// keeps the band as that slides along a stretch.
RowPlan single_wave(const RowProfile& profile, int lanes, std::int64_t resident,
                    const Machine& machine) {
  const std::int64_t rows = divide_up(profile.totals.rows, machine.device.units * resident);
  return {lanes, std::min(max_team, machine.max_team_size),
          round_up(rows, machine.device.warp_width)};
}

// Returns the smallest team whose band fits scratch beside the other teams of a multiprocessor, or
// else one large team with as much of its band as fits. L1 keeps some room for the indices.
std::optional<RowPlan> staged(const RowProfile& profile, int lanes, int turns,
                              const Machine& machine) {
  const sparse::Totals& totals = profile.totals;
  const auto in_stretch = [&](std::int64_t count, const RowPlan& plan) {
    return count * std::min(plan.stretch, totals.rows) / totals.rows;
  };
  const std::int64_t room = large_team_scratch(machine) * 6 / 7 / profile.item_bytes;
  RowPlan plan;
  for (const int team : team_sizes) {
    plan = direct(profile, lanes, team, turns, machine);
    plan.slots = std::min(in_stretch(totals.columns, plan) + 2 * profile.reach + 1, totals.columns);
    if (plan.slots * (machine.threads / machine.device.units / plan.team_size) <= room) break;
  }
  if (plan.slots > 2 * room) return {};
  plan.slots = std::min(plan.slots, room);
  if (in_stretch(totals.entries, plan) < plan.slots) return {};
  return plan;
}

}  // namespace

RowProfile profile_of(std::span<const std::uint32_t> row_offsets,
                      std::span<const std::uint32_t> column_indices, std::int64_t columns,
                      std::int64_t copies, std::int64_t item_bytes) {
  constexpr std::int64_t most_samples = 4096;
  const std::int64_t rows = std::ssize(row_offsets) - 1;
  const std::int64_t entries = std::ssize(column_indices);
  const Random random(1, 0);
  const auto pick = [&](std::int64_t sample, std::int64_t count) -> std::int64_t {
    return count <= most_samples ? sample : random.below(sample, count);
  };
  std::vector<std::int64_t> lengths;
  for (std::int64_t sample = 0; sample < std::min(rows, most_samples); ++sample) {
    const std::int64_t row = pick(sample, rows);
    lengths.push_back(row_offsets[row + 1] - row_offsets[row]);
  }
  std::vector<std::int64_t> distances;
  for (std::int64_t sample = 0; sample < std::min(entries, most_samples); ++sample) {
    const std::int64_t entry = pick(sample, entries);
    const std::int64_t row = std::ranges::upper_bound(row_offsets, entry) - row_offsets.begin() - 1;
    const std::int64_t distance = std::abs(column_indices[entry] - row * columns / rows);
    distances.push_back(std::min(distance, copies * columns - distance));
  }
  // Where the entries fill a band evenly, this is a little more than all of it.
  const std::int64_t reach = percentile(std::move(distances), 90) * 9 / 8;
  return {{copies * rows, copies * columns, copies * entries},
          item_bytes,
          percentile(std::move(lengths), 50),
          reach};
}

BlockLimits block_limits(std::int64_t median_row, const Device& device) {
  if (!device.is_gpu) return {core_block_entries, core_block_entries};
  // A lane gets 6 to 12 entries of a typical row, and at most 32 of any, or 64 if it is alone with
  // a typical row of 8 or more. A warp would waste most of its lanes on the many rows in between.
  int lanes = 1;
  while (lanes < device.warp_width && 12 * lanes <= median_row) lanes *= 2;
  const auto row_length =
      static_cast<std::uint32_t>(std::max(32 * lanes, median_row >= 8 ? 64 : 0));
  return {std::max(row_length, 1024U), row_length, lanes, device.warp_width};
}

std::vector<RowPlan> row_plans(const RowProfile& profile, const Machine& machine) {
  if (!machine.device.is_gpu) return {{}};
  const int lanes = block_limits(profile.median_row, machine.device).lanes;
  const bool has_more = lanes < machine.device.warp_width && profile.median_row >= 4;
  // A group takes several rows in turn, and more if its items are small.
  const int turns = profile.item_bytes <= 8 ? 4 : 2;
  std::vector<RowPlan> plans;
  const auto add = [&plans](const RowPlan& plan) {
    if (std::ranges::find(plans, plan) == plans.end()) plans.push_back(plan);
  };
  for (const auto& [own_lanes, own_turns] :
       {std::pair(lanes, turns), std::pair(has_more ? 2 * lanes : lanes, 2 * turns)}) {
    // A small team ends sooner after its longest row. A large one keeps neighbours in one L1.
    for (const int team : team_sizes) add(direct(profile, own_lanes, team, own_turns, machine));
    for (const int resident : {1, 2}) add(single_wave(profile, own_lanes, resident, machine));
    if (const auto plan = staged(profile, own_lanes, 2 * own_turns, machine)) add(*plan);
  }
  if (lanes > 1 || !profile.is_lean) return plans;
  for (const auto& [own_lanes, own_turns] :
       {std::pair(1, 1), std::pair(1, 2), std::pair(has_more ? 2 : 1, 2)}) {
    RowPlan plan = direct(profile, own_lanes, team_sizes[0] / 2, own_turns, machine);
    plan.prefetches = true;
    add(plan);
  }
  return plans;
}

Partition partition(std::span<const std::uint32_t> row_offsets, std::int64_t copies,
                    const BlockLimits& limits) {
  const std::vector<std::vector<Block>> parts = whole_rows(row_offsets, limits);
  Partition result{limits};
  for (std::int64_t copy = 0; copy < copies; ++copy) {
    for (const std::vector<Block>& part : parts) {
      for (Block block : part) {
        block.first_entry += static_cast<std::uint32_t>(copy * row_offsets.back());
        block.first_row += static_cast<std::uint32_t>(copy * (std::ssize(row_offsets) - 1));
        if (block.entries > limits.entries) {
          add_pieces(result, block);
        } else {
          add_rows(result.blocks, block, limits);
        }
      }
    }
  }
  return result;
}

}  // namespace memstrata::indexed
