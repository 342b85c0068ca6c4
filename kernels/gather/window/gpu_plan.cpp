#include "kernels/gather/window/gpu_plan.hpp"

#include <algorithm>
#include <optional>

#include "core/base/sizes.hpp"
#include "core/family/footprint.hpp"
#include "core/machine/gpu_facts.hpp"

namespace memstrata::gather {
namespace {

using Method = GpuPlan::Method;

constexpr int ring_threads = GpuPlan::ring_threads;

std::int64_t pair_bytes(const Shape& shape) { return 2 * shape.scalar_bytes(); }
std::int64_t window_bytes(const Shape& shape) { return shape.D * pair_bytes(shape); }

// Returns `wanted`, unless one team for each multiprocessor can have all `threads`. Such a case is
// fastest that way.
int team_for(std::int64_t threads, int wanted, const Machine& machine) {
  const Device& device = machine.device;
  const std::int64_t share = round_up(divide_up(threads, device.units), device.warp_width);
  return share <= machine.max_team_size ? static_cast<int>(share)
                                        : std::min(wanted, machine.max_team_size);
}

GpuPlan short_rows(const Shape& shape, int wanted_team, const Machine& machine) {
  const int team = team_for(divide_up(shape.N, 2), wanted_team, machine);
  return {Method::short_rows, team, 2 * std::int64_t{team}};
}

GpuPlan long_rows(const Shape& shape, const Machine& machine) {
  // Too few entities would leave most of the GPU idle. A lane keeps at least four indices.
  int lanes = 1;
  while (4 * shape.N * lanes < machine.threads && 8 * lanes <= shape.K &&
         lanes < machine.device.warp_width) {
    lanes *= 2;
  }
  // Neighbouring entities share most of a window, so a large team helps while L1 holds some of it.
  const bool shares =
      window_bytes(shape) > 8 * kib && window_bytes(shape) < 8 * machine.device.cache_bytes(1);
  const int team = team_for(shape.N * lanes, shares ? 1024 : 256, machine);
  return {Method::long_rows, team, team / lanes, lanes};
}

// Returns how many of a ring's teams a multiprocessor holds at once.
std::int64_t resident(const GpuPlan& plan, const Shape& shape, const Machine& machine) {
  return std::min<std::int64_t>(ring_threads / plan.team_size,
                                (large_team_scratch(machine) + reserved_scratch) /
                                    (plan.scratch_bytes(shape) + reserved_scratch));
}

// Gives the ring as many teams as run at once, so that the fewest of them read a whole window.
GpuPlan spread(GpuPlan plan, const Shape& shape, const Machine& machine) {
  const std::int64_t teams = machine.device.units * resident(plan, shape, machine);
  plan.stretch = std::max<std::int64_t>(
      round_up(divide_up(shape.N, teams), machine.device.warp_width), plan.team_size);
  return plan;
}

// Of the teams with which a multiprocessor runs the most threads, returns the smallest, whose
// warps wait least for each other.
std::optional<GpuPlan> whole_ring(const Shape& shape, int copies, const Machine& machine) {
  std::optional<GpuPlan> best;
  std::int64_t most_threads = 0;
  for (const int wanted : {128, 256, 512, 768, 1024}) {
    GpuPlan plan{.method = Method::ring,
                 .team_size = team_for(shape.N, wanted, machine),
                 .covered = shape.D,
                 .copies = copies};
    const std::int64_t threads = plan.team_size * resident(plan, shape, machine);
    if (threads <= most_threads || plan.team_size > shape.N) continue;
    most_threads = threads;
    plan.deep = shape.U == 1 && shape.F == 1 && shape.K > GpuPlan::ring_batch &&
                (shape.S < 4 || threads <= ring_threads / 2);
    best = spread(plan, shape, machine);
  }
  const bool is_one_wave = shape.N <= machine.device.units * most_threads;
  return is_one_wave || most_threads >= ring_threads / 2 ? best : std::nullopt;
}

// A ring that holds a part of the window spares L2 that share of the indices. It leaves L1 some
// room for the other loads.
std::optional<GpuPlan> partial_ring(const Shape& shape, const Machine& machine) {
  GpuPlan plan{Method::ring, team_for(shape.N, ring_threads, machine)};
  plan.covered = large_team_scratch(machine) * 6 / 7 / pair_bytes(shape) - plan.team_size;
  if (plan.covered >= shape.D || 3 * plan.covered < shape.D || plan.team_size > shape.N) return {};
  return spread(plan, shape, machine);
}

void add_rings(std::vector<GpuPlan>& plans, const Shape& shape, const Machine& machine) {
  // With a copy of the window for each lane of an access, there are no bank conflicts. Half as many
  // copies still help.
  const int lanes = lanes_per_access(shape.scalar_bytes());
  const bool repays_copies = shape.K >= lanes && shape.D > 1;
  bool fits = false;
  for (const int copies : {lanes, lanes / 2, 1}) {
    if (copies > 1 && (!repays_copies || (fits && resident(plans.back(), shape, machine) > 1)))
      continue;
    std::optional<GpuPlan> plan = whole_ring(shape, copies, machine);
    if (!plan) continue;
    fits = true;
    plans.push_back(*plan);
    // Many short stretches keep DRAM busier and end more evenly. Each must still gather much more
    // than it spends on its first window.
    const std::int64_t least_gathers = std::max(12 * shape.D, 16 * std::int64_t{plan->team_size});
    const std::int64_t stretch = round_up(divide_up(least_gathers, shape.K), plan->team_size);
    if (2 * stretch > plan->stretch) continue;
    plan->stretch = stretch;
    plans.push_back(*plan);
    // A team with a single tile waits only once, so a larger one may stream better.
    if (stretch > plan->team_size || plan->team_size > 128) continue;
    plan->stretch = plan->team_size = std::min(512, machine.max_team_size);
    if (resident(*plan, shape, machine) > 1 && plan->team_size <= shape.N) plans.push_back(*plan);
  }
  if (fits) return;
  if (const auto plan = partial_ring(shape, machine)) plans.push_back(*plan);
}

}  // namespace

std::vector<GpuPlan> plans_for_gpu(const Shape& shape, const Machine& machine, bool paired) {
  std::vector<GpuPlan> plans;
  // A ring adds two indices in 32 bits.
  if (shape.K > 1 && shape.N <= std::int64_t{1} << 31) add_rings(plans, shape, machine);
  const bool all_in_scratch = !plans.empty() && plans.back().covered == shape.D;
  if (const GpuPlan plan = long_rows(shape, machine);
      !all_in_scratch || plan.lanes > 1 || plan.stretch * machine.device.units >= shape.N) {
    plans.push_back(plan);
  }

  // While the caches hold much of the window, the neighbour of a sector is worth fetching too.
  const bool misses_cache = window_bytes(shape) >= beyond_cache * machine.device.last_cache_bytes();
  const bool has_room =
      shape.array_bytes() + shape.N * pair_bytes(shape) <= default_budget(machine.device);
  if (!paired && !all_in_scratch && !misses_cache && shape.K > 1 && has_room) {
    for (GpuPlan plan : std::vector(plans)) {
      plan.interleaves = true;
      plans.push_back(plan);
    }
  }

  if (shape.K < 8) {
    plans.push_back(short_rows(shape, 256, machine));
    const GpuPlan large = short_rows(shape, 1024, machine);
    if (large.team_size > plans.back().team_size && !misses_cache) plans.push_back(large);
  }
  for (GpuPlan& plan : plans) plan.misses_cache = misses_cache;
  return plans;
}

}  // namespace memstrata::gather
