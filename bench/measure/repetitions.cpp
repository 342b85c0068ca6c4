#include "bench/measure/repetitions.hpp"

#include <benchmark/benchmark.h>

#include <ctime>
#include <deque>
#include <map>
#include <ostream>
#include <utility>

#include "bench/measure/workers.hpp"
#include "core/base/errors.hpp"
#include "core/base/text.hpp"
#include "core/cuda/device.hpp"

namespace memstrata {
namespace {

struct SilentReporter final : benchmark::BenchmarkReporter {
  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& /*runs*/) override {}
};

double thread_cpu_seconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

// Google Benchmark asks for a single iteration and is given the whole batch, since its own search
// for a count has no limit in wall time. `settled` is the count of earlier repetitions, or 0.
Outcome repeat(const Case& planned, bool afresh, std::int64_t settled, benchmark::State& state,
               CaseRunner& runner, Leader& leader, const Listener& listener) {
  listener.started(planned, "");
  leader.announce(planned, afresh);
  const std::int64_t iterations = leader.agree(runner.prepare(planned, afresh), settled);
  double cpu_seconds = 0;
  while (state.KeepRunningBatch(iterations))
    cpu_seconds += time_with_cpu_seconds(runner, iterations);
  Outcome outcome = leader.merge(
      planned, runner.finish([&](const std::string& step) { listener.started(planned, step); }));
  outcome.iterations = iterations;
  outcome.cpu_seconds = cpu_seconds;
  for (const auto& [name, counted] : state.counters) {
    outcome.counters[name] = counted.value / static_cast<double>(iterations);
  }
  return outcome;
}

using CaseList = std::vector<const Case*>;

// Returns how many of a case's repetitions have run when that round ends.
int end_of_round(int round, int rounds, const Options& options) {
  return options.repetitions * round / rounds;
}

int rounds_of(const Case& planned, const Options& options) {
  return std::min(options.repetitions, planned.effort.rounds);
}

// Collects the outcomes of each case, and passes them on.
class Collector {
 public:
  Collector(std::size_t cases, const Options& options, const Listener& listener)
      : options_(options), listener_(listener), outcomes_(cases) {}

  const std::vector<Outcome>& of(const Case& planned) const { return outcomes_[planned.index]; }

  // An outcome that did not pass is the case's last.
  bool has_stopped(const Case& planned) const {
    return !of(planned).empty() && of(planned).back().status != Status::passed;
  }

  void add(const Case& planned, Outcome outcome, bool ends_round) {
    if (planned.shrunk_into_cache) outcome.counters["shrunk_into_cache"] = 1;
    outcomes_[planned.index].push_back(std::move(outcome));
    const bool finished = has_stopped(planned) || std::ssize(of(planned)) == options_.repetitions;
    if (ends_round || finished) listener_.measured(planned, of(planned), finished);
  }

 private:
  const Options& options_;
  const Listener& listener_;
  std::vector<std::vector<Outcome>> outcomes_;
};

// Measures cases in a worker on another GPU, from its construction on.
class OtherGpu {
 public:
  OtherGpu(const CaseList& cases, const Options& options, const WorkerPlace& place)
      : worker_(options, place) {
    for (int round = 1; round <= options.repetitions; ++round) {
      for (const Case* planned : cases) {
        const int rounds = rounds_of(*planned, options);
        if (round > rounds) continue;
        const int first = end_of_round(round - 1, rounds, options);
        for (int repetition = first; repetition < end_of_round(round, rounds, options);
             ++repetition)
          orders_.push_back({planned, repetition == first});
      }
    }
    worker_.send(orders_);
  }

  void collect(Collector& collector, const Listener& listener) {
    for (const Order& order : orders_) {
      const bool has_stopped = collector.has_stopped(*order.planned);
      if (!has_stopped) listener.started(*order.planned, "");
      Outcome outcome = worker_.receive();
      if (!has_stopped) collector.add(*order.planned, std::move(outcome), true);
    }
  }

