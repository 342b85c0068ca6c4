#include "core/base/sizes.hpp"
#include "core/kokkos/backend.hpp"
#include "kernels/common/levels.hpp"
#include "kernels/common/place.hpp"
#include "kernels/common/place_tables.hpp"
#include "kernels/common/plateaus.hpp"
#include "kernels/latency/config.hpp"

namespace memstrata::latency {
namespace {

constexpr Axis level{
    .name = "level",
    .meaning =
        "the level that holds the data; shared is a GPU's shared memory; with a size alone "
        "it is any; host is pinned memory, from a GPU",
    .words = {"shared", "l1", "l2", "l3", "dram", "host", "any"},
    .defaults = "shared,l1,l2,l3,dram,host"};
constexpr Axis working_set = hierarchy::size_up_to(tib);
constexpr Axis load{
    .name = "load",
    .meaning =
        "the device's other threads read DRAM meanwhile, at this percentage of their full rate",
    .min = 0,
    .max = 100,
    .default_rule = "none"};

std::vector<Value> default_levels(const Point& point, const Setup& setup) {
  if (point.has(load) && !point.has(working_set)) return {std::string(level["dram"].word)};
  return hierarchy::levels_unless_sized<level>(point, setup);
}

node::Place locate(Point& point, const Machine& machine) {
  const bool loads_host = point.has(load) && node::is_on_host(point, machine);
  return node::locate(point, machine, loads_host ? node::Threads::one_a_core : node::Threads::one);
}

Problem obstacle(const Point& point, const Machine& machine) {
  const Device& device = machine.device;
  if (point.has(load) && device.is_gpu) {
    if (!device.bypasses_l1) return "a GPU's load is paced by CUDA's clock; give space=host";
    if (!point.is(level["dram"]) && !point.is(level["any"])) {
      return "on a GPU, load goes with level=dram or a size";
    }
  }
  if (point.has(load) && (device.is_gpu ? device.units : machine.threads) < 2) {
    return "load takes two threads or more, since one chases the pointers";
  }
  if (!point.has(load) && point.has(node::axis::threads) && point.number(node::axis::threads) > 1) {
    return "one thread chases the pointers; more go with load";
  }
  if (point.is(level["host"])) {
    if (device.is_gpu) return hierarchy::needs_l1_bypass(device);
    return "level=host is a GPU backend's way to the host's memory; on a CPU that is dram";
  }
  if (Problem problem = hierarchy::level_obstacle(point, device, 1)) return problem;
  // A pointer chase over several times the size of L1 misses L1 with any kind of load.
  const std::int64_t l1 = device.cache_bytes(1);
  const bool overflows_l1 = l1 > 0 && point.number(working_set) >= beyond_cache * l1;
  return point.is(level["l2"]) && !overflows_l1 ? hierarchy::needs_l1_bypass(device) : Problem();
}

Plan plan(Point& point, const Setup& setup) {
  const node::Place place = locate(point, setup.machine);
  const Device& device = place.machine.device;
  const bool on_host = point.is(level["host"]);
  if (on_host) point.set_default({working_set, 2 * mib});
  // The size is only as large as is needed to miss the caches, since a larger one adds TLB misses.
  if (point.is(level["dram"])) {
    point.set_default(
        {working_set, round_up(beyond_cache * device.sizing_cache_bytes() + 1, 256 * mib)});
  }
  hierarchy::resolve_level_and_size(point, device, 1);
  const std::int64_t size = point.number(working_set);
  const Access access = on_host                     ? Access::host
                        : point.is(level["shared"]) ? Access::scratch
                        : point.is(level["l2"])     ? Access::past_l1
                                                    : Access::cached;
  const bool fits_cache = !on_host && size <= 2 * device.last_cache_bytes();
  ChaseConfig chase{size, access, fits_cache, setup.seed, device.line_bytes, place.placement};
  // A CUDA device records its shared memory as L1, which is up to a third smaller.
  const std::int64_t l1 = device.is_gpu ? device.cache_bytes(1) / 3 * 4 : 0;
  chase.fits_l1 = size <= (l1 > 0 ? l1 : mib);
  Plan plan = plan_chase(chase, device);
  plan.obstacle = obstacle(point, place.machine);
  if (point.has(load)) {
    const Load reads{streaming_array_bytes(device, 2), point.number<double>(load) / 100};
    plan.footprint.device += reads.bytes;
    plan.create = [chase, reads] { return create_loaded(chase, reads); };
    if (device.is_gpu) {
      plan.create = [chase, reads, units = device.units, team = place.machine.max_team_size] {
        return create_loaded_gpu(chase, reads, units, team);
      };
    }
  }
  hierarchy::describe_level(plan, point);
  if (on_host) plan.part = Part::link;
  return place.complete(plan);
}

std::vector<Point> suite(Suite suite, const Machine& machine) {
  std::vector<Point> points = hierarchy::level_suite(suite, machine.device);
  if (machine.device.is_gpu && (suite == Suite::standard || suite == Suite::full)) {
    const auto levels = std::ssize(hierarchy::levels_of(machine.device));
    points.insert(points.begin() + levels, Point{level["host"]});
  }
  return points;
}

}  // namespace

Plan plan_chase(const ChaseConfig& chase, const Device& device) {
  Plan plan{.footprint = chase.access == Access::host ? Footprint{.pinned = chase.size}
                                                      : Footprint{.device = chase.size},
            .create = [chase] { return for_cpu::create_workload(chase); }};
  if constexpr (has_gpu_backend) {
    if (device.is_gpu) plan.create = [chase] { return for_gpu::create_workload(chase); };
  }
  return plan;
}

Family family() {
  const Figure latency = latency_figure;
  const std::vector<Axis> axes = {level.swept_by(default_levels),
                                  working_set,
                                  load,
                                  node::axis::space,
                                  node::axis::threads,
                                  node::axis::cpu_node,
                                  node::axis::memory_node};
  const std::vector<Axis> beside_level(axes.begin() + 2, axes.end());
  return {
      .name = "Latency",
      .summary = "Load latency of each level, measured by a random pointer chase.",
      .axes = axes,
      .figure = latency,
      .columns = {Column::of(latency), cycles_column, {"load_bytes_per_second", "load GB/s", 1e-9}},
      .suite = suite,
      .plan = plan,
      .flag =
          [=](std::vector<Sample>& samples) {
            hierarchy::flag_alike_levels(samples, beside_level, latency);
          },
      .remarks =
          [=](const std::vector<Sample>& samples, const Machine& machine) {
            const auto seen_by = [&machine](Point point) {
              Machine seen = locate(point, machine).machine;
              seen.threads = 1;
              return seen;
            };
            return hierarchy::describe_plateaus(samples, beside_level, latency, seen_by) +
                   node::describe_places(samples, axes, latency);
          }};
}

}  // namespace memstrata::latency
