#include <fmt/format.h>

#include "core/base/errors.hpp"
#include "core/family/family.hpp"
#include "core/kokkos/backend.hpp"
#include "kernels/node/checks.hpp"
#include "kernels/node/tables.hpp"
#include "kernels/stream/plan.hpp"

namespace memstrata::stream {
namespace {

namespace axis {
constexpr Axis op{.name = "op", .meaning = "the operation", .words = names_of(operations)};
constexpr Axis size{.name = "size",
                    .meaning = "of each array; a share of memory is for all arrays together",
                    .kind = Axis::Kind::bytes,
                    .min = 4,
                    .max = 64 * tib,
                    .default_rule = "at least four times the last cache; 2 GiB on a GPU"};
constexpr Axis S{
    .name = "S", .meaning = "scalar type: 1 float, 2 double", .only = {1, 2}, .defaults = "2"};
constexpr Axis variant{.name = "variant",
                       .meaning = "the kernel",
                       .words = {"plain", "tuned", "kokkos_kernels"},
                       .defaults = "tuned"};
}  // namespace axis

std::vector<Point> suite(Suite suite, const Machine& machine) {
  using namespace axis;
  if (suite == Suite::quick) return {{{size, 256 * mib}}};
  if (suite == Suite::health) return {{op["triad"]}, {op["read"]}};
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

std::vector<Check> checks(const Machine& machine) {
  node::Checks checks(machine);
  checks.of_gpu_memory({axis::op["triad"]}, "triad");
  checks.of_memory({axis::op["triad"]}, "triad", node::Checks::channel_tolerance);
  return checks.take();
}

Problem obstacle(const Point& point, const node::Place& place) {
  if (point.is(axis::variant["tuned"])) return {};
  if (place.placement.workers > 0) return "only variant=tuned can be placed on threads and nodes";
  if (point.is(axis::variant["plain"])) return {};
  if (!place.is_own) return "Kokkos Kernels is used on the backend's own device only";
  return place.machine.has_kokkos_kernels ? Problem() : "this build has no Kokkos Kernels";
}

std::unique_ptr<Workload> create(const Point& point, const Case& stream, const Machine& machine) {
#if MEMSTRATA_HAS_KOKKOS_KERNELS
  if (point.is(axis::variant["kokkos_kernels"])) return create_kokkos_kernels(stream);
#endif
  const bool plain = point.is(axis::variant["plain"]);
  if constexpr (has_gpu_backend) {
    if (machine.device.is_gpu) {
      return (plain ? for_gpu::create_plain : for_gpu::create_tuned)(stream, machine);
    }
  }
  return (plain ? for_cpu::create_plain : for_cpu::create_tuned)(stream, machine);
}

memstrata::Plan plan(Point& point, const Setup& setup) {
  const node::Place place = node::locate(point, setup.machine);
  point.set_default({axis::size, streaming_array_bytes(place.machine.device, 3)});
  const std::int64_t size = point.number(axis::size);
  const int S = point.number<int>(axis::S);
  if (size % (4 * S) != 0) {
    throw UsageError(
        fmt::format("size={} is no whole number of elements; with S={}, size takes multiples of {}",
                    size, S, 4 * S));
  }
  const Case stream{operations.at(point.choice(axis::op)), S, size / (4 * S), setup.seed,
                    place.placement};
  return place.complete(
      {.obstacle = obstacle(point, place),
       .footprint = {.device = saturating_product({size, stream.operation.arrays()})},
       .create = [point, stream, machine = place.machine] {
         return create(point, stream, machine);
       }});
}

}  // namespace

Family family() {
  const std::vector<Axis> axes = {axis::op,
                                  axis::size,
                                  axis::S,
                                  axis::variant,
                                  node::axis::space,
                                  node::axis::threads,
                                  node::axis::cpu_node,
                                  node::axis::memory_node};
  return {.name = "Stream",
          .summary = "Bandwidth of kernels that walk whole arrays in order.",
          .axes = axes,
          .suite = suite,
          .plan = plan,
          .remarks =
              [axes](const std::vector<Sample>& samples, const Machine&) {
                return node::describe_places(samples, axes, bandwidth_figure);
              },
          .checks = checks};
}

}  // namespace memstrata::stream
