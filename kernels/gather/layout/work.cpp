#include "core/base/errors.hpp"
#include "core/base/sizes.hpp"
#include "core/family/footprint.hpp"
#include "kernels/gather/layout/gather.hpp"

namespace memstrata::gather {

Work row_sum_work(const Slices& one, std::int64_t copies, int components, std::int64_t scalar_bytes,
                  double touched_columns) {
  const auto all = [copies](std::int64_t each) { return static_cast<double>(copies * each); };
  const std::int64_t item = one.slicing.item_bytes;
  const bool tiled = one.slicing.layout == Layout::tiles;
  const std::int64_t field_bytes =
      (one.entries + std::ssize(one.staged)) * item + one.rows * scalar_bytes;
  return {.bytes = all(components * field_bytes + (tiled ? components : 1) * one.index_bytes()),
          .dram_bytes = all(one.bytes() + components * one.rows * scalar_bytes) +
                        all(components * item) * touched_columns};
}

Work sliced_work(const MatrixCase& one, const Slices& slices, int components) {
  Work work = row_sum_work(slices, one.copies, components, one.shape.scalar_bytes(),
                           one.matrix->totals.touched_columns);
  work.flops = work.items = 2.0 * components * static_cast<double>(one.totals().entries);
  work.passes = one.shape.R;
  return work;
}

void require_room(const Slices& one, std::int64_t copies, std::int64_t other_bytes,
                  const Machine& machine) {
  const std::int64_t partial_sums = std::int64_t{8} * max_components * one.pieces;
  const Footprint footprint{
      .device = saturating_sum(
          {saturating_product({copies + 1, one.bytes() + partial_sums}), other_bytes})};
  if (const Problem shortage = memory_shortage(footprint, machine)) {
    throw Unavailable("with its padding it " + *shortage);
  }
}

}  // namespace memstrata::gather
