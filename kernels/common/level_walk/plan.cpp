#include "kernels/common/level_walk/plan.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace memstrata::bandwidth {
namespace {

using Access = Plan::Access;

// With this many steps for each GPU thread, a pass lasts about a millisecond, which hides its
// launch.
constexpr std::int64_t steps_within_l1 = 8192;
constexpr std::int64_t steps_past_l1 = 2048;

// Multiprocessors differ in their share of L2's rate. Waves of small teams keep all of them busy.
constexpr int passing_team = 256;
constexpr std::int64_t waves = 16;

bool is_given(const Axis& of, const Point& point) {
  return point.has(of) && std::holds_alternative<std::int64_t>(point.at(of));
}

Access gpu_access(const Plan& plan, const Point& point, const Machine& machine) {
  const Device& device = machine.device;
  if (point.is(axis::level["shared"])) return Access::scratch;
  if (point.is(axis::level["l1"])) return Access::cached;
  if (plan.in_memory || plan.op != Op::read) return Access::bypassing;
  const bool fits_l1 = point.number(axis::size) <= device.cache_bytes(1);
  if (point.is(axis::level["any"]) && fits_l1) return Access::cached;
  // If loads cannot bypass L1, slices are of no use, since L1 would hold a team's slice.
  return device.bypasses_l1 ? Access::sliced : Access::bypassing;
}

// Two effects would make a working set look smaller than it is. First, a GPU merges the loads that
// multiprocessors make from one line at one time, so teams that run together get slices of their
// own. Second, teams that lap a set too large for L2 drift apart, until the leaders' part of it
// stays cached. So on such a set a team exits after one lap, and the order of launch keeps the
// others in step.
void plan_slices(Plan& plan, const Machine& machine, bool block_given, bool overflows_l2) {
  const std::int64_t steps = plan.threads() * steps_past_l1;
  const bool stays = block_given && !overflows_l2;
  if (!block_given) plan.team_size = passing_team;
  const std::int64_t resident = stays ? plan.teams : machine.threads / plan.team_size;
  // Loads of one team that are in flight together must not hit the same line either, so a slice
  // lasts at least a turn, even if teams then have to share it.
  const std::int64_t turns = plan.positions / depth / plan.team_size;
  const std::int64_t least = overflows_l2 ? 1 : divide_up(resident, 2);
  plan.slices = static_cast<int>(
      std::min(std::clamp(turns, least, resident), plan.positions / plan.row_positions));
  while (stays && resident % plan.slices != 0) --plan.slices;
  if (overflows_l2) {
    // These teams take half the steps, since every thread stores a sum.
    plan.teams = static_cast<int>(plan.slices * divide_up(steps / 2, plan.positions));
    return;
  }
  plan.teams = static_cast<int>(round_up(stays ? resident : waves * resident, plan.slices));
  const int laps_of_whole_turns = depth * passing_team / plan.row_positions;
  plan.laps =
      round_up(divide_up(steps, plan.teams / plan.slices * plan.positions), laps_of_whole_turns);
}

void plan_gpu(Plan& plan, const Point& point, const Machine& machine) {
  const Device& device = machine.device;
  const bool given = is_given(axis::block, point);
  const auto l2 = hierarchy::extent_of("l2", device, machine.threads);
  const bool overflows_l2 = !l2 || point.number(axis::size) > l2->most;
  plan.access = gpu_access(plan, point, machine);
  plan.row_positions = device.warp_width;
  plan.teams = 2 * device.units;
  plan.team_size = given ? static_cast<int>(point.number(axis::block))
                         : std::min(machine.threads / plan.teams, machine.max_team_size);
  const bool counted = is_given(axis::blocks, point);
  if (counted) plan.teams = point.number<int>(axis::blocks);
  if (plan.access == Access::sliced) {
    plan_slices(plan, machine, given || counted, overflows_l2);
  } else if (plan.access == Access::bypassing) {
    plan.laps = plan.in_memory ? 1 : divide_up(plan.threads() * steps_past_l1, plan.positions);
    if (overflows_l2 && plan.op != Op::read) {
      // Each thread takes one step, since DRAM is slow with scattered stores.
      if (!given) plan.team_size = passing_team;
      plan.teams = static_cast<int>(
          std::min(divide_up(plan.laps * plan.positions, plan.team_size), 16 * mib));
    }
  } else {
    plan.laps = divide_up(plan.team_size * steps_within_l1, plan.positions);
    plan.peak_bytes_per_clock = static_cast<double>(device.l1_bytes_per_clock) * device.units;
  }
}

void plan_cpu(Plan& plan, const Point& point, const Machine& machine) {
  plan.access = plan.in_memory ? Access::bypassing : Access::cached;
  plan.teams = machine.threads;
  const std::int64_t busy = std::min<std::int64_t>(plan.teams, plan.positions);
  const bool is_own = point.is(axis::level["l1"]) || point.is(axis::level["l2"]);
  // Threads run ahead only in their own caches and in DRAM. In a shared cache, those that end early
  // would leave its room to the others.
  plan.runs_ahead = is_own || plan.in_memory;
  // A launch lasts as long as its slowest thread, so it must outlast a core's brief disturbances.
  const std::int64_t each = is_own ? gib / arrays_of(plan.op) : 128 * mib;
  plan.laps = plan.in_memory ? 1 : divide_up(busy * each / step_bytes(false), plan.positions);
  if (point.is(axis::level["l1"]) && plan.op == Op::read) {
    const int cores = std::min(machine.device.units, machine.threads);
    plan.peak_bytes_per_clock = static_cast<double>(machine.device.l1_bytes_per_clock) * cores;
  }
}

}  // namespace

