#include "bench/predict/prediction.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>

#include "bench/measure/counters.hpp"
#include "bench/predict/error_range.hpp"
#include "bench/predict/model/demand.hpp"
#include "core/base/errors.hpp"
#include "core/base/log.hpp"
#include "core/base/parallel.hpp"
#include "core/base/sizes.hpp"
#include "core/base/units.hpp"
#include "core/family/files.hpp"
#include "core/machine/host_memory.hpp"
#include "kernels/gather/outline.hpp"
#include "kernels/scatter/outline.hpp"
#include "kernels/spmv/outline.hpp"
#include "kernels/stream/outline.hpp"

namespace memstrata::predict {
namespace {

// A model is measured on a whole device, so Stream cannot be placed on a part of the host.
Family unplaced_stream() {
  Family stream = stream::outline();
  stream.remarks = nullptr;
  stream.suite = [suite = stream.suite](Suite chosen, const Machine& machine) {
    std::vector<Point> points = suite(chosen, machine);
    std::erase_if(points, [](const Point& point) { return point.has(node::axis::space); });
    return points;
  };
  stream.plan = [plan = stream.plan](Point& point, const Setup& setup) {
    using namespace node::axis;
    for (const Axis& axis : {space, threads, cpu_node, memory_node}) {
      if (!point.has(axis)) continue;
      throw UsageError(fmt::format("a model is of a whole device; leave out {}", axis.name));
    }
    return plan(point, setup);
  };
  return stream;
}

model::Estimate estimate_of(const Case& planned, const Setup& setup, const model::Rates& rates) {
  static const std::map<std::string, decltype(&model::gather_demands)> demands = {
      {"Gather", model::gather_demands},
      {"Scatter", model::scatter_demands},
      {"SpMV", model::spmv_demands},
      {"Stream", model::stream_demands}};
  return fastest(demands.at(planned.family->name)(planned.point, setup, rates), rates);
}

Row row_of(const Case& planned, const model::Estimate& estimate, const model::Rates& rates) {
  const auto passes = static_cast<double>(estimate.work.passes);
  Row row{.source = &planned,
          .iterations = 1,
          .seconds = passes * estimate.seconds,
          .cpu_seconds = passes * estimate.seconds,
          .counters = rate_counters(estimate.work, estimate.seconds, rates.machine.device),
          .bottleneck = estimate.bottleneck};
  Counters& counters = row.counters;
  counters["predicted"] = 1;
  counters.insert(estimate.counters.begin(), estimate.counters.end());
  const ErrorRange range = error_range(estimate, rates);
  counters["least_seconds_per_pass"] = range.least * estimate.seconds;
  counters["most_seconds_per_pass"] = range.most * estimate.seconds;
  if (const Axis& copies = indexed::axis::copies; planned.point.has(copies)) {
    counters["seconds_per_copy"] = estimate.seconds / planned.point.number<double>(copies);
  }
  for (const auto& [level, bytes] : estimate.traffic) counters[level + "_traffic_bytes"] = bytes;
  if (estimate.joules) {
    counters["watts"] = *estimate.joules / estimate.seconds;
    counters["joules"] = passes * *estimate.joules;
    if (estimate.work.items > 0)
      counters["joules_per_item"] = *estimate.joules / estimate.work.items;
  }
  return row;
}

// SpMV's synthetic matrix is written out whole on this machine, and once more as tiles.
std::int64_t synthetic_matrix_bytes(const Case& planned) {
  if (planned.obstacle || !planned.point.has(spmv::axis::side)) return 0;
  return 2 * planned.plan.footprint.pageable;
}

void require_memory(const Case& planned) {
  const std::int64_t needed = synthetic_matrix_bytes(planned);
  if (needed == 0) return;
  const HostMemory memory = read_host_memory();
  if (needed <= memory.available) return;
  throw Unavailable(fmt::format("predicting it takes {} of memory here, and {} is free{}",
                                format_bytes(needed), format_bytes(memory.available),
                                memory.limit_note));
}

Row predicted_row(Case& planned, const Setup& setup, const model::Rates& rates) {
  try {
    if (planned.obstacle) throw Unavailable(*planned.obstacle);
    require_memory(planned);
    return row_of(planned, estimate_of(planned, setup, rates), rates);
  } catch (const Unavailable& error) {
    planned.obstacle = error.what();
    return {.source = &planned,
            .status = Status::skipped,
            .message = error.what(),
            .skip_cause = planned.skip_cause};
  }
}

void show_case(const std::vector<Case>& cases, std::size_t index) {
  show_progress(fmt::format("[{}/{}] {}", index + 1, cases.size(), cases[index].name));
}

// Cases of a matrix take turns, since they share its orders, and each prepares on all cores.
std::int64_t cases_at_once(const std::vector<Case>& cases, const Setup& setup) {
  if (!setup.files.paths().empty()) return 1;
  std::int64_t most_bytes_of_a_case = 2 * gib;
  for (const Case& planned : cases) {
    most_bytes_of_a_case = std::max(most_bytes_of_a_case, synthetic_matrix_bytes(planned));
  }
  return std::clamp<std::int64_t>(read_host_memory().available / most_bytes_of_a_case, 1,
                                  parallel::threads());
}

}  // namespace

void Prediction::predict(const Setup& setup) {
  rows.resize(cases.size());
  std::atomic<std::size_t> next = 0;
  const auto work = [&](std::int64_t worker) {
    for (std::size_t index = next++; index < cases.size(); index = next++) {
      if (worker == 0) show_case(cases, index);
      rows[index] = predicted_row(cases[index], setup, model.rates);
    }
  };
  parallel::for_tasks(std::min(cases_at_once(cases, setup), std::ssize(cases)), work);
  show_progress("");
}

void Prediction::advise(const advice::Schedule& schedule, const Setup& setup,
                        const std::optional<indexed::OrderOutput>& order_output) {
  std::vector<advice::Candidate> candidates;
  std::vector<Case*> requested;
  for (Case& planned : cases) {
    candidates.push_back(advice::candidate_of(planned, {}));
    requested.push_back(&planned);
  }
  rows.resize(cases.size());
  // The first operation chooses the order for the others, so the cases go as they were requested.
  std::ranges::stable_sort(requested, {}, &Case::request);
  for (Case* const next : requested) {
    Case& planned = *next;
    show_case(cases, planned.index);
    advice::Candidate& candidate = candidates[planned.index];
    if (!planned.obstacle) {
      planned.obstacle = schedule.reason_to_leave_out(candidate, candidates, setup);
    }
    rows[planned.index] = predicted_row(planned, setup, model.rates);
    candidate = advice::candidate_of(planned, {&rows[planned.index], 1});
    // Of orders that tie, the one that is quickest to find is chosen.
    for (Counters& counters : candidate.repetitions) {
      counters["order_seconds"] = advice::matrix_of(planned.point, setup).estimated_seconds();
    }
  }
  show_progress("");
  report = advice::report_on(candidates, schedule, setup, order_output);
}

std::vector<Family> predicted_families() {
  std::vector<Family> families = {gather::outline(), scatter::outline(), spmv::outline(),
                                  unplaced_stream()};
  for (Family& family : families) {
    family.columns = {{"least_seconds_per_pass", "low", 1, Column::Format::seconds},
                      {"most_seconds_per_pass", "high", 1, Column::Format::seconds},
                      {"l1_traffic_bytes", "L1 MB", 1e-6},
                      {"l2_traffic_bytes", "L2 MB", 1e-6},
                      {"l3_traffic_bytes", "L3 MB", 1e-6},
                      {"dram_traffic_bytes", "DRAM MB", 1e-6}};
  }
  return families;
}

}  // namespace memstrata::predict
