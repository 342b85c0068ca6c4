#include "kernels/latency/family.hpp"

#include "core/sizes.hpp"
#include "kernels/hierarchy/levels.hpp"
#include "kernels/hierarchy/plateaus.hpp"
#include "kernels/latency/create.hpp"

namespace memstrata::latency {
namespace {

const Column nanoseconds{"latency_ns", "ns"};

void resolve(Point& point, const Machine& machine) {
  // No more than the caches need, since a larger ring adds the misses of address translation.
  if (point.is("level", "dram")) {
    point.set_default("size",
                      round_up(beyond_cache * machine.device.last_cache_bytes() + 1, 256 * mib));
  }
  hierarchy::resolve_level_and_size(point, machine.device, 1);
}

std::unique_ptr<Workload> create(const Point& point, const Machine& machine, std::uint64_t seed) {
  const std::int64_t size = point.number("size");
  const Access access = point.is("level", "shared") ? Access::scratch
                        : point.is("level", "l2")   ? Access::past_l1
                                                    : Access::cached;
  return create_workload({size, access, size <= 2 * machine.device.last_cache_bytes(), seed});
}

}  // namespace

Family family() {
  return {
      .name = "Latency",
      .summary = "The time of one dependent load from each level, by a random pointer chase.",
      .axes = hierarchy::level_and_size_axes(tib),
      .columns = {nanoseconds, {"latency_cycles", "cycles"}},
      .suite = [](Suite suite,
                  const Machine& machine) { return hierarchy::level_suite(suite, machine.device); },
      .resolve = resolve,
      .obstacle =
          [](const Point& point, const Machine& machine) {
            return hierarchy::level_obstacle(point, machine.device, 1);
          },
      .footprint = [](const Point& point) { return Footprint{.device = point.number("size")}; },
      .create = create,
      .remarks =
          [](const std::vector<Sample>& samples, const Machine& machine) {
            return hierarchy::describe_plateaus(samples, nanoseconds, machine.device, 1);
          }};
}

}  // namespace memstrata::latency
