#include "kernels/common/levels.hpp"
#include "kernels/common/place.hpp"
#include "kernels/latency/config.hpp"

// Two pointer chases whose latency jumps when their stride reaches a cache's line or fetch size.
//
// With probe=line, one word in every `stride` bytes is a node. If the working set is up to twice as
// large as a cache, the nodes fit that cache only once they leave out whole lines.
// With probe=fetch, every second load lies `stride` bytes from the one before, and hits if the miss
// before it has fetched that far.
namespace memstrata::latency {
namespace {

using hierarchy::axis::probe;
using hierarchy::axis::stride;

constexpr Axis probed_size{.name = "size",
                           .meaning = "the size of the working set, rounded down to whole KiB",
                           .kind = Axis::Kind::bytes,
                           .min = hierarchy::granule,
                           .max = tib,
                           .default_rule = "1.5 times L1 for line, and 8 times for fetch"};

Plan plan_cache_line(Point& point, const Setup& setup) {
  const node::Place place = node::locate(point, setup.machine, node::Threads::one);
  const Device& device = place.machine.device;
  const bool is_paired = point.is(probe["fetch"]);
  const std::int64_t l1 = device.cache_bytes(1);
  const bool lacks_size = l1 == 0 && !point.has(probed_size);
  point.set_default({probed_size, std::max(hierarchy::granule, is_paired ? 8 * l1 : l1 * 3 / 2)});
  const std::int64_t size = point.number(probed_size) / hierarchy::granule * hierarchy::granule;
  point.set({probed_size, size});
  Plan plan = plan_chase({.size = size,
                          .fits_cache = size <= 2 * device.last_cache_bytes(),
                          .seed = setup.seed,
                          .line_bytes = device.line_bytes,
                          .shape = is_paired ? Shape::paired : Shape::strided,
                          .stride = point.number(stride),
                          .fits_l1 = false},
                         device);
  if (lacks_size) plan.obstacle = "the size of this device's L1 is unknown; give size";
  return place.complete(plan);
}

}  // namespace

Family cache_line_family() {
  return {.name = "CacheLine",
          .summary = "Chases whose latency jumps where the stride reaches a line or a fetch.",
          .axes = {node::axis::space, probe, probed_size, stride},
          .figure = latency_figure,
          .columns = {Column::of(latency_figure), cycles_column},
          .suite = [](Suite suite,
                      const Machine&) { return std::vector<Point>(suite == Suite::full ? 1 : 0); },
          .plan = plan_cache_line};
}

}  // namespace memstrata::latency
