#include "kernels/gather/outline.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/errors.hpp"

namespace memstrata::gather {
namespace {

using indexed::MatrixChoice;
using sparse::Layout;

// In longer float sums, rounding could hide a wrong index from the check.
constexpr std::int64_t max_float_indices = 1024;

std::int64_t array_bytes(const Shape& shape) { return shape.array_bytes(); }
std::int64_t matrix_bytes(const Shape& shape) { return shape.matrix_bytes(); }

Resolved resolve_shape(Point& point, const Setup& setup) {
  const bool spmv = point.is(axis::variant["spmv"]);
  for (const Axis& other : {axis::layout, axis::components, axis::fields}) {
    if (point.has(other)) {
      throw UsageError(
          fmt::format("Gather takes {} only for a matrix; give matrix= too", other.name));
    }
  }
  const Shape shape = indexed::resolve_window(point, setup.machine.device,
                                              spmv ? matrix_bytes : array_bytes, !spmv);
  if (shape.S == 1 && shape.K > max_float_indices) {
    throw UsageError(
        fmt::format("K={} is too long a sum to check in float; with S=1, K takes 1 to {}", shape.K,
                    max_float_indices));
  }
  Plan plan{.footprint = {.device = spmv ? shape.matrix_bytes() : shape.array_bytes()}};
  if (setup.machine.device.is_gpu && point.is(axis::variant["tuned"]) &&
      std::ranges::any_of(plans_for_gpu(shape, setup.machine, false), &GpuPlan::interleaves)) {
    plan.footprint.device += shape.N * 2 * shape.scalar_bytes();
  }
  if (spmv && shape.N > sparse::max_matrix_size) {
    plan.obstacle =
        "a sparse matrix has signed 32-bit columns; with variant=spmv, N takes 1 to 2147483646";
  }
  return {.plan = plan, .shape = shape};
}

Resolved resolve_slices(const Point& point, const MatrixChoice& choice, Layout layout) {
  const Shape& shape = choice.shape;
  const bool paired = point.is(axis::variant["paired"]);
  if ((!paired && !point.is(axis::variant["tuned"])) || shape.S == 4 || shape.U * shape.F > 1) {
    throw UsageError(
        "sell, tiles and several components are for variant=tuned or paired, with S=1 or 2, and "
        "U and F of 1");
  }
  const sparse::Totals& totals = choice.original().totals;
  const std::int64_t s = shape.scalar_bytes();
  const std::int64_t structure = 4 * (totals.entries + totals.rows + 1);
  // The check takes the file's rows, and one component of the output.
  const std::int64_t others =
      structure + choice.copies * s *
                      (choice.fields.components * (2 * totals.columns + totals.rows) + totals.rows);
  return {.plan = {.footprint = {.device = others + (choice.copies + 1) * structure,
                                 .pageable = 2 * structure}},
          .sliced = layout,
          .beside_slices = others};
}

// The point's U and F must be filled in.
Resolved resolve_matrix(Point& point, const Setup& setup) {
  const auto device_bytes = [&point](const sparse::Totals& totals, std::int64_t copies) {
    return indexed::matrix_device_bytes(totals, copies, 4 * point.number(axis::S),
                                        point.is(axis::variant["spmv"]));
  };
  MatrixChoice choice(point, setup, device_bytes);
  choice.shape.U = point.number<int>(axis::U);
  choice.shape.F = point.number<int>(axis::F);
  const sparse::Matrix& matrix = choice.original();
  if (choice.shape.S == 1 && matrix.longest_row > max_float_indices) {
    throw UsageError(
        fmt::format("{} has a row of {} entries, too long a sum to check in float; "
                    "with S=1, a row has at most {}",
                    point.word(axis::matrix), matrix.longest_row, max_float_indices));
  }
  const Layout layout = point.has(axis::layout) ? point.choice<Layout>(axis::layout) : Layout::csr;
  Resolved resolved{.plan = {.footprint = {.device = device_bytes(matrix.totals, choice.copies)}}};
  if (layout != Layout::csr || choice.fields.components > 1) {
    resolved = resolve_slices(point, choice, layout);
  }
  resolved.plan.obstacle = choice.skip_reason();
  resolved.plan.footprint.pageable += choice.host_bytes();
  resolved.shape = choice.shape;
  resolved.matrix = choice;
  return resolved;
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
    for (const indexed::Preset& row : indexed::presets)
      points.push_back({{preset, std::string(row.name)}, kernel});
    if (suite == Suite::standard) return points;
    Point usual = {{S, 2}};
    const std::int64_t entities =
        indexed::resolve_window(usual, machine.device, matrix_bytes, false).N;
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

sparse::HostSlicedEll Resolved::slices(const Machine& machine) const {
  sparse::HostSlicedEll result =
      slice(*matrix.value().ordered().matrix,
            slicing_for(sliced.value(), machine, 2 * shape.scalar_bytes(), true));
  indexed::require_room(result, matrix.value().copies, beside_slices, machine);
  return result;
}

Resolved resolve(Point& point, const Setup& setup) {
  const bool spmv = point.is(axis::variant["spmv"]);
  for (const Axis& chains : {axis::U, axis::F}) {
    if (point.has(axis::matrix)) point.set_default({chains, 1});
    if (spmv && point.has(chains) && point.number(chains) != 1) {
      throw UsageError("variant=spmv has no chains; with it, U and F take only 1");
    }
  }
  Resolved resolved =
      point.has(axis::matrix) ? resolve_matrix(point, setup) : resolve_shape(point, setup);
  resolved.variant = point.choice<Variant>(axis::variant);
  resolved.plan.free_axes =
      indexed::free_axes_of(point, 2 * resolved.shape.scalar_bytes(), setup.machine.device);
  if (spmv && !setup.machine.has_kokkos_kernels)
    resolved.plan.obstacle = "this build has no Kokkos Kernels";
  return resolved;
}

Family outline() {
  using namespace axis;
  return {
      .name = "Gather",
      .summary = "Indexed loads from a window around each entity or by a matrix, with arithmetic.",
      .axes = {S, N, K, D, R, U, F, variant, preset, matrix, copies, order, coords, layout,
               components, fields, unknowns, numbering},
      .columns = {{"items_per_second", "Ggather/s", 1e-9},
                  {"row_length_mean", "mean row", 1, Column::Format::brief},
                  {"row_length_max", "longest", 1, Column::Format::integer},
                  {"index_distance_mean", "mean distance", 1, Column::Format::integer},
                  {"order_seconds", "ordering", 1, Column::Format::seconds},
                  {"prepare_seconds", "preparing", 1, Column::Format::seconds}},
      .suite = suite,
      .plan = [](Point& point, const Setup& setup) { return resolve(point, setup).plan; }};
}

}  // namespace memstrata::gather
