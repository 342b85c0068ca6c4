#include "kernels/stream/outline.hpp"

#include <fmt/format.h>

#include "core/base/errors.hpp"
#include "kernels/common/place_tables.hpp"

namespace memstrata::stream {
namespace {

std::vector<Point> suite(Suite suite, const Machine& machine) {
  using namespace axis;
  if (suite == Suite::quick) return {{{size, 256 * mib}}};
  if (suite == Suite::health) {
    std::vector<Point> points = {{op["triad"]}, {op["read"]}};
    if (machine.device.is_gpu)
      points.insert(points.end(), {{op["triad"], node::axis::space["host"]},
                                   {op["read"], node::axis::space["host"]}});
    return points;
  }
  if (suite == Suite::standard) return {{{S, 2}}, {{S, 1}}};
  std::vector<Point> points;
  for (const std::string_view kernel : variant.words) {
    for (const int scalar : {2, 1}) points.push_back({{S, scalar}, {variant, std::string(kernel)}});
  }
  for (auto bytes = 64 * kib; bytes < streaming_array_bytes(machine.device, 3); bytes *= 4) {
    points.push_back({op["triad"], {size, bytes}});
  }
  return points;
}

Problem obstacle(const Point& point, const node::Place& place) {
  if (point.is(axis::variant["tuned"])) return {};
  if (place.placement.workers > 0) return "only variant=tuned can be placed on threads and nodes";
  if (point.is(axis::variant["plain"])) return {};
  if (!place.is_own) return "Kokkos Kernels is used on the backend's own device only";
  return place.machine.has_kokkos_kernels ? Problem() : "this build has no Kokkos Kernels";
}

}  // namespace

Resolved resolve(Point& point, const Setup& setup) {
  const node::Place place = node::locate(point, setup.machine);
  point.set_default({axis::size, streaming_array_bytes(place.machine.device, 3)});
  const std::int64_t size = point.number(axis::size);
  const int S = point.number<int>(axis::S);
  if (size % (4 * S) != 0) {
    throw UsageError(
        fmt::format("size={} is no whole number of elements; with S={}, size takes multiples of {}",
                    size, S, 4 * S));
  }
  const Parameters stream{operations.at(point.choice(axis::op)), S, size / (4 * S), setup.seed,
                          place.placement};
  // On a CPU, a sound part's share of the peak depends on its threads and on its design.
  const bool saturates =
      place.machine.device.is_gpu && point.is(axis::variant["tuned"]) && size >= gib;
  return {place.complete(
              {.obstacle = obstacle(point, place),
               .footprint = {.device = saturating_product({size, stream.operation.arrays()})},
               .part = Part::memory,
               .saturates = saturates,
               .free_axes = {{axis::size.name, Freedom::streamed_amount}}}),
          stream, place.machine};
}

Family outline() {
  const std::vector<Axis> axes = {axis::op,
                                  axis::size,
                                  axis::S,
                                  axis::variant,
                                  node::axis::space,
                                  node::axis::threads,
                                  node::axis::cpu_node,
                                  node::axis::memory_node};
  return {.name = "Stream",
          .summary = "STREAM: the bandwidth of copy, triad and other sweeps over whole arrays.",
          .axes = axes,
          .suite = suite,
          .plan = [](Point& point, const Setup& setup) { return resolve(point, setup).plan; },
          .remarks =
              [axes](const std::vector<Sample>& samples, const Machine&) {
                return node::describe_places(samples, axes, bandwidth_figure);
              }};
}

}  // namespace memstrata::stream
