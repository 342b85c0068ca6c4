#include "bench/measure/runner.hpp"

#include <benchmark/benchmark.h>

#include <cmath>
#include <functional>
#include <optional>

#include "bench/measure/mpi/merge.hpp"
#include "core/base/errors.hpp"
#include "core/base/text.hpp"

namespace memstrata {
namespace {

using Run = benchmark::BenchmarkReporter::Run;

// A case across its repetitions. Google Benchmark is never told of a failure: it mishandles
// repetitions that differ in that, and its versions report one differently.
struct Progress {
  const Case* source = nullptr;
  std::optional<Row> verdict;  // a failure or a skip, which stands for all repetitions
  std::int64_t iterations = 0;
  bool abandoned = false;  // a rank was lost before it had all its repetitions
  std::vector<Spread> spreads;
  std::vector<Row> rows;
};

Row to_row(const Case& source, const Run& run) {
  Row row{.source = &source,
          .statistic = run.aggregate_name,
          .repetitions = run.repetitions,
          .repetition = run.repetition_index,
          .iterations = run.iterations};
  const double divisor = row.is_relative() ? 1 : static_cast<double>(run.iterations);
  row.seconds = run.real_accumulated_time / divisor;
  row.cpu_seconds = run.cpu_accumulated_time / divisor;
  for (const auto& [name, counter] : run.counters) {
    if (std::isfinite(counter.value)) row.counters[name] = counter.value;
  }
  if (!row.statistic.empty()) {
    std::erase_if(row.counters, [](const auto& counter) { return is_mask(counter.first); });
  }
  return row;
}

// Gets each case's repetitions, and then their statistics if there are several.
class Collector final : public benchmark::BenchmarkReporter {
 public:
  Collector(std::vector<Progress>& cases, Report& report, double tolerance)
      : cases_(cases), report_(report), tolerance_(tolerance) {}

  bool ReportContext(const Context& /*context*/) override { return true; }

  void ReportRuns(const std::vector<Run>& runs) override {
    if (runs.empty()) return;
    Progress& progress = cases_.at(runs.front().family_index);
    if (progress.abandoned) return;
    for (const Run& run : runs) {
      Row& row = progress.rows.emplace_back(to_row(*progress.source, run));
      if (progress.spreads.empty() || progress.verdict) continue;
      if (row.statistic.empty()) {
        row.spread = progress.spreads.at(row.repetition);
      } else if (row.statistic == "mean" || row.statistic == "median") {
        row.spread = spread_over(progress.spreads, row.statistic == "median", tolerance_);
      }
    }
    if (runs.size() > 1 && runs.front().run_type == Run::RT_Iteration) return;
    report_.add(progress.verdict ? std::vector{*progress.verdict} : std::move(progress.rows));
  }

 private:
  std::vector<Progress>& cases_;
  Report& report_;
  double tolerance_;
};

// One repetition. Google Benchmark asks for a single iteration and is given the whole batch, since
// with manual time its own search for a count has no limit in wall time.
void repeat(Progress& progress, benchmark::State& state, Performer& performer, Leader& leader,
            Report& report) {
  const Case& one = *progress.source;
  if (leader.lost_a_rank()) progress.abandoned = !progress.verdict;
  if (leader.lost_a_rank() || progress.verdict) {
    while (state.KeepRunning()) {
    }
    return;
  }
  report.begin(one);
  leader.announce(one);
  progress.iterations = leader.agree(performer.prepare(one), progress.iterations);
  while (state.KeepRunningBatch(progress.iterations)) performer.time(progress.iterations);
  const Outcome outcome = leader.merge(
      one, performer.conclude([&](const std::string& step) { report.begin(one, step); }));

  state.SetIterationTime(outcome.seconds);
  for (const auto& [name, value] : outcome.counters) state.counters[name] = value;
  if (outcome.spread) progress.spreads.push_back(*outcome.spread);
  if (outcome.status == Status::passed) return;
  progress.verdict = Row{.source = &one, .status = outcome.status, .message = outcome.message};
  progress.verdict->spread = outcome.spread;
  for (const auto& counter : outcome.counters) {
    if (counter.first.starts_with("rank_")) progress.verdict->counters.insert(counter);
  }
}

}  // namespace

void start_google_benchmark(const Options& options) {
  // The first ones undo what its environment variables might say: they were read already.
  std::vector<std::string> words = {options.command_line.front(),
                                    "--benchmark_filter=all",
                                    "--benchmark_list_tests=false",
                                    "--benchmark_out=",
                                    "--benchmark_min_warmup_time=0",
                                    "--benchmark_report_aggregates_only=false",
                                    "--benchmark_display_aggregates_only=false"};
  words.insert(words.end(), options.benchmark_arguments.begin(), options.benchmark_arguments.end());
  std::vector<char*> pointers(words.size() + 1);
  std::transform(words.begin(), words.end(), pointers.begin(),
                 [](std::string& word) { return word.data(); });
  int count = static_cast<int>(words.size());
  benchmark::Initialize(&count, pointers.data());
  if (count > 1) throw UsageError("Google Benchmark refuses " + quoted_input(pointers[1]));
}

void run_cases(const std::vector<Case>& cases, const Options& options, Performer& performer,
               Leader& leader, Report& report) {
  std::vector<Progress> progress(cases.size());
  for (std::size_t c = 0; c < cases.size(); ++c) {
    Progress& one = progress[c];
    one.source = &cases[c];
    const auto body = [&](benchmark::State& state) {
      repeat(one, state, performer, leader, report);
    };
    // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): Google Benchmark owns it.
    benchmark::RegisterBenchmark(cases[c].name.c_str(), body)
        ->UseManualTime()
        ->Iterations(1)
        ->Repetitions(options.repetitions);
  }
  Collector collector(progress, report, options.tolerance);
  benchmark::RunSpecifiedBenchmarks(&collector);
  benchmark::ClearRegisteredBenchmarks();
}

}  // namespace memstrata
