#include <fmt/format.h>

#include "core/base/units.hpp"
#include "kernels/bandwidth/plan.hpp"
#include "kernels/hierarchy/plateaus.hpp"
#include "kernels/node/checks.hpp"
#include "kernels/node/tables.hpp"

namespace memstrata::bandwidth {
namespace {

Problem obstacle(const Point& point, const Machine& machine) {
  if (auto problem = level_obstacle(point, machine)) return problem;
  if (auto problem = shape_obstacle(point, machine)) return problem;
  const bool stores = !point.is(axis::op["read"]);
  if (machine.device.is_gpu) {
    if (point.is(axis::op["triad"])) return "op=triad is for CPUs; on a GPU, use Stream";
    if (stores && point.is(axis::level["l1"]))
      return "a GPU's L1 passes every store on to L2; op takes only read";
    return {};
  }
  const std::int64_t least =
      machine.threads * hierarchy::granule * (point.is(axis::op["triad"]) ? 2 : 1);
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

std::vector<Rate> rates(const Machine& machine) {
  std::vector<Rate> cases = hierarchy::level_rates(machine);
  for (Rate write : hierarchy::level_rates(machine)) {
    write.point.set(axis::op["write"]);
    if (!write.point.is(axis::level["l1"]) || !machine.device.is_gpu) cases.push_back(write);
  }
  return cases;
}

std::vector<Check> checks(const Machine& machine) {
  node::Checks checks(machine);
  const Point read{axis::level["dram"]};
  checks.of_gpu_memory({axis::level["l2"]}, "L2 read");
  checks.of_gpu_memory(read, "DRAM read");
  checks.of_cores({axis::level["l1"]}, "L1 read");
  checks.of_cores({axis::level["l2"]}, "L2 read");
  checks.for_each_count_of_threads(read);
  checks.of_memory(read, "DRAM read", node::Checks::channel_tolerance);
  checks.of_memory({axis::level["dram"], axis::op["write"]}, "DRAM write",
                   node::Checks::channel_tolerance);
  checks.of_paths(read, "DRAM read");
  return checks.take();
}

memstrata::Plan plan(Point& point, const Setup& setup) {
  const node::Place place = node::locate(point, setup.machine);
  const Machine& machine = place.machine;
  hierarchy::resolve_level_and_size(point, machine.device, machine.threads);
  return place.complete({.obstacle = obstacle(point, machine),
                         .footprint = {.device = point.number(axis::size)},
                         .create = [point, place, seed = setup.seed] {
                           const Plan walk = make_plan(point, place.machine, seed);
                           return std::move(create_workloads(walk, {depth}, place.placement)[0]);
                         }});
}

}  // namespace

Family family() {
  const std::vector<Axis> axes = {axis::level.swept_by(hierarchy::levels_unless_sized<axis::level>),
                                  axis::size,
                                  axis::op,
                                  axis::block,
                                  node::axis::space,
                                  node::axis::threads,
                                  node::axis::cpu_node,
                                  node::axis::memory_node};
  const std::vector<Axis> beside_level(axes.begin() + 2, axes.end());
  return {
      .name = "Bandwidth",
      .summary = "Bytes a second from each level of the memory hierarchy.",
      .axes = axes,
      .suite = suite,
      .plan = plan,
      .flag =
          [=](std::vector<Sample>& samples) {
            hierarchy::flag_alike_levels(samples, beside_level, bandwidth_figure);
          },
      .remarks =
          [=](const std::vector<Sample>& samples, const Machine& machine) {
            const auto seen_by = [&](Point point) { return node::locate(point, machine).machine; };
            return hierarchy::describe_plateaus(samples, beside_level, bandwidth_figure, seen_by) +
                   node::describe_places(samples, axes, bandwidth_figure);
          },
      .checks = checks,
      .rates = rates};
}

}  // namespace memstrata::bandwidth
