#include <fmt/format.h>

#include "core/base/errors.hpp"
#include "kernels/gather/axes.hpp"
#include "kernels/gather/layout/gather.hpp"
#include "kernels/gather/matrix/choice.hpp"
#include "kernels/gather/variants.hpp"

namespace memstrata::gather {
namespace {

std::unique_ptr<Workload> create_on_rows(const Point& point, const MatrixCase& one,
                                         const Setup& setup) {
  const Device& device = setup.machine.device;
  const BlockLimits limits = block_limits(*one.matrix, device);
  if (point.is(axis::variant["plain"])) return create_plain(one, setup.seed);
  if (point.is(axis::variant["paired"])) return create_paired(one, limits, device, setup.seed);
#if MEMSTRATA_HAS_KOKKOS_KERNELS
  if (point.is(axis::variant["spmv"])) return create_spmv(one, setup.seed);
#endif
  return create_tuned(one, limits, device, setup.seed);
}

Plan plan_slices(const Point& point, const MatrixChoice& choice, Layout layout,
                 const Setup& setup) {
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
  return {
      .footprint = {.device = others + (choice.copies + 1) * structure, .pageable = 2 * structure},
      .create = [=] {
        const MatrixCase ordered = choice.ordered();
        const Slices slices =
            slice(*ordered.matrix, slicing_for(layout, setup.machine, 2 * s, true));
        require_room(slices, choice.copies, others, setup.machine);
        return create_sliced(ordered, slices, choice.fields, paired, setup.seed);
      }};
}

}  // namespace

Plan plan_matrix(Point& point, const Setup& setup) {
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
  Plan plan{.footprint = {.device = device_bytes(matrix.totals, choice.copies)},
            .create = [=] { return create_on_rows(point, choice.ordered(), setup); }};
  if (layout != Layout::csr || choice.fields.components > 1) {
    plan = plan_slices(point, choice, layout, setup);
  }
  plan.obstacle = choice.obstacle();
  plan.footprint.pageable += choice.host_bytes();
  return plan;
}

}  // namespace memstrata::gather
