#include <fmt/format.h>

#include "bench/predict/model/demand.hpp"
#include "bench/predict/model/layouts.hpp"
#include "core/base/errors.hpp"
#include "core/base/sizes.hpp"
#include "kernels/common/indexed/work.hpp"
#include "kernels/gather/csr/plan.hpp"
#include "kernels/gather/outline.hpp"
#include "kernels/gather/window/cpu_plan.hpp"
#include "kernels/gather/window/gpu_plan.hpp"

namespace memstrata::model {
namespace {

using gather::GpuPlan;
using gather::Resolved;
using gather::Variant;

// A longer chain of steps outgrows what a core can overlap with the next.
constexpr int most_cpu_steps = 8;

// Returns the plan of a window's tuned kernel on a CPU, or nothing for any other kernel.
std::optional<gather::CpuPlan> cpu_plan_of(const Resolved& resolved, const Rates& rates) {
  if (rates.is_gpu() || resolved.matrix || resolved.variant == Variant::plain) return {};
  return gather::plan_for_cpu(resolved.shape, resolved.variant == Variant::paired, rates.machine);
}

Target source_of(const Resolved& resolved, const Rates& rates) {
  const bool paired = resolved.variant == Variant::paired;
  const auto scalar = static_cast<int>(resolved.shape.scalar_bytes());
  if (const auto plan = cpu_plan_of(resolved, rates)) {
    // One load brings a real pair, or a complex scalar.
    return paired || plan->stages ? Target{1, 2 * scalar, std::min(2 * scalar, 16)}
                                  : Target{2, scalar, scalar};
  }
  return target_of(paired ? 1 : 2, paired ? 2 : 1, scalar,
                   resolved.matrix ? resolved.matrix->fields : indexed::Fields(), rates);
}

// Returns the demand without its indexed loads.
Demand gather_basis(const Resolved& resolved, const Work& work, const sparse::Totals& totals,
                    const Rates& rates) {
  const indexed::Shape& shape = resolved.shape;
  const int components = resolved.matrix ? resolved.matrix->fields.components : 1;
  const double terms = work.items / 2;
  const double item_bytes = components * static_cast<double>(shape.scalar_bytes());
  Demand demand{.work = work,
                .written_bytes = item_bytes * static_cast<double>(totals.rows),
                .in_float = shape.S == 1};
  demand.read_bytes =
      work.dram_bytes - demand.written_bytes - 2 * item_bytes * totals.touched_columns;
  const int steps = shape.U * shape.F;
  const int others = 2 * shape.U - 1;
  demand.multiply_adds = terms * (shape.S == 4 ? 4 * steps + 2 * others : steps + others);
  if (rates.is_gpu()) return demand;
  const auto plan = cpu_plan_of(resolved, rates);
  demand.writes_past_caches = plan && plan->bypasses_cache;
  if (resolved.variant == Variant::plain || (steps == 1 && !plan)) {
    demand.multiply_adds *= scalar_width(rates, demand.in_float);
  } else {
    // Each scalar is moved into its vector.
    demand.multiply_adds +=
        terms * source_of(resolved, rates).loads() * scalar_width(rates, demand.in_float);
  }
  if (resolved.variant == Variant::plain) demand.serial_additions = terms;
  return demand;
}

// A team copies its window to scratch, and gathers from there.
Demand staged(Demand demand, const indexed::Shape& shape, const GpuPlan& plan,
              const Pattern& window, const Rates& rates) {
  const auto pair = static_cast<int>(2 * shape.scalar_bytes());
  const auto teams = static_cast<double>(divide_up(shape.N, plan.team_size));
  const double arrays = static_cast<double>(shape.N) * pair;
  demand.read_bytes += arrays;
  demand.stages = true;
  demand.staged_bytes = teams * static_cast<double>(shape.D - 1) * pair;
  demand.l1_wavefronts +=
      teams * static_cast<double>(plan.slots(shape.D)) * pair / rates.machine.device.line_bytes;
  Pattern slots = window;
  slots.append = [&](std::int64_t group, Numbers& indices) {
    window.append(group, indices);
    for (std::size_t at = 0; at < indices.size(); ++at) {
      if (indices[at] != idle) indices[at] = indices[at] * plan.copies + at % plan.copies;
    }
  };
  // Complex a and b lie apart.
  add_requests(demand, slots, pair > 16 ? Target{2, 16, 16} : Target{1, pair, pair}, rates);
  demand.dependent_loads = dependent_loads_of(window,
                                              {.size = plan.team_size,
                                               .in_flight = plan.indices_in_flight(shape),
                                               .other_loads = 2,
                                               .scratch_bytes = plan.slots(shape.D) * pair},
                                              rates.machine);
  return demand;
}

std::vector<Demand> window_demands(const Resolved& resolved, std::uint64_t seed,
                                   const Rates& rates) {
  const indexed::Shape& shape = resolved.shape;
  require_short_rows(shape.K);
  const sparse::Totals totals = window_totals(shape);
  const Demand basis = gather_basis(resolved, gather_work(totals, shape, 0), totals, rates);
  const Pattern window = window_pattern(shape, seed, rates.machine.device.warp_width);
  const auto direct = [&](const Teams& teams, bool single_sectors = false) {
    Demand demand = basis;
    demand.single_sectors = single_sectors;
    add_accesses(demand, window, source_of(resolved, rates), teams, rates);
    return demand;
  };
  std::vector<Demand> demands;
  if (!rates.is_gpu()) {
    demands.push_back(direct({}));
    demands[0].loads_and_stores += static_cast<double>(shape.N);
    return demands;
  }
  if (resolved.variant != Variant::paired) {
    demands.push_back(direct({.other_loads = 1}));
    demands[0].range_threads = static_cast<double>(shape.N);
  }
  if (resolved.variant == Variant::plain) return demands;
  for (const GpuPlan& plan : gather::plans_for_gpu(shape, rates.machine)) {
    const bool short_rows = plan.method == GpuPlan::Method::short_rows;
    demands.push_back(plan.slots(shape.D) > 0 ? staged(basis, shape, plan, window, rates)
                                              : direct({.size = plan.team_size,
                                                        .in_flight = plan.indices_in_flight(shape),
                                                        .other_loads = short_rows ? 0 : 1,
                                                        .slide = plan.tiles_per_team > 1},
                                                       plan.misses_cache));
  }
  return demands;
}

// `packed_team` is one of the values of gather::packed_teams_for.
RowKernel tuned_row_kernel(const indexed::Shape& shape, const gather::BlockLimits& limits,
                           int packed_team) {
  if (packed_team > 0)
    return {.batch = gather::packed_batch, .team_size = packed_team, .packed = true};
  if (limits.lanes == 0) return {.batch = gather::core_batch};
  return {.lanes = limits.lanes,
          .batch = gather::row_batch(shape.S == 4, shape.U * shape.F == 1),
          .team_size = indexed::lanes_per_team};
}

std::vector<Demand> matrix_demands(const Resolved& resolved, const indexed::MatrixChoice& choice,
                                   const Rates& rates) {
  require_short_rows(choice.original().longest_row);
  const indexed::RepeatedMatrix ordered = choice.ordered();
  const sparse::Totals totals = ordered.totals();
  const auto copies = static_cast<double>(ordered.copies);
  if (resolved.sliced) {
    const sparse::HostSlicedEll slices = resolved.slices(rates.machine);
    const int components = choice.fields.components;
    Demand demand = gather_basis(resolved, sliced_work(ordered, slices, components), totals, rates);
    add_slices(demand, slices, copies, source_of(resolved, rates), components, rates);
    return {demand};
  }
  const sparse::Matrix& matrix = *ordered.matrix;
  const bool plain = resolved.variant == Variant::plain;
  const gather::BlockLimits limits = gather::block_limits(matrix, rates.machine.device);
  std::vector<Demand> demands;
  const std::vector<int> packed_teams =
      plain ? std::vector{0} : packed_teams_for(ordered, limits, rates.machine.max_team_size);
  for (const int team : packed_teams) {
    const RowKernel kernel = plain ? RowKernel() : tuned_row_kernel(resolved.shape, limits, team);
    Rows rows{matrix.row_offsets, matrix.column_indices, matrix.columns, copies};
    if (!plain && team == 0) rows.most_per_lane = limits.row_length / kernel.lanes;
    demands.push_back(
        gather_basis(resolved, gather_work(totals, resolved.shape, 4), totals, rates));
    demands.back().single_sectors =
        !plain && gather::fetches_single_sectors(ordered, rates.machine.device);
    add_rows(demands.back(), rows, source_of(resolved, rates), kernel, rates);
  }
  return demands;
}

}  // namespace

std::vector<Demand> gather_demands(Point point, const Setup& setup, const Rates& rates) {
  const Resolved resolved = gather::resolve(point, setup);
  if (resolved.variant == Variant::spmv)
    throw Unavailable("the model does not cover a library's kernel");
  if (!rates.is_gpu() && resolved.shape.F > most_cpu_steps) {
    throw Unavailable(fmt::format("on a CPU the model covers F up to {}", most_cpu_steps));
  }
  if (resolved.matrix) return matrix_demands(resolved, *resolved.matrix, rates);
  return window_demands(resolved, setup.seed, rates);
}

}  // namespace memstrata::model
