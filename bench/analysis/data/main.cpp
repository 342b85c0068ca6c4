// Prints what bench-report draws, as JSON. Only bench-report starts it, as
//   bench-report-data FILTER RESULT TRACES [RESULT TRACES]...
// where FILTER and TRACES may be empty.

#include <algorithm>
#include <iostream>
#include <set>

#include "bench/analysis/data/privacy.hpp"
#include "bench/analysis/data/run_description.hpp"
#include "bench/judge/matching.hpp"
#include "bench/judge/reading.hpp"
#include "bench/judge/selection.hpp"
#include "bench/judge/text.hpp"
#include "core/base/errors.hpp"
#include "core/base/log.hpp"

namespace memstrata::analysis {
namespace {

using judge::CaseResult;
using judge::Run;

struct ResultInput {
  std::string path;
  std::string trace_folder;
};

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
    cases.push_back(tuple_of({run, runs[run].index_of(*row[run]), own_sizes(row, *row[run])}));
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

// Returns the runs, and their cases lined up in rows. Throws UsageError.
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
    shown.emplace_back(runs[n], filtered[n], inputs[n].trace_folder);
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

}  // namespace
}  // namespace memstrata::analysis

int main(int argc, char** argv) {
  using namespace memstrata;
  return Log{"bench-report"}.exit_code_of([&] {
    if (argc < 4 || argc % 2 != 0) throw UsageError("this program is a part of bench-report");
    std::vector<analysis::ResultInput> inputs;
    for (int word = 2; word < argc; word += 2) inputs.push_back({argv[word], argv[word + 1]});
    std::cout << describe_results(inputs, judge::Filter(argv[1], "--filter")).to_json() << '\n';
    return exit_code::passed;
  });
}
