#include <fmt/format.h>

#include "core/base/errors.hpp"
#include "kernels/gather/axes.hpp"
#include "kernels/gather/layout/gather.hpp"
#include "kernels/gather/outline.hpp"

namespace memstrata::gather {
namespace {

Resolved resolve_slices(const Point& point, const MatrixChoice& choice, Layout layout) {
  const Shape& shape = choice.shape;
  const bool paired = point.is(axis::variant["paired"]);
  if ((!paired && !point.is(axis::variant["tuned"])) || shape.S == 4 || shape.U * shape.F > 1) {
    throw UsageError(
        "sell, tiles and several components are for variant=tuned or paired, with S=1 or 2, and "
        "U and F of 1");
  }
  const Totals& one = choice.original().totals;
  const std::int64_t s = shape.scalar_bytes();
  const std::int64_t structure = 4 * (one.entries + one.rows + 1);
  // The check takes the file's rows, and one component of the output.
  const std::int64_t others =
      structure +
      choice.copies * s * (choice.fields.components * (2 * one.columns + one.rows) + one.rows);
  return {.plan = {.footprint = {.device = others + (choice.copies + 1) * structure,
                                 .pageable = 2 * structure}},
          .sliced = layout,
          .beside_slices = others};
}

}  // namespace

Slices Resolved::slices(const Machine& machine) const {
  Slices result = slice(*matrix.value().ordered().matrix,
                        slicing_for(sliced.value(), machine, 2 * shape.scalar_bytes(), true));
  require_room(result, matrix.value().copies, beside_slices, machine);
  return result;
}

Resolved resolve_matrix(Point& point, const Setup& setup) {
  const auto device_bytes = [&point](const Totals& one, std::int64_t copies) {
    return matrix_device_bytes(one, copies, 4 * point.number(axis::S),
                               point.is(axis::variant["spmv"]));
  };
  MatrixChoice choice(point, setup, device_bytes);
  choice.shape.U = point.number<int>(axis::U);
  choice.shape.F = point.number<int>(axis::F);
  const Matrix& matrix = choice.original();
  if (choice.shape.S == 1 && matrix.longest_row > max_float_indices) {
    throw UsageError(
        fmt::format("{} has a row of {} entries, too long a sum to check in float; "
                    "with S=1, a row has at most {}",
                    point.word(axis::matrix), matrix.longest_row, max_float_indices));
  }
  const Layout layout = point.has(axis::layout) ? point.choice<Layout>(axis::layout) : Layout::csr;
  Resolved one{.plan = {.footprint = {.device = device_bytes(matrix.totals, choice.copies)}}};
  if (layout != Layout::csr || choice.fields.components > 1) {
    one = resolve_slices(point, choice, layout);
  }
  one.plan.obstacle = choice.obstacle();
  one.plan.footprint.pageable += choice.host_bytes();
  one.shape = choice.shape;
  one.matrix = choice;
  return one;
}

}  // namespace memstrata::gather
