#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bench/predict/model/demand.hpp"
#include "bench/predict/model/gpu/kernels.hpp"
#include "bench/predict/model/layouts.hpp"
#include "core/base/errors.hpp"
#include "kernels/scatter/outline.hpp"

namespace memstrata::model {
namespace {

using scatter::Method;

// A window has to be written out for its layout, but a part of it is like the whole.
scatter::Assembly shortened(scatter::Assembly part) {
  constexpr std::int64_t usual_entries = 1 << 23;
  constexpr std::int64_t most_entries = 1 << 27;
  indexed::Shape& shape = part.shape;
  shape.N = std::min(shape.N, std::max(usual_entries / shape.K, 4 * shape.D));
  if (shape.N * shape.K > most_entries) {
    throw Unavailable(
        fmt::format("the model covers a window of Scatter up to K min(N, 4 D) = {}", most_entries));
  }
  part.totals = window_totals(shape);
  return part;
}

// A part of a window stands for a whole number of copies, and the pass is then scaled to the rest.
gpu::Pass simulate(scatter::Assembly part, const sparse::HostSlicedEll& slices, double copies,
                   Method method, const Work& work, const Rates& rates) {
  const Machine& machine = rates.machine;
  part.copies = std::llround(copies);
  const Target target = target_of(1, 1, part.shape.scalar_bytes(), part.fields, rates);
  const gpu::Terms terms{target, target, part.fields, part.fields.components};
  gpu::Footprint footprint = gpu::footprint_of(slices, part.copies, terms, work);
  footprint.adds = method != Method::transposed;
  std::vector<gpu::Launches> rivals;
  if (sums_csr_rows(part, method, machine.device)) {
    const indexed::RowProfile profile = profile_of(part, slices);
    rivals =
        gpu::tuned_rows({slices.slice_offsets, slices.column_indices, slices.columns, part.copies},
                        terms, indexed::block_limits(profile.median_row, machine.device),
                        row_plans(profile, machine), machine);
  } else {
    rivals = {
        (footprint.adds ? gpu::slice_additions : gpu::slice_sums)(slices, part.copies, terms)};
  }
  gpu::Pass pass;
  pass.add(gpu::fastest_pass(rivals, footprint, rates), copies / static_cast<double>(part.copies));
  return pass;
}

// The whole case is `scale` times as large as `part`.
Demand method_demand(const scatter::Assembly& part, const sparse::Sparsity& rows, double scale,
                     Method method, const Rates& rates) {
  if (method == Method::coloured) throw Unavailable("the model does not cover colouring");
  const sparse::HostSlicedEll slices = prepare(part, rows, method, rates.machine);
  Demand demand{.work = work_of(part, slices, method), .in_float = part.shape.S == 1};
  Work& work = demand.work;
  for (double* amount : {&work.bytes, &work.flops, &work.items, &work.dram_bytes}) *amount *= scale;
  const double copies = scale * static_cast<double>(part.copies);
  const Target target = target_of(1, 1, part.shape.scalar_bytes(), part.fields, rates);
  const double output = copies * static_cast<double>(part.totals.columns * target.bytes());
  demand.multiply_adds = work.flops * scalar_width(rates, demand.in_float);
  if (rates.is_gpu()) {
    demand.simulated = simulate(part, slices, copies, method, work, rates);
    return demand;
  }
  demand.read_bytes = copies * static_cast<double>(slices.bytes());
  demand.written_bytes = output;
  if (method != Method::transposed) {
    demand.launches = 2;
    demand.read_bytes += copies * static_cast<double>(part.totals.rows * target.bytes());
    demand.access = method == Method::atomic ? Access::atomic : Access::update;
  }
  // Where each thread adds to an output of its own, all of those are then summed and cleared.
  const int private_outputs = scatter::private_outputs(method, rates.machine);
  const bool duplicates = private_outputs > 0;
  const double duplicated = private_outputs * output;
  work.dram_bytes += duplicated;
  add_slices(demand, slices, copies, target, part.fields.components, rates);
  work.dram_bytes -= duplicated;
  demand.read_bytes += duplicated + (duplicates ? output : 0);
  demand.written_bytes += duplicated;
  demand.launches += duplicates ? 2 : 0;
  return demand;
}

}  // namespace

std::vector<Demand> scatter_demands(Point point, const Setup& setup, const Rates& rates) {
  const scatter::Resolved resolved = scatter::resolve(point, setup);
  const scatter::Assembly& whole = resolved.in_file_order;
  if (!rates.is_gpu()) {
    require_short_rows(resolved.matrix ? whole.matrix->longest_row : whole.shape.K);
  }
  const scatter::Assembly part = resolved.matrix ? resolved.ordered() : shortened(whole);
  const sparse::Sparsity window = resolved.matrix ? sparse::Sparsity() : window_rows(part);
  const sparse::Sparsity& rows = resolved.matrix ? *part.matrix : window;
  const double scale =
      static_cast<double>(whole.totals.rows) / static_cast<double>(part.totals.rows);
  std::vector<Demand> demands;
  Problem uncovered;
  for (const Method method : resolved.methods) {
    try {
      demands.push_back(method_demand(part, rows, scale, method, rates));
    } catch (const Unavailable& error) {
      uncovered = error.what();
    }
  }
  if (demands.empty()) throw Unavailable(uncovered.value_or(""));
  return demands;
}

}  // namespace memstrata::model