std::int64_t Plan::issued_steps() const {
  const auto issued = [this](std::int64_t steps) {
    return steps / depth * loads + std::min<std::int64_t>(steps % depth, loads);
  };
  if (!gpu) return teams * issued(cpu_steps());
  const auto walking = [&](std::int64_t length) {
    const std::int64_t each = laps * length / walkers();
    const std::int64_t longer = laps * length % walkers();
    return longer * issued(each + 1) + (walkers() - longer) * issued(each);
  };
  if (access != Access::sliced) return threads() / walkers() * walking(positions);
  const std::int64_t rows = positions / row_positions;
  const std::int64_t length = rows / slices * row_positions;
  const std::int64_t larger = rows % slices;
  return teams / slices *
         (larger * walking(length + row_positions) + (slices - larger) * walking(length));
}

Problem level_obstacle(const Point& point, const Machine& machine) {
  const Device& device = machine.device;
  if (Problem problem = hierarchy::level_obstacle(point, device, machine.threads)) return problem;
  // L2 serves a part of a set that exceeds its capacity, so its whole size counts here.
  const std::int64_t size = point.number(axis::size);
  const bool from_l2 = point.is(axis::level["l2"]) ||
                       (point.is(axis::level["any"]) && size > device.cache_bytes(1) &&
                        size <= device.cache_bytes(2));
  return from_l2 && !point.is(axis::op["write"]) ? hierarchy::needs_l1_bypass(device) : Problem();
}

Problem shape_obstacle(const Point& point, const Machine& machine) {
  for (const Axis& of : {axis::block, axis::blocks}) {
    if (is_given(of, point) && !machine.device.is_gpu) {
      return fmt::format("on a CPU, {} takes only auto", of.name);
    }
  }
  if (is_given(axis::block, point) && point.number(axis::block) > machine.max_team_size) {
    return fmt::format("here, block takes 1 to {} or auto", machine.max_team_size);
  }
  if (is_given(axis::blocks, point) && point.is(axis::level["l3"])) {
    return "only waves of teams keep a set out of L2, so for l3 blocks takes only auto";
  }
  return {};
}

Plan make_plan(const Point& point, const Machine& machine, std::uint64_t seed) {
  const Device& device = machine.device;
  const std::int64_t size = point.number(axis::size);
  Plan plan{.op = point.has(axis::op) ? point.choice<Op>(axis::op) : Op::read,
            .gpu = device.is_gpu,
            .in_memory = size >= beyond_cache * device.last_cache_bytes(),
            .seed = seed};
  plan.positions = size / step_bytes(plan.gpu) / arrays_of(plan.op);
  plan.gpu ? plan_gpu(plan, point, machine) : plan_cpu(plan, point, machine);
  return plan;
}

}  // namespace memstrata::bandwidth
