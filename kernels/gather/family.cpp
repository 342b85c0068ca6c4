#include <fmt/format.h>

#include <algorithm>

#include "core/base/errors.hpp"
#include "core/base/sizes.hpp"
#include "kernels/gather/axes.hpp"
#include "kernels/gather/variants.hpp"

namespace memstrata::gather {
namespace {

// The point's preset at full size, with double scalars.
Shape preset_of(Point point) {
  point.set_default(axis::preset["cache_gather"]);
  return presets.at(point.choice(axis::preset)).shape;
}

// `shape.N`, halved until the case fits the device. `as_matrix` is for the spmv variant.
std::int64_t fitting_entities(Shape shape, bool as_matrix, const Device& device) {
  std::int64_t budget = default_budget(device);
  // A CPU is limited by time. A and B, a fifth of global_gather, must still exceed its caches.
  if (!device.is_gpu) budget = std::min(budget, std::max(gib, 32 * device.sizing_cache_bytes()));
  while (shape.N > 1 && (as_matrix ? shape.matrix_bytes() : shape.array_bytes()) > budget) {
    shape.N /= 2;
  }
  return shape.N;
}

// `shape.R`, lowered on a CPU so that an iteration takes about a second at most.
std::int64_t fitting_passes(const Shape& shape, const Device& device) {
  constexpr std::int64_t cpu_indices_per_iteration = 200'000'000;
  if (device.is_gpu) return shape.R;
  return std::clamp(cpu_indices_per_iteration / (shape.N * shape.K), std::int64_t{1}, shape.R);
}

// Fills in the axes that are not given.
Shape resolve_window(Point& point, bool spmv, const Device& device) {
  using namespace axis;
  if (point.has(copies)) throw UsageError("copies repeats a matrix; give matrix= too");
  Shape shape = preset_of(point);
  const bool global = shape.D == shape.N;
  const auto differs = [&point](const Axis& given, std::int64_t value) {
    return point.has(given) && point.number(given) != value;
  };
  if (differs(K, shape.K) || differs(D, shape.D) || differs(U, shape.U) || differs(F, shape.F))
    point.erase(preset);
  const auto fill = [&point](const Axis& open, std::int64_t value) {
    point.set_default({open, value});
    return point.number(open);
  };
  shape.S = point.number<int>(S);
  shape.K = fill(K, shape.K);
  shape.U = static_cast<int>(fill(U, spmv ? 1 : shape.U));
  shape.F = static_cast<int>(fill(F, spmv ? 1 : shape.F));
  shape.N =
      fill(N, std::max(fitting_entities(shape, spmv, device), point.has(D) ? point.number(D) : 1));
  shape.D = fill(D, global ? shape.N : std::min(shape.D, shape.N));
  shape.R = fill(R, fitting_passes(shape, device));
  return shape;
}

Plan plan_window(Point& point, const Setup& setup) {
  const bool spmv = point.is(axis::variant["spmv"]);
  const Shape shape = resolve_window(point, spmv, setup.machine.device);
  if (shape.D > shape.N) {
    throw UsageError(fmt::format("D={} is wider than N={}; D takes 1 to N", shape.D, shape.N));
  }
  if (shape.S == 1 && shape.K > max_float_indices) {
    throw UsageError(
        fmt::format("K={} is too long a sum to check in float; with S=1, K takes 1 to {}", shape.K,
                    max_float_indices));
  }
  Plan plan{.footprint = {.device = spmv ? shape.matrix_bytes() : shape.array_bytes()}};
  if (spmv && shape.N > max_matrix_size) {
    plan.obstacle =
        "a sparse matrix has signed 32-bit columns; with variant=spmv, N takes 1 to 2147483646";
  }
  plan.create = [=] {
    if (point.is(axis::variant["plain"])) return create_plain(shape, setup.seed);
    if (point.is(axis::variant["paired"])) return create_paired(shape, setup.machine, setup.seed);
#if MEMSTRATA_HAS_KOKKOS_KERNELS
    if (spmv) return create_spmv(shape, setup.seed);
#endif
    return create_tuned(shape, setup.machine, setup.seed);
  };
  return plan;
}

Plan plan(Point& point, const Setup& setup) {
  const bool spmv = point.is(axis::variant["spmv"]);
  for (const Axis& chains : {axis::U, axis::F}) {
    if (point.has(axis::matrix)) point.set_default({chains, 1});
    if (spmv && point.has(chains) && point.number(chains) != 1) {
      throw UsageError("variant=spmv has no chains; with it, U and F take only 1");
    }
  }
  Plan plan = point.has(axis::matrix) ? plan_matrix(point, setup) : plan_window(point, setup);
  if (spmv && !setup.machine.has_kokkos_kernels) plan.obstacle = "this build has no Kokkos Kernels";
  return plan;
}

std::vector<Point> suite(Suite suite, const Machine& machine) {
  using namespace axis;
  if (suite == Suite::health) return {{preset["cache_gather"]}};
  std::vector<Point> points;
  for (const std::string_view word : variant.words) {
    const Setting kernel(variant, std::string(word));
    if (suite == Suite::standard && word != variant["tuned"].word) continue;
    if (suite == Suite::quick) {
      points.push_back({{N, 500'000}, {K, 32}, {D, 256}, {R, 1}, kernel});
      continue;
    }
    for (const Preset& row : presets) points.push_back({{preset, std::string(row.name)}, kernel});
    if (suite == Suite::standard) return points;
    const std::int64_t entities = fitting_entities(preset_of({}), true, machine.device);
    for (std::int64_t width = 4; width <= entities; width *= 8) {
      points.push_back({{N, entities}, {D, width}, {R, 1}, kernel});
    }
    for (const int indices : {1, 4, 16}) points.push_back({{N, entities}, {K, indices}, kernel});
  }
  if (suite == Suite::quick) return points;
  for (const int scalar : {1, 4}) points.push_back({preset["cache_gather"], {S, scalar}});
  return points;
}

}  // namespace

Family family() {
  using namespace axis;
  return {
      .name = "Gather",
      .summary = "Indexed loads from a window around each entity or by a matrix, with arithmetic.",
      .axes = {S, N, K, D, R, U, F, variant, preset, matrix, copies},
      .columns = {{"items_per_second", "Ggather/s", 1e-9},
                  {"row_length_mean", "mean row", 1, Column::Format::brief},
                  {"row_length_max", "longest", 1, Column::Format::integer},
                  {"index_distance_mean", "mean distance", 1, Column::Format::integer}},
      .suite = suite,
      .plan = plan};
}

}  // namespace memstrata::gather
