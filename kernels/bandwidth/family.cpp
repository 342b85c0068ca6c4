#include <fmt/format.h>

#include "core/base/units.hpp"
#include "kernels/common/level_walk/plan.hpp"
#include "kernels/common/place.hpp"
#include "kernels/common/place_tables.hpp"
#include "kernels/common/plateaus.hpp"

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

memstrata::Plan plan(Point& point, const Setup& setup) {
  const node::Place place = node::locate(point, setup.machine);
  const Machine& machine = place.machine;
  hierarchy::resolve_level_and_size(point, machine.device, machine.threads);
  memstrata::Plan whole{.obstacle = obstacle(point, machine),
                        .footprint = {.device = point.number(axis::size)},
                        .create = [point, place, seed = setup.seed] {
                          const Plan walk = make_plan(point, place.machine, seed);
                          return std::move(create_workloads(walk, {depth}, place.placement)[0]);
                        }};
  hierarchy::describe_level(whole, point, Freedom::streamed_amount);
  return place.complete(whole);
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
      .summary = "Bandwidth of each level of the memory hierarchy.",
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
          }};
}

}  // namespace memstrata::bandwidth
