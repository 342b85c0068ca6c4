#include "kernels/bandwidth/family.hpp"

#include <fmt/format.h>

#include "core/base/sizes.hpp"
#include "core/base/units.hpp"
#include "kernels/bandwidth/plan.hpp"
#include "kernels/hierarchy/levels.hpp"
#include "kernels/hierarchy/plateaus.hpp"

namespace memstrata::bandwidth {
namespace {

std::vector<Axis> axes() {
  // A GPU thread counts positions in 31 bits.
  std::vector<Axis> axes = hierarchy::level_and_size_axes(32 * gib);
  axes.push_back({.name = "op",
                  .meaning = "the operation; copy reads one half of the set and writes the other",
                  .kind = Axis::Kind::word,
                  .words = {"read", "write", "copy"},
                  .defaults = {"read"}});
  axes.push_back(
      {.name = "block",
       .meaning =
           "threads in a GPU's team; within a cache, a multiprocessor gets two of a given size",
       .max = 1024,
       .words = {"auto"},
       .defaults = {"auto"}});
  return axes;
}

Problem obstacle(const Point& point, const Machine& machine) {
  if (auto problem = level_obstacle(point, machine)) return problem;
  const bool stores = !point.is("op", "read");
  if (machine.device.is_gpu) {
    if (stores && point.is("level", "l1"))
      return "a GPU's L1 passes every store on to L2; op takes only read";
    if (!point.is("block", "auto") && point.number("block") > machine.max_team_size) {
      return fmt::format("here, block takes 1 to {} or auto", machine.max_team_size);
    }
    return {};
  }
  if (!point.is("block", "auto")) return "on a CPU, block takes only auto";
  const std::int64_t least = machine.threads * hierarchy::granule;
  if (stores && point.number("size") < least) {
    return fmt::format("{} threads need {} to store to lines of their own", machine.threads,
                       format_bytes(least));
  }
  return {};
}

std::vector<Point> suite(Suite suite, const Machine& machine) {
  std::vector<Point> points = hierarchy::level_suite(suite, machine.device);
  if (suite != Suite::full) return points;
  for (const char* op : {"write", "copy"}) {
    for (const std::string& level : hierarchy::levels_of(machine.device)) {
      if (level != "l1" || !machine.device.is_gpu) points.push_back({{"level", level}, {"op", op}});
    }
  }
  return points;
}

}  // namespace

Family family() {
  return {.name = "Bandwidth",
          .summary = "Bytes a second from each level of the memory hierarchy.",
          .axes = axes(),
          .suite = suite,
          .resolve =
              [](Point& point, const Machine& machine) {
                hierarchy::resolve_level_and_size(point, machine.device, machine.threads);
              },
          .obstacle = obstacle,
          .footprint = [](const Point& point) { return Footprint{.device = point.number("size")}; },
          .create =
              [](const Point& point, const Machine& machine, std::uint64_t seed) {
                return create_workload(make_plan(point, machine, seed), false);
              },
          .remarks =
              [](const std::vector<Sample>& samples, const Machine& machine) {
                return hierarchy::describe_plateaus(samples, {"bytes_per_second", "GB/s", 1e-9},
                                                    machine.device, machine.threads);
              }};
}

}  // namespace memstrata::bandwidth
