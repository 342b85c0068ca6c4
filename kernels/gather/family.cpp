#include "kernels/gather/family.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/errors.hpp"
#include "kernels/gather/create.hpp"
#include "kernels/gather/matrix/cases.hpp"
#include "kernels/gather/presets.hpp"

namespace memstrata::gather {
namespace {

const std::vector<std::string> variants = {"plain", "tuned", "paired", "spmv"};

std::vector<Axis> axes() {
  const std::string from_preset = "the preset's";
  const std::string shrinking = "the preset's, less on a small device";
  std::vector<Axis> all = {
      {.name = "S",
       .meaning = "scalar type: 1 float, 2 double, 4 complex double",
       .only = {1, 2, 4},
       .defaults = {2}},
      {.name = "N", .meaning = "entities", .max = max_entities, .default_rule = shrinking},
      {.name = "K",
       .meaning = "indices per entity; at most 1024 with S=1",
       .max = max_indices,
       .default_rule = from_preset},
      {.name = "D",
       .meaning = "width of the window around an entity that its indices come from; at most N",
       .max = max_entities,
       .default_rule = from_preset},
      {.name = "R", .meaning = "passes per iteration", .max = 1'000'000, .default_rule = shrinking},
      {.name = "U",
       .meaning = "independent chains per index",
       .max = max_chains,
       .default_rule = from_preset},
      {.name = "F", .meaning = "steps per chain", .max = 4096, .default_rule = from_preset},
      {.name = "variant",
       .meaning = "the kernel",
       .kind = Axis::Kind::word,
       .words = variants,
       .defaults = {"tuned"}},
      {.name = "preset",
       .meaning = "gives N, K, D, R, U and F, and labels the case",
       .kind = Axis::Kind::label,
       .words = preset_names(),
       .default_rule = "the values of cache_gather"},
  };
  for (const Axis& axis : matrix::axes()) all.push_back(axis);
  return all;
}

Shape shape_of(const Point& point) {
  const auto small = [&point](const char* axis) { return static_cast<int>(point.number(axis)); };
  return {small("S"),        point.number("N"), point.number("K"), point.number("D"),
          point.number("R"), small("U"),        small("F")};
}

std::vector<Point> suite(Suite suite, const Machine& machine) {
  std::vector<Point> points;
  switch (suite) {
    case Suite::quick:
      for (const auto& variant : variants) {
        points.push_back({{"N", 500'000}, {"K", 32}, {"D", 256}, {"R", 1}, {"variant", variant}});
      }
      break;
    case Suite::health:
      points.push_back({{"preset", "cache_gather"}});
      break;
    case Suite::standard:
      for (const auto& name : preset_names()) points.push_back({{"preset", name}});
      break;
    case Suite::full:
      for (const auto& variant : variants) {
        for (const auto& name : preset_names()) {
          points.push_back({{"preset", name}, {"variant", variant}});
        }
        const std::int64_t entities =
            fitting_entities(preset("cache_gather"), true, machine.device);
        for (std::int64_t D = 4; D <= entities; D *= 8) {
          points.push_back({{"N", entities}, {"D", D}, {"R", 1}, {"variant", variant}});
        }
        for (std::int64_t K = 1; K < 64; K *= 4) {
          points.push_back({{"N", entities}, {"K", K}, {"variant", variant}});
        }
      }
      for (const std::int64_t S : {1, 4}) points.push_back({{"preset", "cache_gather"}, {"S", S}});
      break;
  }
  return points;
}

void resolve_window(Point& point, const Machine& machine) {
  if (point.has("copies")) throw UsageError("copies repeats a matrix; give matrix= too");
  const bool spmv = point.is("variant", "spmv");
  Shape shape = preset(point.has("preset") ? point.word("preset") : "cache_gather");
  const bool global = shape.D == shape.N;
  const auto differs = [&point](const char* axis, std::int64_t value) {
    return point.has(axis) && point.number(axis) != value;
  };
  if (differs("K", shape.K) || differs("D", shape.D) || differs("U", shape.U) ||
      differs("F", shape.F)) {
    point.erase("preset");
  }
  point.set_default("K", shape.K);
  point.set_default("U", spmv ? 1 : shape.U);
  point.set_default("F", spmv ? 1 : shape.F);
  shape.S = static_cast<int>(point.number("S"));
  shape.K = point.number("K");
  point.set_default("N", std::max(fitting_entities(shape, spmv, machine.device),
                                  point.has("D") ? point.number("D") : 1));
  shape.N = point.number("N");
  point.set_default("D", global ? shape.N : std::min(shape.D, shape.N));
  point.set_default("R", fitting_passes(shape, machine.device));

  shape = shape_of(point);
  if (shape.D > shape.N) {
    throw UsageError(fmt::format("D={} is wider than N={}; D takes 1 to N", shape.D, shape.N));
  }
  if (shape.S == 1 && shape.K > max_float_indices) {
    throw UsageError(
        fmt::format("K={} is too long a sum to check in float; with S=1, K takes 1 to {}", shape.K,
                    max_float_indices));
  }
}

void resolve(Point& point, const Machine& machine) {
  for (const char* axis : {"U", "F"}) {
    if (point.has("matrix")) point.set_default(axis, 1);
    if (point.is("variant", "spmv") && point.has(axis) && point.number(axis) != 1) {
      throw UsageError("variant=spmv has no chains; with it, U and F take only 1");
    }
  }
  (point.has("matrix") ? matrix::resolve : resolve_window)(point, machine);
}

Problem obstacle(const Point& point, const Machine& machine) {
  if (!point.is("variant", "spmv")) return {};
  if (!machine.has_kokkos_kernels) return "this build has no Kokkos Kernels";
  if (point.has("N") && point.number("N") >= std::numeric_limits<std::int32_t>::max()) {
    return "a sparse matrix has signed 32-bit columns; with variant=spmv, N takes 1 to 2147483646";
  }
  return {};
}

Footprint footprint(const Point& point) {
  if (point.has("matrix")) return matrix::footprint(point);
  const Shape shape = shape_of(point);
  return {.device = point.is("variant", "spmv") ? shape.matrix_bytes() : shape.array_bytes()};
}

std::unique_ptr<Workload> create(const Point& point, const Machine& machine, std::uint64_t seed) {
  if (point.has("matrix")) return matrix::create(point, machine, seed);
  const Shape shape = shape_of(point);
  if (point.is("variant", "plain")) return create_plain(shape, seed);
  if (point.is("variant", "paired")) return create_paired(shape, machine, seed);
#if MEMSTRATA_HAS_KOKKOS_KERNELS
  if (point.is("variant", "spmv")) return create_spmv(shape, seed);
#endif
  return create_tuned(shape, machine, seed);
}

}  // namespace

Family family() {
  std::vector<Column> columns = matrix::columns();
  columns.insert(columns.begin(), {"items_per_second", "Ggather/s", 1e-9});
  return {
      .name = "Gather",
      .summary = "Indexed loads from a window around each entity or by a matrix, with arithmetic.",
      .axes = axes(),
      .columns = columns,
      .suite = suite,
      .resolve = resolve,
      .obstacle = obstacle,
      .footprint = footprint,
      .create = create};
}

}  // namespace memstrata::gather
