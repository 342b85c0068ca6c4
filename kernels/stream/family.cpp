#include <fmt/format.h>

#include "core/base/errors.hpp"
#include "core/family/family.hpp"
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

memstrata::Plan plan(Point& point, const Setup& setup) {
  point.set_default({axis::size, streaming_array_bytes(setup.machine.device, 3)});
  const std::int64_t size = point.number(axis::size);
  const int S = point.number<int>(axis::S);
  if (size % (4 * S) != 0) {
    throw UsageError(
        fmt::format("size={} is no whole number of elements; with S={}, size takes multiples of {}",
                    size, S, 4 * S));
  }
  const Case stream{operations.at(point.choice(axis::op)), S, size / (4 * S), setup.seed};
  const bool by_library = point.is(axis::variant["kokkos_kernels"]);
  return {.obstacle = by_library && !setup.machine.has_kokkos_kernels
                          ? Problem("this build has no Kokkos Kernels")
                          : Problem(),
          .footprint = {.device = saturating_product({size, stream.operation.arrays()})},
          .create = [=] {
#if MEMSTRATA_HAS_KOKKOS_KERNELS
            if (by_library) return create_kokkos_kernels(stream);
#endif
            return point.is(axis::variant["plain"]) ? create_plain(stream)
                                                    : create_tuned(stream, setup.machine);
          }};
}

}  // namespace

Family family() {
  return {.name = "Stream",
          .summary = "Bandwidth of kernels that walk whole arrays in order.",
          .axes = {axis::op, axis::size, axis::S, axis::variant},
          .suite = suite,
          .plan = plan};
}

}  // namespace memstrata::stream
