#include "kernels/bandwidth/plan.hpp"

#include <algorithm>

#include "core/sizes.hpp"

namespace memstrata::bandwidth {
namespace {

using Access = Plan::Access;

Access gpu_access(const Point& point, Op op, const Device& device) {
  if (point.is("level", "shared")) return Access::scratch;
  if (point.is("level", "l1")) return Access::cached;
  // Well past L1 its hits no longer matter, and teams that each walk everything would feed each
  // other through L2.
  const bool near_l1 =
      device.caches.size() > 1 && point.number("size") <= 4 * device.caches[0].bytes;
  return point.is("level", "any") && op == Op::read && near_l1 ? Access::cached : Access::bypassing;
}

}  // namespace

std::int64_t Plan::issued_steps() const {
  const auto issued = [this](std::int64_t steps) {
    return steps / depth * loads + std::min<std::int64_t>(steps % depth, loads);
  };
  if (!gpu) return teams * issued(cpu_steps());
  const std::int64_t each = laps * positions / walkers();
  const std::int64_t longer = laps * positions % walkers();
  return threads() / walkers() * (longer * issued(each + 1) + (walkers() - longer) * issued(each));
}

Plan make_plan(const Point& point, const Machine& machine, std::uint64_t seed) {
  const Device& device = machine.device;
  const std::int64_t size = point.number("size");
  const bool in_memory = size >= beyond_cache * device.last_cache_bytes();
  Plan plan{.op = point.is("op", "write")  ? Op::write
                  : point.is("op", "copy") ? Op::copy
                                           : Op::read,
            .gpu = device.is_gpu,
            .zeros = point.is("data", "zeros"),
            .seed = seed};
  plan.positions = size / step_bytes(plan.gpu) / (plan.op == Op::copy ? 2 : 1);

  // A pass of about a millisecond hides its launch.
  std::int64_t steps = 0;
  if (plan.gpu) {
    plan.access = gpu_access(point, plan.op, device);
    plan.teams = 2 * device.units;
    const bool given = point.has("block") && !point.is("block", "auto");
    plan.team_size = given ? static_cast<int>(point.number("block"))
                           : std::min(machine.threads / plan.teams, machine.max_team_size);
    if (in_memory && plan.op != Op::read) {
      // Teams that stay for the whole set drift apart, and DRAM takes scattered stores slowly.
      if (!given) plan.team_size = 256;
      plan.teams = static_cast<int>(std::min(divide_up(plan.positions, plan.team_size), 16 * mib));
    }
    steps = plan.walkers() * (plan.access == Access::bypassing ? 2048 : 8192);
    if (plan.access != Access::bypassing && device.clock_hz) {
      plan.peak_bytes_per_second = device.l1_bytes_per_clock * *device.clock_hz * device.units;
    }
  } else {
    plan.access = in_memory ? Access::bypassing : Access::cached;
    plan.teams = machine.threads;
    steps = std::min<std::int64_t>(plan.teams, plan.positions) * 128 * mib / step_bytes(false);
  }
  // Over several laps threads drift apart, and one would find in the cache what another has loaded.
  plan.laps = in_memory ? 1 : divide_up(steps, plan.positions);
  return plan;
}

}  // namespace memstrata::bandwidth
