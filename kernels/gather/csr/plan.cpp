#include "kernels/gather/csr/plan.hpp"

#include "core/base/sizes.hpp"

namespace memstrata::gather {
namespace {

// Returns the size of A and B in a window whose indices lie as far from the diagonal as the
// matrix's do. A window of D has a mean distance of D / 4.
double equal_window_bytes(const RepeatedMatrix& repeated) {
  return 4 * repeated.matrix->mean_distance * 2 *
         static_cast<double>(repeated.shape.scalar_bytes());
}

}  // namespace

BlockLimits block_limits(const sparse::Matrix& matrix, const Device& device) {
  return indexed::block_limits(matrix.median_row, device);
}

std::vector<RowPlan> row_plans(const RepeatedMatrix& repeated, const Machine& machine) {
  const sparse::Matrix& matrix = *repeated.matrix;
  const indexed::Shape& shape = repeated.shape;
  indexed::RowProfile profile =
      indexed::profile_of(matrix.row_offsets, matrix.column_indices, matrix.columns,
                          repeated.copies, 2 * shape.scalar_bytes());
  profile.is_lean = is_lean(shape.S == 4, shape.U == 1 && shape.F == 1);
  return indexed::row_plans(profile, machine);
}

bool prefetches(const RepeatedMatrix& repeated, const Device& device) {
  // L2 is the largest cache that is a core's own.
  const std::int64_t l2 = device.cache_bytes(2) > 0 ? device.cache_bytes(2) : mib;
  return equal_window_bytes(repeated) > static_cast<double>(l2);
}

bool fetches_single_sectors(const RepeatedMatrix& repeated, const Device& device) {
  return equal_window_bytes(repeated) >=
         static_cast<double>(beyond_cache * device.last_cache_bytes());
}

}  // namespace memstrata::gather
