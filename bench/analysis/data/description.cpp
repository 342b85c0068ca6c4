#include "bench/analysis/data/description.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "bench/analysis/data/privacy.hpp"
#include "bench/analysis/data/traces.hpp"
#include "bench/judge/matching.hpp"
#include "bench/judge/reading.hpp"
#include "bench/judge/text.hpp"
#include "core/base/errors.hpp"
#include "core/base/statistics.hpp"
#include "core/base/text.hpp"

namespace memstrata::analysis {
namespace {

using judge::CaseResult;
using judge::Fact;
using judge::Run;

// Converts numbers, texts, and optionals and vectors of those.
struct Json : Fact {
  Json(Fact fact) : Fact(std::move(fact)) {}  // NOLINT(*-explicit-*): all of these are conversions.

  template <class Value>
  Json(const Value& from) {  // NOLINT(*-explicit-*)
    if constexpr (std::is_convertible_v<Value, std::string_view>) {
      value = std::string(from);
    } else if constexpr (requires { from.has_value(); }) {
      if (from) value = *from;
    } else if constexpr (requires { from.begin(); }) {
      List& items = value.emplace<List>();
      for (const auto& item : from) items.push_back(Json(item));
    } else {
      value = from;
    }
  }
};

Fact tuple_of(std::initializer_list<Json> items) {
  return {Fact::List(items.begin(), items.end())};
}

Fact object_of(std::initializer_list<std::pair<std::string, Json>> members) {
  Fact::Object object;
  for (const auto& [key, value] : members) object.push_back({key, value});
  return {std::move(object)};
}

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

using CasePlaces = std::map<std::string, std::size_t>;  // Its keys are the names in the file.

// A run, with what the filter keeps of it and with its traces.
struct ShownRun {
  const Run& run;
  CasePlaces all;
  CasePlaces chosen;
  FoundTraces traces;

  std::size_t place_of(const CaseResult& result) const { return &result - run.cases.data(); }
};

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
                    {"counters", Fact{counters}},
                    {"flags", result.flags()},
                    {"notes", run.notes(result)},
                    {"credible", result.credible()},
                    {"share_of_limit", result.share_of_limit()},
                    {"saturates", saturates},
                    {"rank_values", rank_values},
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

Fact::List describe_verdicts(const Run& run) {
  Fact::List verdicts;
  for (const Fact& entry : run.context["verdict"].list()) {
    std::vector<std::string> reasons;
    for (const Fact& reason : entry["reasons"].list()) reasons.push_back(reason.text());
    if (entry["part"].is_null()) continue;
    verdicts.push_back(tuple_of({entry["verdict"].text(), entry["part"].text(), reasons}));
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
                    {"rankings", describe_rankings(shown)},
                    {"traces", describe_traces(shown.traces, run)},
                    {"trace_problem", printable(shown.traces.problem)}});
}

// This is Pennycook's metric: the harmonic mean of the shares of each machine's own limit.
std::optional<double> portability(const judge::LinedUp& row) {
  double sum = 0;
  for (const CaseResult* result : row) {
    const auto share = result == nullptr ? std::nullopt : result->share_of_limit();
    if (!share) return std::nullopt;
    sum += 1 / *share;
  }
  return static_cast<double>(row.size()) / sum;
}

Fact describe_row(const judge::LinedUp& row, const std::string& title,
                  const std::vector<ShownRun>& runs, bool machines_differ) {
  const std::vector<std::string> differing = judge::differing_axes(row);
  Fact::List cases;
  Fact::List resized;
  std::set<std::string> choices;
  for (std::size_t run = 0; run < row.size(); ++run) {
    if (row[run] == nullptr) continue;
    cases.push_back(tuple_of({run, runs[run].place_of(*row[run]), own_sizes(row, *row[run])}));
    for (const std::string& name : differing) {
      const judge::AxisValue* axis = row[run]->axis(name);
      if (axis != nullptr && axis->freedom == judge::Freedom::choice) choices.insert(name);
    }
    for (std::size_t other = 0; other < row.size(); ++other) {
      if (judge::is_resized({row[run], row[other]})) resized.push_back(tuple_of({run, other}));
    }
  }
  return object_of({{"cases", cases},
                    {"title", title},
                    {"short_title", judge::titles({row}).front()},
                    {"choices", choices},
                    {"resized", resized},
                    {"portability", machines_differ ? portability(row) : std::nullopt}});
}

// A folder that the user named must hold this run's traces and no other's.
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

}  // namespace

Fact describe_results(const std::vector<ResultInput>& inputs, const judge::Filter& filter) {
  std::vector<std::string> paths;
  paths.reserve(inputs.size());
  for (const ResultInput& input : inputs) paths.push_back(input.path);
  std::vector<Run> runs = judge::read_runs(paths);

  // The filter, the traces and the line-up go by the text of the files, before any is left out.
  std::vector<Run> filtered = runs;
  std::vector<ShownRun> shown;
  std::vector<const Run*> pointers;
  for (std::size_t n = 0; n < runs.size(); ++n) {
    filter.apply(filtered[n]);
    shown.push_back({runs[n], {}, {}, {}});
    ShownRun& own = shown.back();
    for (const CaseResult& result : runs[n].cases) own.all[result.name] = own.place_of(result);
    for (const CaseResult& result : filtered[n].cases)
      own.chosen[result.name] = own.all[result.name];
    own.traces = traces_of(own, inputs[n].trace_folder);
    pointers.push_back(&runs[n]);
  }
  std::vector<judge::LinedUp> rows = judge::line_up(filtered);
  for (judge::LinedUp& row : rows) {
    for (std::size_t n = 0; n < runs.size(); ++n) {
      if (row[n] != nullptr) row[n] = &runs[n].cases[shown[n].chosen.at(row[n]->name)];
    }
  }
  const bool machines_differ = std::ranges::any_of(
      runs, [&runs](const Run& run) { return judge::machines_differ(runs.front(), run); });
  redact(runs);

  Fact::List described_runs;
  for (const ShownRun& run : shown) described_runs.push_back(describe_run(run));
  const std::vector<std::string> titles = judge::titles(rows);
  Fact::List described_rows;
  for (std::size_t n = 0; n < rows.size(); ++n) {
    described_rows.push_back(describe_row(rows[n], titles[n], shown, machines_differ));
  }
  Fact::Object flags;
  for (const auto& [counter, note, meaning] : judge::known_flags)
    flags.push_back({std::string(counter), Json(meaning)});
  return object_of({{"runs", described_runs},
                    {"rows", described_rows},
                    {"machines_differ", machines_differ},
                    {"flags", Fact{flags}},
                    {"contexts", judge::contexts_side_by_side(pointers)},
                    {"differences", judge::context_differences(pointers)}});
}

}  // namespace memstrata::analysis
