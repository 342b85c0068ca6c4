#include "kernels/spmv/outline.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/errors.hpp"
#include "core/base/parallel.hpp"
#include "core/family/files.hpp"
#include "core/sparse/spmv/format.hpp"
#include "kernels/common/indexed/matrix_choice.hpp"

namespace memstrata::spmv {
namespace {

namespace shared = indexed::axis;
using sparse::Totals;

// The synthetic matrix joins each node of a cube to itself and its 26 neighbours, as trilinear
// hexahedra do. The nodes are numbered line by line.
Totals cube_totals(std::int64_t side) {
  const std::int64_t nodes = side * side * side;
  const std::int64_t pairs = 3 * side - 2;
  return {nodes, nodes, pairs * pairs * pairs, static_cast<double>(nodes)};
}

sparse::Matrix cube_matrix(std::int64_t side) {
  const Totals totals = cube_totals(side);
  const auto for_each_neighbour = [side](std::int64_t node, const auto& visit) {
    const std::array place = {node / side / side, node / side % side, node % side};
    const auto first = [&](int along) { return std::max<std::int64_t>(place[along] - 1, 0); };
    const auto end = [&](int along) { return std::min(place[along] + 2, side); };
    for (std::int64_t z = first(0); z < end(0); ++z) {
      for (std::int64_t y = first(1); y < end(1); ++y) {
        for (std::int64_t x = first(2); x < end(2); ++x) visit((z * side + y) * side + x);
      }
    }
  };
  sparse::Sparsity cube{totals.columns, {0}, parallel::zeros<std::uint32_t>(totals.entries)};
  std::uint32_t entries = 0;
  for (std::int64_t node = 0; node < totals.rows; ++node) {
    for_each_neighbour(node, [&](std::int64_t /*column*/) { ++entries; });
    cube.row_offsets.push_back(entries);
  }
  parallel::for_each(totals.rows, [&](std::int64_t node) {
    std::uint32_t* next = &cube.column_indices[cube.row_offsets[node]];
    for_each_neighbour(node, [&](std::int64_t j) { *next++ = static_cast<std::uint32_t>(j); });
  });
  return sparse::Matrix(std::move(cube));
}

// This counts the CSR arrays, the vectors, the pattern that the check reads, and the layout.
std::int64_t device_bytes(const Point& point, const Totals& totals, std::int64_t copies) {
  const int s = 4 * point.number<int>(axis::S);
  const std::int64_t csr = indexed::matrix_device_bytes(totals, copies, s, true);
  if (!point.is(axis::variant["tuned"])) return csr;
  return csr + sparse::device_matrix_bytes(copies * totals.rows, copies * totals.entries, s);
}

// Returns the least multiple of 16 at which a pass exceeds the caches by the usual margin, even at
// 6 bytes an entry. It is the same for every variant, and less if memory is short.
std::int64_t default_side(const Device& device) {
  const Point largest = {{axis::S, 2}, axis::variant["tuned"]};
  const std::int64_t cache = device.knows_caches() ? device.sizing_cache_bytes() : 32 * mib;
  std::int64_t side = 16;
  while (6 * cube_totals(side).entries < beyond_cache * cache && side + 16 <= axis::side.max &&
         device_bytes(largest, cube_totals(side + 16), 1) <= default_budget(device)) {
    side += 16;
  }
  return side;
}

Problem skip_reason(const Point& point, const Machine& machine) {
  if (point.is(axis::variant["kokkos_kernels"]) && !machine.has_kokkos_kernels) {
    return "this build has no Kokkos Kernels";
  }
  if (!point.is(axis::variant["vendor"])) return {};
  if (machine.backend != "cuda") return "variant=vendor is cuSPARSE, which needs the cuda backend";
  return {};
}

Resolved on_cube(Point& point, const Setup& setup) {
  for (const Axis& other :
       {shared::copies, shared::order, shared::coords, shared::unknowns, shared::numbering}) {
    if (!point.has(other)) continue;
    throw UsageError(fmt::format("SpMV takes {} only for a matrix; give matrix= too", other.name));
  }
  const Device& device = setup.machine.device;
  point.set_default({axis::side, default_side(device)});
  point.set_default({axis::R, device.is_gpu ? 10 : 1});
  const std::int64_t side = point.number(axis::side);
  const Totals totals = cube_totals(side);
  const indexed::Shape shape{.S = point.number<int>(axis::S), .R = point.number(axis::R)};
  return {{.footprint = {.device = device_bytes(point, totals, 1),
                         .pageable = 4 * (totals.entries + 4 * totals.rows)},
           .free_axes = {{axis::side.name, Freedom::streamed_amount}}},
          [side, shape](std::optional<sparse::Matrix>& cube) -> indexed::RepeatedMatrix {
            return {&cube.emplace(cube_matrix(side)), 1, shape};
          }};
}

Resolved on_matrix(Point& point, const Setup& setup) {
  if (point.has(axis::side)) throw UsageError("side sizes the synthetic matrix; leave it out");
  const indexed::MatrixChoice choice(point, setup, [&](const Totals& totals, std::int64_t copies) {
    return device_bytes(point, totals, copies);
  });
  return {{.obstacle = choice.skip_reason(),
           .footprint = {.device = device_bytes(point, choice.original().totals, choice.copies),
                         .pageable = choice.host_bytes()},
           .free_axes = {{shared::copies.name, Freedom::streamed_amount}}},
          [choice](std::optional<sparse::Matrix>& /*storage*/) { return choice.ordered(); }};
}

std::vector<Point> suite(Suite suite, const Machine& /*machine*/) {
  std::vector<Point> points;
  if (suite != Suite::full) return points;
  for (const std::string_view word : axis::variant.words) {
    for (const int scalar : {2, 1}) {
      points.push_back({{axis::S, scalar}, {axis::variant, std::string(word)}});
    }
  }
  return points;
}

}  // namespace

Resolved resolve(Point& point, const Setup& setup) {
  const bool is_tuned = point.is(axis::variant["tuned"]);
  point.set_default(is_tuned ? axis::layout["auto"] : axis::layout["csr"]);
  Resolved resolved = point.has(shared::matrix) ? on_matrix(point, setup) : on_cube(point, setup);
  Plan& plan = resolved.plan;
  plan.free_axes[axis::R.name] = Freedom::repeats;
  if (const Problem reason = skip_reason(point, setup.machine)) plan.obstacle = reason;
  if (is_tuned == point.is(axis::layout["csr"])) {
    plan.obstacle = "variant=tuned takes layout=auto, tiles or blocks, and the others take csr";
  }
  return resolved;
}

Work product_work(const indexed::RepeatedMatrix& repeated,
                  std::optional<std::int64_t> matrix_bytes) {
  const Totals totals = repeated.totals();
  Work work = indexed::spmv_work(totals, repeated.shape, sizeof(int));
  if (matrix_bytes) {
    const auto s = static_cast<double>(repeated.shape.scalar_bytes());
    work.dram_bytes = static_cast<double>(*matrix_bytes) +
                      s * (static_cast<double>(totals.rows) + totals.touched_columns);
  }
  work.bytes = work.dram_bytes;
  return work;
}

Family outline() {
  using namespace shared;
  return {.name = "SpMV",
          .summary = "A sparse matrix times a vector, with memstrata::sparse or another library.",
          .axes = {axis::S, axis::side, axis::R, axis::variant, matrix, copies, order, coords,
                   axis::layout, unknowns, numbering},
          .figure = {"flops_per_second", "GFLOP/s", 1e-9},
          .columns = {{"block_size", "block", 1, Column::Format::integer},
                      {"order_seconds", "ordering", 1, Column::Format::seconds},
                      {"prepare_seconds", "preparing", 1, Column::Format::seconds}},
          .suite = suite,
          .plan = [](Point& point, const Setup& setup) { return resolve(point, setup).plan; }};
}

}  // namespace memstrata::spmv
