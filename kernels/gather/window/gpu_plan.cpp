#include "kernels/gather/window/gpu_plan.hpp"

#include <algorithm>
#include <optional>

#include "core/base/sizes.hpp"

namespace memstrata::gather {
namespace {

using Method = GpuPlan::Method;

std::int64_t window_bytes(const Shape& shape) { return shape.D * 2 * shape.scalar_bytes(); }

// Neighbouring entities share most of a window, so a wide window wants a large team.
int team_for(const Shape& shape, const Machine& machine) {
  const std::int64_t bytes = window_bytes(shape);
  return std::min(bytes <= 8 * kib    ? small_team
                  : bytes <= 32 * kib ? 512
                                      : 1024,
                  machine.max_team_size);
}

GpuPlan direct(Method method, const Shape& shape, const Machine& machine) {
  const Device& device = machine.device;
  GpuPlan plan{method, team_for(shape, machine)};
  // Where L1 holds one window but not two, one team a multiprocessor slides it along.
  const std::int64_t l1 = device.cache_bytes(1);
  if (window_bytes(shape) > l1 / 3 && window_bytes(shape) < 3 * l1) {
    plan.tiles_per_team = divide_up(divide_up(shape.N, plan.tile()), device.units);
  }
  return plan;
}

std::optional<GpuPlan> staged(const Shape& shape, const Machine& machine, std::int64_t most_slots) {
  if (small_team + shape.D > most_slots) return {};
  const int warp = machine.device.warp_width;
  GpuPlan plan{Method::staged, team_for(shape, machine)};
  // A case that is a single wave is fastest as one team per multiprocessor.
  const std::int64_t share = round_up(divide_up(shape.N, machine.device.units), warp);
  if (share <= machine.max_team_size) plan.team_size = static_cast<int>(share);
  while (plan.slots(shape.D) > most_slots) plan.team_size -= warp;
  return plan;
}

// With a copy of the window for each lane of an access, there are no bank conflicts. Half as many
// copies still help.
std::optional<GpuPlan> banked(const Shape& shape, int team, std::int64_t most_slots) {
  constexpr int least_part = 64;  // A smaller part would spend its time on copying.
  const int lanes = lanes_per_access(shape.scalar_bytes());
  // The tile and its window must be no longer than the arrays.
  if (shape.D == 1 || shape.N < team + shape.D) return {};
  for (const int copies : {lanes, lanes / 2}) {
    for (int parts = 1; parts <= std::min(copies, team / least_part); parts *= 2) {
      const GpuPlan plan{
          .method = Method::banked, .team_size = team, .copies = copies, .parts = parts};
      if (plan.slots(shape.D) <= most_slots) return plan;
    }
  }
  return {};
}

}  // namespace

std::vector<GpuPlan> plans_for_gpu(const Shape& shape, const Machine& machine) {
  const std::int64_t most_slots = machine.team_scratch_bytes / (2 * shape.scalar_bytes());
  std::vector<GpuPlan> plans;
  if (shape.K < GpuPlan::batch(Method::long_rows, shape.scalar_bytes(), false)) {
    plans.push_back(direct(Method::short_rows, shape, machine));
  }
  if (shape.K >= 4) {
    for (const auto& plan :
         {staged(shape, machine, most_slots), banked(shape, small_team, most_slots),
          banked(shape, 2 * small_team, most_slots)}) {
      if (plan && plan->team_size <= machine.max_team_size) plans.push_back(*plan);
    }
  }
  plans.push_back(direct(Method::long_rows, shape, machine));
  for (GpuPlan& plan : plans) {
    // While the caches hold much of the window, the neighbour of a sector is worth fetching too.
    plan.misses_cache = window_bytes(shape) >= beyond_cache * machine.device.last_cache_bytes();
  }
  return plans;
}

}  // namespace memstrata::gather
