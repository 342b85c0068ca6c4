#include <fmt/format.h>

#include "core/base/units.hpp"
#include "kernels/bandwidth/plan.hpp"
#include "kernels/hierarchy/plateaus.hpp"

namespace memstrata::bandwidth {
namespace {

Problem obstacle(const Point& point, const Machine& machine) {
  if (auto problem = level_obstacle(point, machine)) return problem;
  const bool stores = !point.is(axis::op["read"]);
  if (machine.device.is_gpu) {
    if (stores && point.is(axis::level["l1"]))
      return "a GPU's L1 passes every store on to L2; op takes only read";
    if (!point.is(axis::block["auto"]) && point.number(axis::block) > machine.max_team_size) {
      return fmt::format("here, block takes 1 to {} or auto", machine.max_team_size);
    }
    return {};
  }
  if (!point.is(axis::block["auto"])) return "on a CPU, block takes only auto";
  const std::int64_t least = machine.threads * hierarchy::granule;
  if (stores && point.number(axis::size) < least) {
    return fmt::format("{} threads need {} to store to lines of their own", machine.threads,
                       format_bytes(least));
  }
  return {};
}

std::vector<Point> suite(Suite suite, const Machine& machine) {
  std::vector<Point> points = hierarchy::level_suite(suite, machine.device);
  if (suite != Suite::full) return points;
  for (const AxisWord op : {axis::op["write"], axis::op["copy"]}) {
    for (const std::string& level : hierarchy::levels_of(machine.device)) {
      const Point point{{axis::level, level}, op};
      if (!point.is(axis::level["l1"]) || !machine.device.is_gpu) points.push_back(point);
    }
  }
  return points;
}

memstrata::Plan plan(Point& point, const Setup& setup) {
  const Machine& machine = setup.machine;
  hierarchy::resolve_level_and_size(point, machine.device, machine.threads);
  return {.obstacle = obstacle(point, machine),
          .footprint = {.device = point.number(axis::size)},
          .create = [=] {
            return std::move(create_workloads(make_plan(point, setup.machine, setup.seed))[0]);
          }};
}

}  // namespace

Family family() {
  return {.name = "Bandwidth",
          .summary = "Bytes a second from each level of the memory hierarchy.",
          .axes = {axis::level.swept_by(hierarchy::levels_unless_sized<axis::level>), axis::size,
                   axis::op, axis::block},
          .suite = suite,
          .plan = plan,
          .flag =
              [](std::vector<Sample>& samples) {
                hierarchy::flag_alike_levels(samples, {axis::op, axis::block}, bandwidth_figure);
              },
          .remarks =
              [](const std::vector<Sample>& samples, const Machine& machine) {
                return hierarchy::describe_plateaus(samples, {axis::op, axis::block},
                                                    bandwidth_figure, machine.device,
                                                    machine.threads);
              }};
}

}  // namespace memstrata::bandwidth
