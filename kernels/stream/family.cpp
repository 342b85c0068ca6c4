#include "kernels/stream/family.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/errors.hpp"
#include "core/base/sizes.hpp"
#include "kernels/stream/create.hpp"

namespace memstrata::stream {
namespace {

const std::vector<std::string> variants = {"plain", "tuned", "kokkos_kernels"};

std::vector<Axis> axes() {
  Axis op{.name = "op", .meaning = "the operation", .kind = Axis::Kind::word};
  for (const Operation& operation : operations) {
    op.words.emplace_back(operation.name);
    op.defaults.emplace_back(operation.name);
  }
  return {
      op,
      {.name = "size",
       .meaning = "of each array; a share of memory is for all arrays together",
       .kind = Axis::Kind::bytes,
       .min = 4,
       .max = 64 * tib,
       .default_rule = "at least four times the last cache; 2 GiB on a GPU"},
      {.name = "S", .meaning = "scalar type: 1 float, 2 double", .only = {1, 2}, .defaults = {2}},
      {.name = "variant",
       .meaning = "the kernel",
       .kind = Axis::Kind::word,
       .words = variants,
       .defaults = {"tuned"}},
  };
}

const Operation& operation_of(const Point& point) {
  return *std::find_if(operations.begin(), operations.end(),
                       [&point](const Operation& row) { return point.is("op", row.name); });
}

std::vector<Point> suite(Suite suite, const Machine& machine) {
  std::vector<Point> points;
  switch (suite) {
    case Suite::quick:
      return {{{"size", 256 * mib}}};
    case Suite::health:
      return {{{"op", "triad"}}, {{"op", "read"}}};
    case Suite::standard:
      return {{{"S", 2}}, {{"S", 1}}};
    case Suite::full:
      for (const auto& variant : variants) {
        for (const std::int64_t S : {2, 1}) points.push_back({{"S", S}, {"variant", variant}});
      }
      for (auto size = 64 * kib; size < streaming_array_bytes(machine.device, 3); size *= 4) {
        points.push_back({{"op", "triad"}, {"size", size}});
      }
      break;
  }
  return points;
}

void resolve(Point& point, const Machine& machine) {
  point.set_default("size", streaming_array_bytes(machine.device, 3));
  const std::int64_t scalar_bytes = 4 * point.number("S");
  if (point.number("size") % scalar_bytes != 0) {
    throw UsageError(
        fmt::format("size={} is no whole number of elements; with S={}, size takes "
                    "multiples of {}",
                    point.number("size"), point.number("S"), scalar_bytes));
  }
}

Problem obstacle(const Point& point, const Machine& machine) {
  if (point.is("variant", "kokkos_kernels") && !machine.has_kokkos_kernels) {
    return "this build has no Kokkos Kernels";
  }
  return {};
}

Footprint footprint(const Point& point) {
  return {.device = saturating_product({point.number("size"), operation_of(point).arrays()})};
}

std::unique_ptr<Workload> create(const Point& point, const Machine& machine, std::uint64_t seed) {
  const Case stream{operation_of(point), static_cast<int>(point.number("S")),
                    point.number("size") / (4 * point.number("S")), seed};
  if (point.is("variant", "plain")) return create_plain(stream);
#if MEMSTRATA_HAS_KOKKOS_KERNELS
  if (point.is("variant", "kokkos_kernels")) return create_kokkos_kernels(stream);
#endif
  return create_tuned(stream, machine);
}

}  // namespace

Family family() {
  return {.name = "Stream",
          .summary = "Bandwidth of kernels that walk whole arrays in order.",
          .axes = axes(),
          .suite = suite,
          .resolve = resolve,
          .obstacle = obstacle,
          .footprint = footprint,
          .create = create};
}

}  // namespace memstrata::stream
