#include "bench/predict/prediction.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bench/measure/counters.hpp"
#include "bench/predict/model/demand.hpp"
#include "core/base/errors.hpp"
#include "core/base/log.hpp"
#include "core/base/parallel.hpp"
#include "core/base/sizes.hpp"
#include "core/family/files.hpp"
#include "core/machine/host_memory.hpp"
#include "kernels/gather/outline.hpp"
#include "kernels/scatter/outline.hpp"
#include "kernels/stream/outline.hpp"

namespace memstrata::predict {
namespace {

// A model is measured on a whole device, so Stream cannot be placed on a part of the host.
Family unplaced_stream() {
  Family stream = stream::outline();
  stream.remarks = nullptr;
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
      {"Stream", model::stream_demands}};
  return fastest(demands.at(planned.family->name)(planned.point, setup, rates), rates);
}

Row row_of(const Case& planned, const model::Estimate& estimate, const Device& device) {
  const auto passes = static_cast<double>(estimate.work.passes);
  Row row{.source = &planned,
          .iterations = 1,
          .seconds = passes * estimate.seconds,
          .cpu_seconds = passes * estimate.seconds,
          .counters = rate_counters(estimate.work, estimate.seconds, device),
          .bottleneck = estimate.bottleneck};
  Counters& counters = row.counters;
  counters["predicted"] = 1;
  counters["least_seconds_per_pass"] = estimate.least_seconds;
  counters["most_seconds_per_pass"] = estimate.most_seconds;
  for (const auto& [level, bytes] : estimate.traffic) counters[level + "_traffic_bytes"] = bytes;
  if (estimate.joules) {
    counters["watts"] = *estimate.joules / estimate.seconds;
    counters["joules"] = passes * *estimate.joules;
    if (estimate.work.items > 0)
      counters["joules_per_item"] = *estimate.joules / estimate.work.items;
  }
  return row;
}

Row predicted_row(Case& planned, const Setup& setup, const model::Rates& rates) {
  try {
    if (planned.obstacle) throw Unavailable(*planned.obstacle);
    return row_of(planned, estimate_of(planned, setup, rates), setup.machine.device);
  } catch (const Unavailable& error) {
    planned.obstacle = error.what();
    return {.source = &planned,
            .status = Status::skipped,
            .message = error.what(),
            .skip_cause = planned.skip_cause};
  }
}

// Cases of a matrix take turns, since they share its orders, and each prepares on all cores.
std::int64_t cases_at_once(const Setup& setup) {
  constexpr std::int64_t most_bytes_of_a_case = 2 * gib;
  if (!setup.files.paths().empty()) return 1;
  return std::clamp<std::int64_t>(read_host_memory().available / most_bytes_of_a_case, 1,
                                  parallel::threads());
}

}  // namespace

void Prediction::predict(const Setup& setup) {
  rows.resize(cases.size());
  const std::int64_t at_once = cases_at_once(setup);
  for (std::int64_t first = 0; first < std::ssize(cases); first += at_once) {
    show_progress(fmt::format("[{}/{}] {}", first + 1, cases.size(), cases[first].name));
    parallel::for_tasks(std::min(at_once, std::ssize(cases) - first), [&](std::int64_t task) {
      rows[first + task] = predicted_row(cases[first + task], setup, model.rates);
    });
  }
  show_progress("");
}

std::vector<Family> predicted_families() {
  std::vector<Family> families = {gather::outline(), scatter::outline(), unplaced_stream()};
  for (Family& family : families) {
    family.columns = {{"least_seconds_per_pass", "from", 1, Column::Format::seconds},
                      {"most_seconds_per_pass", "to", 1, Column::Format::seconds},
                      {"l1_traffic_bytes", "L1 MB", 1e-6},
                      {"l2_traffic_bytes", "L2 MB", 1e-6},
                      {"l3_traffic_bytes", "L3 MB", 1e-6},
                      {"dram_traffic_bytes", "DRAM MB", 1e-6}};
  }
  return families;
}

}  // namespace memstrata::predict
