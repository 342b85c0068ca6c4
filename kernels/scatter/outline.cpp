#include "kernels/scatter/outline.hpp"

#include <fmt/format.h>

#include "core/base/errors.hpp"
#include "core/base/sizes.hpp"

namespace memstrata::scatter {
namespace {

namespace shared = indexed::axis;

// Memory holds the window's rows, their transpose, and two sets of slices while `tuned` compares
// them.
std::int64_t window_bytes(const indexed::Shape& shape) {
  return shape.N * (16 * shape.K + 4 * shape.scalar_bytes() + 32);
}

AxisWord window_layout(const Point& point, const indexed::Shape& shape, const Device& device) {
  const bool is_tuned = point.is(axis::variant["tuned"]);
  // A core mispredicts the end of each short row, unless slices sort the rows by length.
  if (is_tuned && !device.is_gpu) return axis::layout["sell"];
  // A GPU's slices would be mostly padding.
  if (shape.K < sparse::gpu_slice_depth) return axis::layout["csr"];
  const bool fits =
      (shape.D + 2 * std::int64_t{sparse::tile_rows}) * shape.scalar_bytes() <= sparse::tile_bytes;
  if (!is_tuned) return axis::layout["sell"];
  if (fits) return axis::layout["tiles"];
  // The kernel for CSR keeps a wide window in L1 or in scratch, but it takes only one component.
  const bool is_single = !point.has(shared::components) || point.number(shared::components) == 1;
  return is_single ? axis::layout["csr"] : axis::layout["sell"];
}

std::vector<Method> methods_of(const Point& point, const Device& device) {
  const bool tiled = point.is(axis::layout["tiles"]);
  if (point.is(axis::variant["tuned"])) {
    if (tiled || device.is_gpu) return {Method::atomic, Method::transposed};
    return {Method::atomic, Method::transposed, Method::coloured};
  }
  const auto method = point.choice<Method>(axis::variant);
  if (tiled && (method == Method::scatter_view || method == Method::coloured)) {
    throw UsageError(fmt::format("variant={} takes layout=csr or sell", point.word(axis::variant)));
  }
  return {method};
}

Resolved resolve_assembly(const Point& point, Assembly assembly, const Machine& machine) {
  assembly.layout = point.choice<Layout>(axis::layout);
  const std::vector<Method> methods = methods_of(point, machine.device);
  const std::int64_t structure =
      4 * (assembly.totals.entries + 2 * assembly.totals.rows + 2 * assembly.totals.columns);
  const std::int64_t each =
      (assembly.copies + 1) * structure + assembly.field_bytes(methods[0], machine);
  return {.plan = {.footprint = {.device = methods.size() > 1 ? 2 * each - structure : each,
                                 .pageable = (assembly.matrix != nullptr ? 2 : 3) * structure}},
          .in_file_order = assembly,
          .methods = methods};
}

Resolved on_window(Point& point, const Setup& setup) {
  const indexed::Shape shape =
      indexed::resolve_window(point, setup.machine.device, window_bytes, false);
  point.erase(shared::U);
  point.erase(shared::F);
  point.set_default(window_layout(point, shape, setup.machine.device));
  const Assembly assembly{.shape = shape,
                          .totals = window_totals(shape),
                          .fields = indexed::resolve_fields(point),
                          .seed = setup.seed,
                          .l2_bytes = setup.machine.threads * setup.machine.device.cache_bytes(2)};
  Resolved resolved = resolve_assembly(point, assembly, setup.machine);
  if (shape.N * std::max<std::int64_t>(shape.K, assembly.fields.components) >
      sparse::max_matrix_size) {
    resolved.plan.obstacle =
        fmt::format("N times K, and N times components, take 1 to {}", sparse::max_matrix_size);
  }
  return resolved;
}

Resolved on_matrix(Point& point, const Setup& setup) {
  const indexed::MatrixChoice choice(point, setup, [&](const auto& totals, std::int64_t copies) {
    return indexed::matrix_device_bytes(totals, copies, 4 * point.number(axis::S), false);
  });
  point.set_default(axis::layout["csr"]);
  const Assembly assembly{.matrix = &choice.original(),
                          .shape = choice.shape,
                          .totals = choice.original().totals,
                          .copies = choice.copies,
                          .fields = choice.fields,
                          .seed = setup.seed};
  Resolved resolved = resolve_assembly(point, assembly, setup.machine);
  resolved.plan.obstacle = choice.skip_reason();
  resolved.plan.footprint.pageable += choice.host_bytes();
  resolved.matrix = choice;
  return resolved;
}

std::vector<Point> suite(Suite suite, const Machine& /*machine*/) {
  std::vector<Point> points;
  if (suite != Suite::full) return points;
  for (const std::string_view word : axis::variant.words) {
    points.push_back({{axis::K, 16}, {axis::variant, std::string(word)}});
  }
  return points;
}

}  // namespace

Resolved resolve(Point& point, const Setup& setup) {
  const bool has_matrix = point.has(shared::matrix);
  const bool device_chooses_layout =
      !has_matrix && !point.has(axis::layout) && point.is(axis::variant["tuned"]);
  Resolved resolved = has_matrix ? on_matrix(point, setup) : on_window(point, setup);
  resolved.plan.free_axes = indexed::free_axes_of(
      point, resolved.in_file_order.shape.scalar_bytes(), setup.machine.device);
  if (device_chooses_layout) resolved.plan.free_axes[axis::layout.name] = Freedom::choice;
  return resolved;
}

Family outline() {
  using namespace shared;
  return {.name = "Scatter",
          .summary = "Indexed additions, as in assembly, over Gather's windows and matrices.",
          .axes = {axis::S, N, axis::K, D, R, axis::variant, axis::preset, matrix, copies, order,
                   coords, axis::layout, components, fields, unknowns, numbering},
          .figure = {"items_per_second", "Gadd/s", 1e-9},
          .columns = {{"colours", "colours", 1, Column::Format::integer},
                      {"order_seconds", "ordering", 1, Column::Format::seconds},
                      {"prepare_seconds", "preparing", 1, Column::Format::seconds}},
          .suite = suite,
          .plan = [](Point& point, const Setup& setup) { return resolve(point, setup).plan; }};
}

}  // namespace memstrata::scatter
