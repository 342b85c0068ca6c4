#include "bench/soak/outputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bench/measure/conditions.hpp"
#include "bench/measure/error_counts.hpp"
#include "bench/soak/steadiness.hpp"
#include "core/base/console.hpp"
#include "core/base/text.hpp"
#include "core/base/units.hpp"

namespace memstrata::soak {
namespace {

template <class Names>
Counters known_of(const Totals& totals, const Names& names) {
  Counters counters;
  for (const std::string_view name : names) {
    if (const auto value = totals.find(std::string(name))) counters.emplace(name, *value);
  }
  return counters;
}

std::string with_first_time(const std::string& text, const std::string& counter,
                            const Record& record) {
  return fmt::format("{}; the first at {}", text,
                     clock_time(record.first_error_seconds.at(counter)));
}

Problem fault_of(const LoadKind& kind, const Record& record) {
  const Totals whole = record.whole();
  if (const double errors = whole.find(kind.counter("errors")).value_or(0); errors > 0) {
    return with_first_time(fmt::format("wrong {}: {:.0f}", kind.outputs, errors),
                           kind.counter("errors"), record);
  }
  const Problem fault = fault_in(known_of(whole, error_counters));
  if (!fault || kind.part != Part::memory) return {};
  const bool is_uncorrected = whole.find("ecc_uncorrected") > 0;
  return with_first_time(*fault, is_uncorrected ? "ecc_uncorrected" : "ecc_corrected", record);
}

Counters row_counters(const LoadKind& kind, const Totals& window) {
  Counters counters =
      known_of(window, std::array{"watts", "celsius", "memory_celsius", "running_clock_hz",
                                  "throttle_reasons", "other_processes"});
  if (is_timed_by_host(kind.part)) {
    counters.merge(known_of(window, std::array{"core_wait_fraction"}));
  }
  if (kind.part == Part::link) {
    counters.merge(known_of(window, std::array{"link_generation", "link_width", "pcie_replays"}));
  } else if (kind.part == Part::memory) {
    counters.merge(known_of(window, std::array{"ecc_corrected", "ecc_uncorrected"}));
  }
  if (const auto reasons = window.find("throttle_reasons")) {
    counters["throttled"] = (static_cast<std::uint64_t>(*reasons) & ~power_cap_reason) != 0 ? 1 : 0;
  }
  counters["disturbed"] = is_disturbed(window, kind.part) ? 1 : 0;
  counters["verified"] = 1;
  return counters;
}

// Adds the wrong results and the ECC errors.
std::optional<double> errors_in(const Totals& totals) {
  std::optional<double> sum;
  const auto add = [&](const std::string& name) {
    if (const auto count = totals.find(name)) sum = sum.value_or(0) + *count;
  };
  for (const LoadKind& kind : load_kinds) add(kind.counter("errors"));
  add("ecc_corrected");
  add("ecc_uncorrected");
  return sum;
}

// Returns null if no interval has a value. Whole numbers keep the file small.
Json series_of(const Record& record,
               const std::function<std::optional<double>(const Totals&)>& value_in) {
  Json series = Json::array();
  bool has_value = false;
  for (const Totals& interval : record.intervals) {
    const std::optional<double> value = value_in(interval);
    has_value = has_value || value;
    series.push_back(value ? Json(std::llround(*value)) : Json());
  }
  return has_value ? series : Json();
}

Json describe_series(const Record& record) {
  std::vector<std::string> names = {"running_clock_hz", "watts",    "celsius",
                                    "memory_celsius",   "readings", "throttled_readings"};
  for (const LoadKind& kind : load_kinds) {
    names.insert(names.end(), {kind.counter("rate"), kind.counter("errors")});
  }
  names.insert(names.end(), error_counters.begin(), error_counters.end());
  Json all = Json::object();
  const auto add = [&all](const std::string& name, Json series) {
    if (!series.is_null()) all[name] = std::move(series);
  };
  for (const std::string& name : names) {
    add(name, series_of(record, [&name](const Totals& totals) { return totals.find(name); }));
  }
  add("errors", series_of(record, errors_in));
  return all;
}

}  // namespace

std::vector<Outcome> outcomes_of(const LoadKind& kind, const Figure& metric, const Record& record) {
  if (const Problem fault = fault_of(kind, record)) return {{Status::failed, *fault}};
  // A failed copy between GPUs would accuse the other GPU too.
  if (record.stop && record.stop->status == Status::failed && kind.part == Part::peer_link) {
    return {{Status::skipped, "the load of its GPU ended early"}};
  }
  if (record.stop) return {*record.stop};
  std::vector<Outcome> outcomes;
  const std::size_t length = record.intervals.size() / Record::windows;
  for (std::size_t first = 0; first < record.intervals.size(); first += length) {
    const Totals window = record.span(first, length);
    const std::optional<double> rate = window.find(kind.counter("rate"));
    if (!rate) continue;
    outcomes.push_back({.seconds = window.find(kind.counter("seconds")).value(),
                        .counters = row_counters(kind, window),
                        .iterations = std::llround(window.find("passes").value())});
    outcomes.back().counters[metric.counter] = *rate;
  }
  // A worker leaves out only the copies to a GPU that it cannot open.
  if (outcomes.empty() && record.last_pass_seconds) {
    return {{Status::skipped, "the other GPU has failed, or admits no second process"}};
  }
  return outcomes;
}

Json describe_timelines(const std::vector<Target>& targets, const std::vector<Record>& records) {
  Json devices = Json::array();
  for (std::size_t t = 0; t < targets.size(); ++t) {
    const Target& target = targets[t];
    devices.push_back(target.gpu ? Json{{"gpu", target.gpu->ordinal}}
                                 : Json{{"numa_node", target.node.value().number}});
    devices.back()["series"] = describe_series(records[t]);
  }
  return {{"duration_seconds", records.at(0).duration},
          {"interval_seconds", records.at(0).interval_seconds},
          {"devices", std::move(devices)}};
}

std::string summary_table(const std::vector<Target>& targets, const std::vector<Record>& records) {
  std::vector<std::vector<std::string>> rows = {
      {"", "memory GB/s", "GFLOP/s", "link GB/s", "peer GB/s", "MHz", "W", "peak C", "errors"}};
  const auto whole_number = [](std::optional<double> value, double scale = 1) {
    return value ? fmt::format("{:.0f}", *value * scale) : "-";
  };
  for (std::size_t t = 0; t < targets.size(); ++t) {
    const Totals whole = records[t].whole();
    std::vector<std::string>& row = rows.emplace_back(1, targets[t].name);
    for (const LoadKind& kind : load_kinds) {
      const std::optional<double> rate = whole.find(kind.counter("rate"));
      row.push_back(rate ? format_number(*rate * 1e-9) : "-");
    }
    row.insert(row.end(), {whole_number(whole.find("running_clock_hz"), 1e-6),
                           whole_number(whole.find("watts")),
                           whole_number(whole.highest("celsius")), whole_number(errors_in(whole))});
  }
  // A signal can end the soak before its time.
  double seconds = 0;
  for (const Record& record : records) {
    seconds = std::max(seconds, std::min(record.last_pass_seconds.value_or(0), record.duration));
  }
  return fmt::format("\nSoak of {}\n{}", clock_time(seconds), fit_table(rows, "lrrrrrrrr", 1));
}

}  // namespace memstrata::soak
