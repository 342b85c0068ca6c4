#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/base/errors.hpp"
#include "core/family/files.hpp"
#include "kernels/gather/axes.hpp"
#include "kernels/gather/matrix/market.hpp"
#include "kernels/gather/variants.hpp"

namespace memstrata::gather {
namespace {

// The copies, and the one that the check reads.
std::int64_t device_bytes(const Totals& one, std::int64_t copies, std::int64_t s, bool spmv) {
  const std::int64_t structure = 4 * (one.entries + one.rows + 1);
  const std::int64_t rest = spmv ? s * (one.entries + one.columns + one.rows)
                                 : s * (2 * one.columns + one.rows) + partition_bytes(one);
  return saturating_sum({saturating_product({copies, structure + rest}), structure});
}

std::int64_t most_copies(const Totals& one) {
  return max_matrix_size / std::max({one.rows, one.columns, one.entries});
}

// The same for every variant. Twice the usual margin, since spmv may touch half as much.
std::int64_t default_copies(const Totals& one, const Shape& shape, const Device& device) {
  const std::int64_t cache = device.knows_caches() ? device.sizing_cache_bytes() : 32 * mib;
  const double wanted = std::ceil(static_cast<double>(2 * beyond_cache * cache) /
                                  gather_work(one, shape, 4).dram_bytes);
  const std::int64_t each = std::max(device_bytes(one, 1, shape.scalar_bytes(), true),
                                     device_bytes(one, 1, shape.scalar_bytes(), false));
  return std::clamp<std::int64_t>(
      std::min<std::int64_t>(std::llround(wanted), default_budget(device) / each), 1,
      most_copies(one));
}

}  // namespace

Plan plan_matrix(Point& point, const Setup& setup) {
  for (const Axis& other : {axis::N, axis::K, axis::D, axis::preset}) {
    if (!point.has(other)) continue;
    throw UsageError(
        fmt::format("a matrix gives the entities and their indices; leave out {}", other.name));
  }
  const Device& device = setup.machine.device;
  point.set_default({axis::R, device.is_gpu ? 10 : 1});
  const Shape shape{.S = point.number<int>(axis::S),
                    .R = point.number(axis::R),
                    .U = point.number<int>(axis::U),
                    .F = point.number<int>(axis::F)};
  const bool spmv = point.is(axis::variant["spmv"]);
  const auto shortage = [&](const MarketHeader& header) {
    const Totals least{header.rows, header.columns, header.stored};
    const std::int64_t arrays = device_bytes(least, 1, shape.scalar_bytes(), spmv);
    return memory_shortage({.device = arrays, .pageable = header.reading_bytes()}, setup.machine);
  };
  const std::string path = point.word(axis::matrix);
  const auto& [matrix, name] = setup.files.load<Matrix>(
      path, ".mtx", [&](input::File& file) { return read_matrix_market(file, shortage); });
  point.show_as(axis::matrix, name);
  point.set_default({axis::copies, default_copies(matrix.totals, shape, device)});

  const MatrixCase one{&matrix, point.number(axis::copies), shape};
  if (one.copies > most_copies(matrix.totals)) {
    throw UsageError(fmt::format(
        "copies={} makes more than {} rows, columns or entries; with {}, copies takes 1 to {}",
        one.copies, max_matrix_size, path, most_copies(matrix.totals)));
  }
  if (shape.S == 1 && matrix.longest_row > max_float_indices) {
    throw UsageError(
        fmt::format("{} has a row of {} entries, too long a sum to check in float; "
                    "with S=1, a row has at most {}",
                    path, matrix.longest_row, max_float_indices));
  }
  return {
      .footprint = {.device = device_bytes(matrix.totals, one.copies, shape.scalar_bytes(), spmv)},
      .create = [=, &device] {
        const BlockLimits limits = block_limits(*one.matrix, device);
        if (point.is(axis::variant["plain"])) return create_plain(one, setup.seed);
        if (point.is(axis::variant["paired"]))
          return create_paired(one, limits, device, setup.seed);
#if MEMSTRATA_HAS_KOKKOS_KERNELS
        if (spmv) return create_spmv(one, setup.seed);
#endif
        return create_tuned(one, limits, device, setup.seed);
      }};
}

}  // namespace memstrata::gather
