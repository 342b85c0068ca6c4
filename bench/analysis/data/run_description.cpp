#include "bench/analysis/data/run_description.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "bench/judge/text.hpp"
#include "core/base/errors.hpp"
#include "core/base/statistics.hpp"
#include "core/base/text.hpp"

namespace memstrata::analysis {
namespace {

using judge::CaseResult;
using judge::Run;

// Returns a count or a size of the context, or 0 if it is unknown.
std::int64_t whole_number(const Fact& fact) {
  const double number = fact.number().value_or(0);
  return number > 0 && number < 1e18 ? static_cast<std::int64_t>(number) : 0;
}

// Beyond this range, products and ratios of a few numbers would overflow in a plot.
bool is_drawable(double number) {
  return number == 0 || (std::abs(number) >= 1e-30 && std::abs(number) <= 1e30);
}

void require_drawable(const Run& run, const CaseResult& result, const std::string& field,
                      double number) {
  if (is_drawable(number)) return;
  throw UsageError(fmt::format("{}: {}: '{}' is {:g}, and a plot takes 1e-30 to 1e30", run.path,
                               result.name, field, number));
}

// Returns the case at which each sweep of the host's threads saturates.
std::set<const CaseResult*> saturating_cases(const Run& run) {
  std::map<std::vector<std::string>, std::map<std::int64_t, const CaseResult*>> sweeps;
  for (const CaseResult& result : run.cases) {
    const judge::AxisValue* threads = result.axis("threads");
    if (!result.placed || !result.metric.higher_is_better || threads == nullptr) continue;
    std::vector<std::string> others = {result.family};
    for (const judge::AxisValue& axis : result.axes) {
      if (&axis != threads) others.insert(others.end(), {axis.name, axis.text()});
    }
    if (const auto count = threads->number(); count && result.sample) {
      sweeps[others][*count] = &result;
    }
  }
  std::set<const CaseResult*> found;
  for (const auto& [others, sweep] : sweeps) {
    std::vector<double> rates;
    rates.reserve(sweep.size());
    for (const auto& [count, result] : sweep) {
      rates.push_back(result->median(result->metric.counter));
    }
    if (const auto index = saturation_index(rates)) {
      found.insert(std::next(sweep.begin(), static_cast<std::ptrdiff_t>(*index))->second);
    }
  }
  return found;
}

Fact describe_case(const Run& run, const CaseResult& result, bool saturates) {
  Fact::Object axes;
  for (const judge::AxisValue& axis : result.axes) {
    axes.emplace_back(axis.name, axis.number() ? Json(axis.number()) : Json(axis.text()));
  }
  Fact::Object counters;
  for (const auto& [name, mean] : result.counters) {
    if (is_drawable(result.median(name))) counters.emplace_back(name, Json(result.median(name)));
  }
  require_drawable(run, result, result.metric.counter, result.median(result.metric.counter));
  require_drawable(run, result, "figure_scale", result.metric.scale);
  std::vector<std::optional<double>> rank_values;
  for (const judge::RankResult& rank : result.ranks) {
    if (!run.used_mpi()) break;
    rank_values.push_back(rank.sample ? rank.sample->median : rank.mean);
    require_drawable(run, result, "rank_values", rank_values.back().value_or(0));
  }
  Fact::List problems;
  for (const auto& [rank, status, message] : result.rank_problems) {
    problems.push_back(tuple_of({rank, status, message}));
  }
  Fact::List pairs;
  for (const auto& [first, second, nanoseconds] : result.pair_latencies) {
    require_drawable(run, result, "pair_latencies_ns", nanoseconds);
    pairs.push_back(tuple_of({first, second, nanoseconds}));
  }
  return object_of({{"name", result.name},
                    {"label", result.label},
                    {"family", result.family},
                    {"axes", Fact{axes}},
                    {"placed", result.placed},
                    {"metric", result.metric.counter},
                    {"unit", tuple_of({result.metric.scale, result.metric.unit})},
                    {"higher_is_better", result.metric.higher_is_better},
                    {"status", name_of(result.status)},
                    {"message", result.message},
                    {"bottleneck", result.bottleneck},
                    {"level", result.level},
                    {"counters", Fact{counters}},
                    {"flags", result.flags()},
                    {"notes", run.notes(result)},
                    {"credible", result.credible()},
                    {"share_of_limit", result.share_of_limit()},
                    {"saturates", saturates},
                    {"rank_values", rank_values},
                    {"sampled_cpus", result.sampled_cpus},
                    {"pair_latencies", pairs},
                    {"outliers", result.outliers},
                    {"rank_problems", problems}});
}

Fact::List describe_findings(const ShownRun& shown,
                             const std::vector<judge::RecordedFinding>& findings) {
  const Run& run = shown.run;
  Fact::List list;
  for (const judge::RecordedFinding& finding : findings) {
    const auto place =
        shown.all.find(finding.run_name.empty() ? finding.case_name : finding.run_name);
    std::string text = finding.text;
    if (place != shown.all.end() && finding.measured) {
      const judge::Metric& metric = run.cases[place->second].metric;
      text = fmt::format("{}: {}{}: {}, and {} was expected ({:+.1f}%)", finding.case_name,
                         run.used_mpi() ? fmt::format("rank {} on ", finding.rank) : "",
                         finding.host, quantity_text(*finding.measured, metric),
                         quantity_text(finding.expected, metric),
                         100 * (*finding.measured / finding.expected - 1));
    }
    list.push_back(tuple_of({finding.host, text}));
  }
  return list;
}

std::vector<std::string> texts_in(const Fact& list) {
  std::vector<std::string> texts;
  for (const Fact& item : list.list()) texts.push_back(item.text());
  return texts;
}

// A profile has roofs for each execution space, and any other run for its whole device.
Fact::List describe_roofs(const ShownRun& shown) {
  Fact::List roofs;
  for (const judge::Limits& limits : shown.limits) {
    Fact::Object memory;
    Fact::Object arithmetic;
    const auto add = [](Fact::Object& rates, const std::string& name, judge::Reading rate) {
      if (rate && is_drawable(*rate)) rates.push_back({name, Json(rate)});
    };
    for (const judge::Level& level : limits.levels) {
      if (level.name != "dram") add(memory, judge::level_text(level.name), level.bytes_per_second);
    }
    if (memory.empty()) add(memory, "fastest read", limits.fastest_read);
    add(memory, "DRAM", limits.rate_of("dram"));
    const auto peak = static_cast<double>(whole_number(shown.run.context["peak_bytes_per_second"]));
    if (!limits.rate_of("dram") && peak > 0) add(memory, "DRAM, in theory", peak);
    add(arithmetic, "float", limits.float_flops);
    add(arithmetic, "double", limits.double_flops);
    roofs.push_back(tuple_of({limits.space, Fact{memory}, Fact{arithmetic}}));
    if (!shown.run.is_profile()) break;
  }
  return roofs;
}

Fact::List describe_verdicts(const Run& run) {
  Fact::List verdicts;
  for (const Fact& entry : run.context["verdict"].list()) {
    if (entry["part"].is_null()) continue;
    verdicts.push_back(
        tuple_of({entry["verdict"].text(), entry["part"].text(), texts_in(entry["reasons"])}));
  }
  return verdicts;
}

Fact::List describe_rankings(const ShownRun& shown) {
  Fact::List rankings;
  for (const Fact& ranking : shown.run.context["advice"]["rankings"].list()) {
    Fact::List choices;
    for (const Fact& entry : ranking["entries"].list()) {
      const auto place = shown.chosen.find(entry["name"].text());
      if (place == shown.chosen.end()) continue;
      Fact::List choice = {Json(entry["choice"].text()), Json(place->second)};
      for (const char* key : {"place", "seconds", "least_seconds", "most_seconds", "gain"}) {
        const double number = entry[key].number().value_or(0);
        if (number <= 0 || number >= 1e12) {
          throw UsageError(fmt::format("{}: the advice on {} has no '{}' between 0 and 1e12",
                                       shown.run.path, place->first, key));
        }
        choice.push_back({number});
      }
      choices.push_back({choice});
    }
    rankings.push_back(tuple_of({ranking["subject"].text(), ranking["baseline"].text(), choices}));
  }
  return rankings;
}

Fact::List describe_traces(const FoundTraces& found, const Run& run) {
  Fact::List traces;
  for (const PowerTrace& trace : found.traces) {
    Fact::List samples;
    for (const auto& [seconds, watts, in_window] : trace.samples) {
      samples.push_back(tuple_of({seconds, watts, in_window}));
    }
    traces.push_back(tuple_of({trace.result - run.cases.data(), trace.kernel, samples}));
  }
  return traces;
}

FoundTraces traces_of(const ShownRun& shown, const std::string& given_folder) {
  const bool is_given = !given_folder.empty();
  const std::string folder = is_given ? given_folder : recorded_trace_folder(shown.run).string();
  if (folder.empty()) return {};
  FoundTraces found = find_traces(shown.run, folder);
  if (is_given && !found.problem.empty()) throw UsageError("--traces: " + found.problem);
  std::erase_if(found.traces, [&shown](const PowerTrace& trace) {
    return !shown.chosen.contains(trace.result->name);
  });
  const auto is_traced = [&shown](const CaseResult& result) {
    return result.counters.contains("watts") && shown.chosen.contains(result.name);
  };
  if (std::ranges::none_of(shown.run.cases, is_traced)) found.problem.clear();
  return found;
}

// Takes only numbers from the file, so that the result may be shown to others. A series that has
// none is left out.
Fact::List describe_timelines(const Run& run) {
  constexpr std::size_t most_devices = 256;
  const Fact& soak = run.context["soak"];
  const double seconds = soak["interval_seconds"].number().value_or(0);
  if (soak.is_null()) return {};
  if (seconds <= 0 || !is_drawable(seconds) || soak["devices"].list().size() > most_devices) {
    throw UsageError(
        fmt::format("{}: 'soak' needs 'interval_seconds' above 0, and at most {} 'devices'",
                    run.path, most_devices));
  }
  Fact::List timelines;
  for (const Fact& device : soak["devices"].list()) {
    Fact::Object series;
    for (const auto& [name, entries] : device["series"].members()) {
      Fact::List values;
      for (const Fact& entry : entries.list()) {
        const auto value = entry.number();
        values.push_back(value >= 0 && is_drawable(value.value_or(0)) ? Json(value) : Fact());
      }
      if (!std::ranges::all_of(values, &Fact::is_null)) series.push_back({name, Fact{values}});
    }
    const bool is_gpu = !device["gpu"].is_null();
    const std::string name = is_gpu ? fmt::format("GPU {}", whole_number(device["gpu"]))
                                    : fmt::format("node {}", whole_number(device["numa_node"]));
    timelines.push_back(tuple_of({name, is_gpu, seconds, Fact{series}}));
  }
  return timelines;
}

}  // namespace

ShownRun::ShownRun(const Run& whole, const Run& filtered, const std::string& trace_folder)
    : run(whole), timelines(describe_timelines(whole)), limits(judge::measured_limits(whole)) {
  for (const CaseResult& result : run.cases) all[result.name] = index_of(result);
  for (const CaseResult& result : filtered.cases) chosen[result.name] = all[result.name];
  traces = traces_of(*this, trace_folder);
}

Fact describe_run(const ShownRun& shown) {
  const Run& run = shown.run;
  const Fact& context = run.context;
  Fact::List nodes;
  for (const Fact& node : context["host_nodes"].list()) {
    nodes.push_back(tuple_of({whole_number(node["node"]), whole_number(node["memory_bytes"])}));
  }
  Fact::List caches;
  for (const auto& [level, bytes, instances] : run.caches) {
    caches.push_back(tuple_of({level, bytes, instances}));
  }
  Fact::List ranks;
  for (const judge::Rank& rank : run.ranks) {
    ranks.push_back(tuple_of({rank.number, rank.host, rank.device_name, rank.describe()}));
  }
  const std::set<const CaseResult*> saturating = saturating_cases(run);
  Fact::List cases;
  for (const CaseResult& result : run.cases) {
    cases.push_back(describe_case(run, result, saturating.contains(&result)));
  }
  std::set<std::size_t> chosen;
  for (const auto& [name, place] : shown.chosen) chosen.insert(place);
  return object_of({{"name", run.name},
                    {"summary", run.summary()},
                    {"host", context["host_name"].text()},
                    {"date", context["date"].text()},
                    {"device_name", context["device_name"].text()},
                    {"gpu_name", context["gpu_name"].text()},
                    {"on_gpu", run.on_gpu()},
                    {"predicted", run.predicted()},
                    {"profiled", run.is_profile()},
                    {"complete", run.complete()},
                    {"debug_build", context["build_type"].text() == "Debug"},
                    {"threads", whole_number(context["threads"])},
                    {"host_threads", whole_number(context["host_threads"])},
                    {"device_memory_bytes", whole_number(context["device_memory_bytes"])},
                    {"host_memory_bytes", whole_number(context["host_memory_bytes"])},
                    {"peak_bytes_per_second", whole_number(context["peak_bytes_per_second"])},
                    {"node_memory_bytes", nodes},
                    {"caches", caches},
                    {"ranks", ranks},
                    {"cases", chosen},
                    {"all_cases", cases},
                    {"misses", describe_findings(shown, run.misses)},
                    {"undecided", describe_findings(shown, run.undecided)},
                    {"verdicts", describe_verdicts(run)},
                    {"recommendation", context["advice"]["recommendation"].text()},
                    {"findings", texts_in(context["findings"])},
                    {"caveats", texts_in(context["caveats"])},
                    {"roofs", describe_roofs(shown)},
                    {"rankings", describe_rankings(shown)},
                    {"timelines", shown.timelines},
                    {"traces", describe_traces(shown.traces, run)},
                    {"trace_problem", printable(shown.traces.problem)}});
}

}  // namespace memstrata::analysis
