#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bench/predict/model/demand.hpp"
#include "bench/predict/model/gpu/kernels.hpp"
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

Teams teams_of(const GpuPlan& plan, const indexed::Shape& shape) {
  const bool short_rows = plan.method == GpuPlan::Method::short_rows;
  const bool ring = plan.method == GpuPlan::Method::ring;
  return {.size = std::max(plan.team_size / plan.lanes, 1),
          .in_flight = plan.indices_in_flight(shape) * plan.lanes,
          .other_loads = short_rows || ring ? 0 : 1,
          .scratch_bytes = plan.scratch_bytes(shape),
          .turns = ring ? divide_up(plan.stretch, plan.team_size) : 1,
          .most_resident = ring ? GpuPlan::ring_threads / plan.team_size : 0};
}

// A team reads each pair of its stretch once, and one window besides. It gathers from scratch.
Demand ring_demand(Demand demand, const indexed::Shape& shape, const GpuPlan& plan,
                   const Pattern& window, const Rates& rates) {
  const auto pair = static_cast<int>(2 * shape.scalar_bytes());
  const auto teams = static_cast<double>(divide_up(shape.N, plan.stretch));
  const double arrays = static_cast<double>(shape.N) * pair;
  demand.read_bytes += arrays;
  demand.stages = true;
  demand.staged_bytes = teams * static_cast<double>(shape.D - 1) * pair;
  demand.l1_wavefronts +=
      (arrays + demand.staged_bytes) * plan.copies / rates.machine.device.line_bytes;
  Pattern slots = window;
  slots.append = [&](std::int64_t group, Numbers& indices) {
    window.append(group, indices);
    for (std::size_t at = 0; at < indices.size(); ++at) {
      if (indices[at] != idle) indices[at] = indices[at] * plan.copies + at % plan.copies;
    }
  };
  // Complex a and b lie apart.
  add_requests(demand, slots, pair > 16 ? Target{2, 16, 16} : Target{1, pair, pair}, rates);
  demand.dependent_loads = dependent_loads_of(window, teams_of(plan, shape), rates.machine);
  return demand;
}

Demand demand_of_plan(Demand demand, Resolved resolved, const GpuPlan& plan, const Pattern& window,
                      const Rates& rates) {
  const indexed::Shape& shape = resolved.shape;
  if (plan.covered == shape.D) return ring_demand(demand, shape, plan, window, rates);
  if (plan.interleaves) resolved.variant = Variant::paired;
  demand.single_sectors = plan.misses_cache;
  // A ring that holds a part of the window serves as many indices as L1 would, without lookups.
  add_accesses(demand, window, source_of(resolved, rates), teams_of(plan, shape), rates);
  demand.l1_lookups *= 1 - static_cast<double>(plan.covered) / static_cast<double>(shape.D);
  if (plan.interleaves)
    demand.copied_bytes = static_cast<double>(2 * shape.N * shape.scalar_bytes());
  return demand;
}

