#include "kernels/gather/matrix/cases.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/base/errors.hpp"
#include "core/family/library.hpp"
#include "kernels/gather/matrix/create.hpp"
#include "kernels/gather/matrix/market.hpp"

namespace memstrata::gather::matrix {
namespace {

input::Library<Matrix> matrices;

// The copies, and the one that the check reads.
std::int64_t device_bytes(const Totals& one, std::int64_t copies, std::int64_t s, bool spmv) {
  const std::int64_t structure = 4 * (one.entries + one.rows + 1);
  const std::int64_t rest = spmv ? s * (one.entries + one.columns + one.rows)
                                 : s * (2 * one.columns + one.rows) + partition_bytes(one);
  return saturating_sum({saturating_product({copies, structure + rest}), structure});
}

const Matrix& load(const Point& point, const Machine& machine) {
  const auto shortage = [&](const MarketHeader& header) {
    const Totals least{header.rows, header.columns, header.stored};
    const std::int64_t arrays =
        device_bytes(least, 1, 4 * point.number("S"), point.is("variant", "spmv"));
    return memory_shortage({.device = arrays, .pageable = header.reading_bytes()}, machine);
  };
  return matrices.load(point.word("matrix"),
                       [&](input::File& file) { return read_matrix_market(file, shortage); });
}

std::int64_t most_copies(const Totals& one) {
  return max_matrix_size / std::max({one.rows, one.columns, one.entries});
}

// The same for every variant. Twice the usual margin, since spmv may touch half as much.
std::int64_t default_copies(const Totals& one, const Shape& shape, const Device& device) {
  const std::int64_t cache = device.last_cache_bytes() > 0 ? device.last_cache_bytes() : 32 * mib;
  const double wanted = std::ceil(static_cast<double>(2 * beyond_cache * cache) /
                                  gather_work(one, shape, 4).dram_bytes);
  const std::int64_t each = std::max(device_bytes(one, 1, shape.scalar_bytes(), true),
                                     device_bytes(one, 1, shape.scalar_bytes(), false));
  return std::clamp<std::int64_t>(
      std::min<std::int64_t>(std::llround(wanted), default_budget(device) / each), 1,
      most_copies(one));
}

Shape shape_of(const Point& point) {
  const auto small = [&point](const char* axis) { return static_cast<int>(point.number(axis)); };
  return {.S = small("S"), .R = point.number("R"), .U = small("U"), .F = small("F")};
}

}  // namespace

std::vector<Axis> axes() {
  return {{.name = "matrix",
           .meaning = "a Matrix Market coordinate file, whose rows replace N, K and D",
           .kind = Axis::Kind::text,
           .default_rule = "none",
           .text_rule = "a path",
           .identify = [](const std::string& value) { return matrices.name(value); }},
          {.name = "copies",
           .meaning = "of the matrix, along the diagonal",
           .max = max_matrix_size,
           .default_rule = "enough to exceed the caches"}};
}

std::vector<Column> columns() {
  return {{"row_length_mean", "mean row", 1, Column::Format::brief},
          {"row_length_max", "longest", 1, Column::Format::integer},
          {"index_distance_mean", "mean distance", 1, Column::Format::integer}};
}

void resolve(Point& point, const Machine& machine) {
  for (const char* axis : {"N", "K", "D", "preset"}) {
    if (!point.has(axis)) continue;
    throw UsageError(
        fmt::format("a matrix gives the entities and their indices; leave out {}", axis));
  }
  const Matrix& matrix = load(point, machine);
  point.set_default("R", machine.device.is_gpu ? 10 : 1);
  point.set_default("copies", default_copies(matrix.totals, shape_of(point), machine.device));
  if (point.number("copies") > most_copies(matrix.totals)) {
    throw UsageError(fmt::format(
        "copies={} makes more than {} rows, columns or entries; with {}, copies takes 1 to {}",
        point.number("copies"), max_matrix_size, point.word("matrix"), most_copies(matrix.totals)));
  }
  if (point.number("S") == 1 && matrix.longest_row > max_float_indices) {
    throw UsageError(
        fmt::format("{} has a row of {} entries, too long a sum to check in float; "
                    "with S=1, a row has at most {}",
                    point.word("matrix"), matrix.longest_row, max_float_indices));
  }
}

Footprint footprint(const Point& point) {
  return {.device = device_bytes(matrices.at(point.word("matrix")).totals, point.number("copies"),
                                 shape_of(point).scalar_bytes(), point.is("variant", "spmv"))};
}

std::unique_ptr<Workload> create(const Point& point, const Machine& machine, std::uint64_t seed) {
  const MatrixCase one{&matrices.at(point.word("matrix")), point.number("copies"), shape_of(point)};
  const BlockLimits limits = block_limits(*one.matrix, machine.device);
  if (point.is("variant", "plain")) return create_plain(one, seed);
  if (point.is("variant", "paired")) return create_paired(one, limits, machine.device, seed);
#if MEMSTRATA_HAS_KOKKOS_KERNELS
  if (point.is("variant", "spmv")) return create_spmv(one, seed);
#endif
  return create_tuned(one, limits, machine.device, seed);
}

}  // namespace memstrata::gather::matrix
