#include "bench/runner.hpp"

#include <benchmark/benchmark.h>

#include <cmath>
#include <functional>
#include <optional>

#include "bench/energy/setup.hpp"
#include "bench/text.hpp"
#include "core/cache_flusher.hpp"
#include "core/errors.hpp"
#include "core/host.hpp"

namespace memstrata {
namespace {

using Run = benchmark::BenchmarkReporter::Run;

// A case across its repetitions. Google Benchmark is never told of a failure: it mishandles
// repetitions that differ in that, and its versions report one differently.
struct Progress {
  const Case* source = nullptr;
  std::optional<Row> verdict;  // a failure or a skip, which stands for all repetitions
  std::int64_t iterations = 0;
  int repetition = 0;
  std::vector<Row> rows;

  void end(Row::Status status, const std::string& message) {
    verdict = Row{.source = source, .status = status, .message = message};
  }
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
    // A mask has no mean.
    std::erase_if(row.counters,
                  [](const auto& counter) { return counter.first.ends_with("_reasons"); });
  }
  return row;
}

// Gets each case's repetitions, and then their statistics if there are several.
class Collector final : public benchmark::BenchmarkReporter {
 public:
  Collector(std::vector<Progress>& cases, Report& report) : cases_(cases), report_(report) {}

  bool ReportContext(const Context& /*context*/) override { return true; }

  void ReportRuns(const std::vector<Run>& runs) override {
    if (runs.empty()) return;
    Progress& progress = cases_.at(runs.front().family_index);
    for (const Run& run : runs) progress.rows.push_back(to_row(*progress.source, run));
    if (runs.size() > 1 && runs.front().run_type == Run::RT_Iteration) return;
    report_.add(progress.verdict ? std::vector{*progress.verdict} : std::move(progress.rows));
  }

 private:
  std::vector<Progress>& cases_;
  Report& report_;
};

// Holds the one case whose buffers are allocated.
class Bench {
 public:
  using Factory = std::function<std::unique_ptr<Measurement>(Progress&)>;

  explicit Bench(Factory factory) : factory_(std::move(factory)) {}

  // One repetition. Google Benchmark asks for a single iteration and is given the whole batch,
  // since with manual time its own search for a count has no limit in wall time.
  void repeat(Progress& progress, benchmark::State& state, const EnergyProbe& probe,
              bool always_energy) {
    attempt(progress, [&] {
      if (owner_ != &progress) take_over(progress);
      if (!measurement_) return;
      if (progress.iterations == 0) progress.iterations = measurement_->planned_iterations();
      measurement_->prepare();
    });
    while (state.KeepRunningBatch(std::max<std::int64_t>(progress.iterations, 1))) {
      attempt(progress, [&] { state.SetIterationTime(measurement_->time(progress.iterations)); });
    }
    attempt(progress, [&] {
      Counters counters = measurement_->conclude();
      counters.merge(measurement_->energy(probe, always_energy));
      for (const auto& [name, value] : counters) state.counters[name] = value;
    });
  }

 private:
  template <class Step>
  static void attempt(Progress& progress, const Step& step) {
    if (progress.verdict) return;
    try {
      step();
    } catch (const std::exception& error) {
      progress.end(Row::Status::failed, error.what());
    }
  }

  void take_over(Progress& progress) {
    measurement_.reset();
    owner_ = &progress;
    measurement_ = factory_(progress);
  }

  Factory factory_;
  const Progress* owner_ = nullptr;
  std::unique_ptr<Measurement> measurement_;
};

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

Runner::Runner(const Options& options, const Backend& backend, const Sensors& sensors)
    : options_(options), backend_(backend), sensors_(sensors) {
  prepare_trace_folder(options.energy);
  const Machine machine = backend.machine();
  const auto flush = options.flush_cache ? make_cache_flusher(machine.device) : nullptr;
  const auto equip = [&](const Device& device, void (*wait)()) -> Instruments {
    return {device, wait, flush, [&sensors, is_gpu = device.is_gpu] {
              return is_gpu ? sensors.nvml().throttle_reasons() : std::nullopt;
            }};
  };
  backend_instruments_ = equip(machine.device, fence);
  native_instruments_ = equip(machine.native().device, fence_native);
}

void Runner::run(const std::vector<Case>& cases, Report& report) {
  std::shared_ptr<void> placement;
  Bench bench([&](Progress& progress) -> std::unique_ptr<Measurement> {
    const Case& next = *progress.source;
    // Other jobs may have taken memory since the plan was made.
    const Machine machine = next.native ? backend_.machine().native() : backend_.machine();
    if (const Problem shortage = memory_shortage(next.family->footprint(next.point), machine)) {
      progress.end(Row::Status::skipped, *shortage);
      return nullptr;
    }
    placement.reset();
    placement = prefer_numa_node(machine.device.numa_node);
    return std::make_unique<Measurement>(next.family->create(next.point, machine, options_.seed),
                                         instruments(next), options_.effort);
  });

  std::vector<Progress> progress(cases.size());
  for (std::size_t c = 0; c < cases.size(); ++c) {
    Progress& one = progress[c];
    one.source = &cases[c];
    if (const Problem& obstacle = cases[c].obstacle) one.end(Row::Status::skipped, *obstacle);
    const auto repeat = [&](benchmark::State& state) {
      report.begin(*one.source);
      std::string name = one.source->name;
      if (options_.repetitions > 1) name += "_run" + std::to_string(++one.repetition);
      const Instruments& own = instruments(*one.source);
      const EnergyProbe probe =
          make_energy_probe(sensors_.meter(own.device), options_.energy, own.fence, name,
                            [&](const std::string& step) { report.begin(*one.source, step); });
      bench.repeat(one, state, probe, options_.energy.every_case);
    };
    // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): Google Benchmark owns it.
    benchmark::RegisterBenchmark(cases[c].name.c_str(), repeat)
        ->UseManualTime()
        ->Iterations(1)
        ->Repetitions(options_.repetitions);
  }
  Collector collector(progress, report);
  benchmark::RunSpecifiedBenchmarks(&collector);
  benchmark::ClearRegisteredBenchmarks();
}

}  // namespace memstrata
