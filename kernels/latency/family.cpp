#include "kernels/latency/family.hpp"

#include "core/base/sizes.hpp"
#include "kernels/hierarchy/levels.hpp"
#include "kernels/hierarchy/plateaus.hpp"
#include "kernels/latency/create.hpp"

namespace memstrata::latency {
namespace {

const Column nanoseconds{"latency_ns", "ns"};

std::vector<Axis> axes() {
  std::vector<Axis> axes = hierarchy::level_and_size_axes(tib, {"host"});
  axes.front().meaning += "; host is pinned memory, from a GPU";
  return axes;
}

std::vector<Point> suite(Suite suite, const Machine& machine) {
  std::vector<Point> points = hierarchy::level_suite(suite, machine.device);
  if (machine.device.is_gpu && (suite == Suite::standard || suite == Suite::full)) {
    const auto levels = static_cast<int>(hierarchy::levels_of(machine.device).size());
    points.insert(points.begin() + levels, {{"level", "host"}});
  }
  return points;
}

Problem obstacle(const Point& point, const Machine& machine) {
  const Device& device = machine.device;
  if (point.is("level", "host")) {
    if (device.is_gpu) return hierarchy::needs_l1_bypass(device);
    return "level=host is a GPU backend's way to the host's memory; on a CPU that is dram";
  }
  if (Problem problem = hierarchy::level_obstacle(point, device, 1)) return problem;
  // One thread on a ring of several times L1 misses it with any kind of load.
  const std::int64_t l1 = device.cache_bytes(1);
  const bool overflows_l1 = l1 > 0 && point.number("size") >= beyond_cache * l1;
  return point.is("level", "l2") && !overflows_l1 ? hierarchy::needs_l1_bypass(device) : Problem();
}

Footprint footprint(const Point& point) {
  if (point.is("level", "host")) return {.pinned = point.number("size")};
  return {.device = point.number("size")};
}

void resolve(Point& point, const Machine& machine) {
  if (point.is("level", "host")) point.set_default("size", 2 * mib);
  // No more than the caches need, since a larger ring adds the misses of address translation.
  if (point.is("level", "dram")) {
    point.set_default("size",
                      round_up(beyond_cache * machine.device.last_cache_bytes() + 1, 256 * mib));
  }
  hierarchy::resolve_level_and_size(point, machine.device, 1);
}

std::unique_ptr<Workload> create(const Point& point, const Machine& machine, std::uint64_t seed) {
  const std::int64_t size = point.number("size");
  const int line = machine.device.line_bytes;
  if (point.is("level", "host")) return create_workload({size, Access::host, false, seed, line});
  const Access access = point.is("level", "shared") ? Access::scratch
                        : point.is("level", "l2")   ? Access::past_l1
                                                    : Access::cached;
  return create_workload({size, access, size <= 2 * machine.device.last_cache_bytes(), seed, line});
}

}  // namespace

Family family() {
  return {.name = "Latency",
          .summary = "The time of one dependent load from each level, by a random pointer chase.",
          .axes = axes(),
          .columns = {nanoseconds, {"latency_cycles", "cycles"}},
          .figure = "latency_ns",
          .suite = suite,
          .resolve = resolve,
          .obstacle = obstacle,
          .footprint = footprint,
          .create = create,
          .remarks = [](const std::vector<Sample>& samples, const Machine& machine) {
            return hierarchy::describe_plateaus(samples, nanoseconds, machine.device, 1);
          }};
}

}  // namespace memstrata::latency