 private:
  Worker worker_;
  std::vector<Order> orders_;
};

// Measures cases in this process and on its ranks. They must all have the same number of rounds.
void run_rounds(const CaseList& cases, const Options& options, CaseRunner& runner, Leader& leader,
                Collector& collector, const Listener& listener) {
  int first = 0;  // The round runs the repetitions from this one to before `end`.
  int end = 0;
  const auto body = [&](benchmark::State& state) {
    const Case& planned = *cases[state.range(0)];
    if (listener.reason_to_leave_out && !planned.obstacle && collector.of(planned).empty()) {
      if (const Problem reason = listener.reason_to_leave_out(planned)) {
        collector.add(planned, {Status::skipped, *reason}, true);
      }
    }
    if (leader.lost_a_rank() || collector.has_stopped(planned)) {
      while (state.KeepRunning()) {
      }
      return;
    }
    const std::vector<Outcome>& so_far = collector.of(planned);
    const std::int64_t settled = so_far.empty() ? 0 : so_far.back().iterations;
    const std::int64_t repetition = std::ssize(so_far);
    collector.add(planned,
                  repeat(planned, repetition == first, settled, state, runner, leader, listener),
                  repetition + 1 == end);
  };
  SilentReporter silent;
  std::ostream nowhere(nullptr);  // This drops its advice against so many arguments.
  silent.SetErrorStream(&nowhere);
  const int rounds = rounds_of(*cases.front(), options);
  for (int round = 1; round <= rounds; ++round) {
    first = std::exchange(end, end_of_round(round, rounds, options));
    // One benchmark serves all cases, since for each Google Benchmark copies the list of the
    // others. NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): Google Benchmark owns it.
    benchmark::RegisterBenchmark("case", body)
        ->DenseRange(0, std::ssize(cases) - 1)
        ->Iterations(1)
        ->Repetitions(end - first);
    benchmark::RunSpecifiedBenchmarks(&silent);
    benchmark::ClearRegisteredBenchmarks();
  }
}

}  // namespace

double time_with_cpu_seconds(CaseRunner& runner, std::int64_t iterations) {
  const double before = thread_cpu_seconds();
  runner.time(iterations);
  return thread_cpu_seconds() - before;
}

void start_google_benchmark(const Options& options) {
  // The first ones undo what its environment variables might say: they were read already.
  std::vector<std::string> words = {options.command_line.front(),
                                    "--benchmark_filter=all",
                                    "--benchmark_list_tests=false",
                                    "--benchmark_out=",
                                    "--benchmark_format=console",
                                    "--benchmark_out_format=json",
                                    "--benchmark_time_unit=ns",
                                    "--benchmark_color=auto",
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

void run_cases(const std::vector<Case>& cases, const Options& options, const std::string& binding,
               CaseRunner& runner, Leader& leader, const Listener& listener) {
  Collector collector(cases.size(), options, listener);
  const auto run_here = [&](bool at_once) {
    std::map<int, CaseList, std::greater<>> by_rounds;
    for (const Case& planned : cases) {
      if (planned.at_once != at_once || (at_once && planned.gpu)) continue;
      by_rounds[rounds_of(planned, options)].push_back(&planned);
    }
    for (const auto& [rounds, listed] : by_rounds) {
      run_rounds(listed, options, runner, leader, collector, listener);
    }
  };
  std::map<int, CaseList> by_gpu;
  for (const Case& planned : cases) {
    if (planned.at_once && planned.gpu) by_gpu[*planned.gpu].push_back(&planned);
  }
  // A worker and this process would count each other as other work on a GPU, or lock each other
  // out. So the workers start once this process has left their GPUs, and end before it returns
  // there.
  if (!by_gpu.empty()) {
    runner.release();
    if constexpr (has_native_cuda) cuda::close_other_devices();
  }
  std::deque<OtherGpu> others;
  for (const auto& [gpu, listed] : by_gpu)
    others.emplace_back(listed, options, WorkerPlace{gpu, binding});
  run_here(true);
  for (OtherGpu& other : others) other.collect(collector, listener);
  others.clear();
  run_here(false);
}

}  // namespace memstrata