std::vector<Demand> window_demands(const Resolved& resolved, std::uint64_t seed,
                                   const Rates& rates) {
  const indexed::Shape& shape = resolved.shape;
  require_short_rows(shape.K);
  const sparse::Totals totals = window_totals(shape);
  const Demand basis = gather_basis(resolved, gather_work(totals, shape, 0), totals, rates);
  const Pattern window = window_pattern(shape, seed, rates.machine.device.warp_width);
  const auto direct = [&](const Teams& teams) {
    Demand demand = basis;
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
  const bool paired = resolved.variant == Variant::paired;
  for (const GpuPlan& plan : gather::plans_for_gpu(shape, rates.machine, paired)) {
    demands.push_back(demand_of_plan(basis, resolved, plan, window, rates));
  }
  return demands;
}

gpu::Terms terms_of(const Resolved& resolved, const Demand& demand, const sparse::Totals& totals,
                    const Rates& rates) {
  const indexed::Shape& shape = resolved.shape;
  const indexed::Fields fields = resolved.matrix.value().fields;
  const double slowness =
      rates.multiply_add.at(demand.in_float ? 0 : 1).seconds / rates.multiply_add[0].seconds;
  const double each = slowness * demand.multiply_adds / static_cast<double>(totals.entries);
  const bool single = shape.U * shape.F == 1;
  return {.items = source_of(resolved, rates),
          .outputs = target_of(1, 1, shape.scalar_bytes(), fields, rates),
          .fields = fields,
          .instructions = static_cast<int>(std::lround(std::min(each, 1e6))),
          // At full occupancy, the registers hold only two pairs of doubles at a time.
          .batch = single && shape.S == 2 ? 2 : gather::row_batch(shape.S == 4, single),
          .is_lean = single && shape.S < 4};
}

Demand sliced_demand(const Resolved& resolved, const indexed::RepeatedMatrix& ordered,
                     const Rates& rates) {
  const sparse::HostSlicedEll slices = resolved.slices(rates.machine);
  const int components = resolved.matrix.value().fields.components;
  Demand demand =
      gather_basis(resolved, sliced_work(ordered, slices, components), ordered.totals(), rates);
  if (!rates.is_gpu()) {
    add_slices(demand, slices, static_cast<double>(ordered.copies), source_of(resolved, rates),
               components, rates);
    return demand;
  }
  const gpu::Terms terms = terms_of(resolved, demand, ordered.totals(), rates);
  demand.simulated =
      gpu::fastest_pass({gpu::slice_sums(slices, ordered.copies, terms)},
                        gpu::footprint_of(slices, ordered.copies, terms, demand.work), rates);
  return demand;
}

Demand csr_demand(const Resolved& resolved, const indexed::RepeatedMatrix& ordered,
                  const Rates& rates) {
  const sparse::Matrix& matrix = *ordered.matrix;
  const sparse::Totals totals = ordered.totals();
  const auto copies = static_cast<double>(ordered.copies);
  const bool plain = resolved.variant == Variant::plain;
  Demand demand = gather_basis(resolved, gather_work(totals, resolved.shape, 4), totals, rates);
  if (!rates.is_gpu()) {
    add_rows(demand, {matrix.row_offsets, matrix.column_indices, matrix.columns, copies},
             source_of(resolved, rates), plain ? 1 : gather::core_batch, rates);
    return demand;
  }
  const Device& device = rates.machine.device;
  const gpu::Csr csr{matrix.row_offsets, matrix.column_indices, matrix.columns, ordered.copies};
  const gpu::Terms terms = terms_of(resolved, demand, totals, rates);
  demand.simulated = gpu::fastest_pass(
      plain ? std::vector<gpu::Launches>{{gpu::plain_gather(csr, terms)}}
            : gpu::tuned_rows(csr, terms, gather::block_limits(matrix, device),
                              gather::row_plans(ordered, rates.machine), rates.machine),
      {demand.work.dram_bytes, matrix.column_indices, matrix.columns, copies, terms.items}, rates);
  return demand;
}

}  // namespace

std::vector<Demand> gather_demands(Point point, const Setup& setup, const Rates& rates) {
  const Resolved resolved = gather::resolve(point, setup);
  if (resolved.variant == Variant::spmv)
    throw Unavailable("the model does not cover a library's kernel");
  if (!rates.is_gpu() && resolved.shape.F > most_cpu_steps) {
    throw Unavailable(fmt::format("on a CPU the model covers F up to {}", most_cpu_steps));
  }
  if (!resolved.matrix) return window_demands(resolved, setup.seed, rates);
  if (!rates.is_gpu()) require_short_rows(resolved.matrix->original().longest_row);
  const auto demand_of = resolved.sliced ? sliced_demand : csr_demand;
  return {demand_of(resolved, resolved.matrix->ordered(), rates)};
}

}  // namespace memstrata::model
