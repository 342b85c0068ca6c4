// Runs programs on a simulated GPU, and compares the estimated bytes with the true ones.

#include <map>
#include <utility>

#include "bench/profile/tool/recorder.hpp"
#include "tests/bench/profile/tool/records.hpp"

namespace memstrata::profile {
namespace {

constexpr std::uint64_t ns_per_ms = 1'000'000;

struct SimulatedKernel {
  std::string label;
  std::uint64_t threads, ns;
  double dram_bytes;
};

// As on a real GPU, a sample costs 1 ms, times come in batches, and counts come later still.
class SimulatedRun {
 public:
  explicit SimulatedRun(double budget = default_budget)
      : recorder_(folder_.path(), true, budget, now_ns) {}

  void launch(const SimulatedKernel& kernel) {
    const std::uint32_t correlation = ++last_correlation_;
    const std::uint64_t id =
        recorder_.begin_kernel(EntryKind::parallel_for, kernel.label, "Cuda", now_ns);
    const bool sampled = recorder_.launch({correlation, "cuda", 1, kernel.threads, true}, now_ns);
    const Interval before = pass(sampled ? ns_per_ms / 2 : 0);
    operations_.push_back(
        {.correlation = correlation, .interval = pass(kernel.ns), .threads = kernel.threads});
    if (sampled) {
      const Interval after = pass(ns_per_ms / 2);
      const Interval cuptis_kernel{after.start_ns, after.start_ns + 80'000};
      operations_.push_back({.correlation = correlation, .interval = cuptis_kernel, .threads = 1});
      recorder_.gpu_calls().sampled(correlation, before, after);
      counts_[correlation] = {.dram_read_bytes = kernel.dram_bytes};
      sample_times[kernel.label].push_back(now_ns);
    }
    recorder_.end_kernel(id, now_ns);
    true_bytes_[kernel.label] += kernel.dram_bytes;
    if (operations_.size() >= 100) recorder_.gpu_calls().complete(std::exchange(operations_, {}));
  }

  Record finish() {
    for (const auto& [correlation, counts] : std::exchange(counts_, {})) {
      recorder_.gpu_calls().counted(correlation, counts);
    }
    recorder_.gpu_calls().complete(std::exchange(operations_, {}));
    return folder_.records().at(0);
  }

  // Returns the estimate of a label's bytes as a multiple of the truth.
  double accuracy(const std::string& label) {
    return entry_of(finish(), label).totals.counts.dram_read_bytes / true_bytes_.at(label);
  }

  std::uint64_t now_ns = 1;
  std::map<std::string, std::vector<std::uint64_t>> sample_times;

 private:
  Interval pass(std::uint64_t ns) {
    now_ns += ns;
    return {now_ns - ns, now_ns};
  }

  RecordFolder folder_;
  Recorder recorder_;
  std::uint32_t last_correlation_ = 0;
  std::vector<GpuOperation> operations_;
  std::map<std::uint32_t, Counts> counts_;
  std::map<std::string, double> true_bytes_;
};

TEST(Sampling, SpreadsOverTheRunWithinItsBudgetAndLeavesTimesAlone) {
  SimulatedRun run;
  for (int step = 0; step < 5000; ++step) {
    run.launch({"frequent", 1000, ns_per_ms, 3e9});
    if (step % 500 == 499) run.launch({"rare", 1000, ns_per_ms, 1e9});
  }
  run.launch({"last", 1000, ns_per_ms, 2e9});

  const Record record = run.finish();
  EXPECT_LT(record.header.sampling_ns, default_budget * static_cast<double>(run.now_ns));
  EXPECT_EQ(record.header.busy_ns + record.header.sampling_ns, run.now_ns - 1);
  const Totals frequent = entry_of(record, "frequent").totals;
  EXPECT_EQ(frequent.squared_ns, 5000.0 * ns_per_ms * ns_per_ms);
  EXPECT_EQ(frequent.ns, 5000 * ns_per_ms);
  EXPECT_EQ(frequent.gap_ns, 0U);
  std::array<int, 5> fifths{};
  for (const std::uint64_t ns : run.sample_times["frequent"]) ++fifths.at(5 * ns / run.now_ns);
  EXPECT_GE(std::ranges::min(fifths), 3);
  EXPECT_GT(run.sample_times["rare"].back(), run.now_ns / 2);
  for (const char* label : {"frequent", "rare", "last"}) EXPECT_NEAR(run.accuracy(label), 1, 1e-9);
}

TEST(Sampling, StaysWithinItsBudgetWhenEveryLabelIsNew) {
  SimulatedRun run;
  for (int step = 0; step < 2000; ++step) run.launch({std::to_string(step), 1000, 100'000, 1});
  EXPECT_LE(run.finish().header.sampling_ns, Sampler::label_overdraft_ns + ns_per_ms +
                                                 default_budget * static_cast<double>(run.now_ns));
}

TEST(Sampling, TakesNoSampleWithoutABudget) {
  SimulatedRun run(0);
  run.launch({"axpy", 1000, ns_per_ms, 1});
  EXPECT_TRUE(run.sample_times.empty());
}

TEST(Sampling, ReplacesTheSampleOfAColdFirstLaunch) {
  SimulatedRun run;
  run.launch({"cached", 1000, 7000, 1e7});
  for (int step = 0; step < 999; ++step) run.launch({"cached", 1000, 5000, 1e6});
  EXPECT_NEAR(run.accuracy("cached"), 1, 0.01);
}

// The coarse levels stay in the cache, so no single rate fits all. A reduction has one grid for
// all.
TEST(Sampling, CountsEachLevelOfAMultigridCycle) {
  for (const bool same_grid : {false, true}) {
    SimulatedRun run;
    for (int cycle = 0; cycle < 100; ++cycle) {
      for (const unsigned level : {3U, 2U, 3U, 2U, 3U, 3U, 1U, 2U, 3U, 3U, 2U, 1U, 0U}) {
        const std::uint64_t size = std::uint64_t{1} << (24 - 3 * level);
        const double dram_bytes = level == 0 ? 16.0 * static_cast<double>(size) : 0;
        run.launch({"dot", same_grid ? 1000 : size, 3000 + size / 100, dram_bytes});
      }
    }
    EXPECT_NEAR(run.accuracy("dot"), 1, 0.01) << same_grid;
  }
}

TEST(Sampling, FollowsWorkThatGrowsSteadily) {
  SimulatedRun run;
  for (std::uint64_t step = 1; step <= 2000; ++step) {
    run.launch({"growing", 1000, 500 * step, 1e6 * static_cast<double>(step)});
  }
  EXPECT_NEAR(run.accuracy("growing"), 1, 0.05);
}

}  // namespace
}  // namespace memstrata::profile
