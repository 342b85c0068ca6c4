#include "bench/report/summary.hpp"

#include <gmock/gmock.h>

#include <cstdlib>

#include "bench/judge/reading.hpp"
#include "bench/report/progress.hpp"
#include "core/base/console.hpp"
#include "core/base/units.hpp"
#include "tests/support/machines.hpp"
#include "tests/support/planning.hpp"

namespace memstrata {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

judge::Run shipped_h100() {
  const char* const path = std::getenv("H100_RESULT");
  return judge::read_run(path != nullptr ? path : "H100_RESULT is not set");
}

judge::CaseResult& dram_case(judge::Run& run, const std::string& family) {
  return *std::ranges::find_if(run.cases, [&family](const judge::CaseResult& result) {
    return result.name.starts_with(family + "/level:dram/");
  });
}

TEST(Summary, GivesEachLevelAndTheLinkOfAGpu) {
  judge::Run run = shipped_h100();
  const std::string text = summary_text(run, {}, true);
  const std::string read =
      format_number(dram_case(run, "Bandwidth").median("bytes_per_second") / 1e9);
  const std::string latency = format_number(dram_case(run, "Latency").median("latency_ns"));
  EXPECT_THAT(text, ContainsRegex("DRAM +85.02 GB +" + read + " +9.% +" + latency));
  EXPECT_THAT(text, ContainsRegex("shared memory +132 x 228 KiB .*\n  L1 .*\n  L2 +50 MiB "));
  // In this file a kernel copies faster, at 50.41 GB/s, but only the copy engine's row has a peak.
  EXPECT_THAT(text, HasSubstr("PCIe 5.0 x16  to the GPU 49.52 GB/s (79% of peak), from it 53.09"));
  EXPECT_THAT(text, Not(HasSubstr("Kokkos_ENABLE_CUDA")));
  EXPECT_THAT(text, Not(HasSubstr("did not fit")));
  EXPECT_TRUE(fits_console(text));
}

TEST(Summary, ShowsWhatIsUnknownOrDoubtful) {
  judge::Run run = shipped_h100();
  for (judge::CaseResult& result : run.cases) {
    result.counters.erase("disturbed");
    if (result.family == "Bandwidth") result.sample.reset();
  }
  dram_case(run, "Bandwidth").status = judge::Status::failed;
  dram_case(run, "Latency").counters["disturbed"] = 1;
  const std::string text = summary_text(run, {}, true);
  EXPECT_THAT(text, ContainsRegex("DRAM +85.02 GB +- +- +[0-9.]+  see the warning\n"));
  EXPECT_THAT(text, HasSubstr("Warning: 1 case failed"));
  EXPECT_THAT(text, ContainsRegex("Warning: 1 of [0-9]+ cases: disturbed"));
}

TEST(Summary, SaysHowToMeasureAGpuThatTheRunLeftOut) {
  const judge::Run run = judge::parse_run(
      R"({"context": {"memstrata_format": 1, "backend": "openmp", "threads": 2},
          "benchmarks": [{"name": "A", "run_name": "A", "verified": 1, "real_time": 1,
                          "figure": "bytes_per_second", "figure_unit": "GB/s", "figure_scale": 1,
                          "figure_better": "higher", "bytes_per_second": 1}]})",
      "cpu");
  EXPECT_THAT(summary_text(run, {}, true), HasSubstr("-DKokkos_ENABLE_CUDA=ON"));
  EXPECT_TRUE(fits_console(summary_text(run, {}, true)));
  EXPECT_THAT(summary_text(run, {}, false), Not(HasSubstr("GPU")));
}

TEST(Summary, QuotesNamesInItsCommands) {
  EXPECT_THAT(next_steps("/a b's/bench", ""), HasSubstr(R"('/a b'\''s/bench' --help)"));
}

TEST(Summary, IsSavedOnlyByTheDefaultRun) {
  const auto saves = [](std::vector<std::string> words) {
    words.insert(words.begin(), "bench");
    return parse_options(words, {}, true).saves_to_new_file;
  };
  EXPECT_TRUE(saves({}));
  for (const char* word : {"Stream", "--suite=quick", "--benchmark_format=json", "--expect=a.json",
                           "--benchmark_out=a.json", "--benchmark_filter=A", "--advise=a.mtx",
                           "--benchmark_dry_run"}) {
    EXPECT_FALSE(saves({word})) << word;
  }
}

TEST(Progress, CountsWhatCanRunAndEstimatesTheTimeLeft) {
  std::vector<Case> cases = testing::plan({"Stream", "copy,mul,add,triad"}, testing::cpu_machine());
  cases[1].obstacle = "it needs a GPU";
  Progress progress(2);
  EXPECT_THAT(progress.begin(cases, cases[0], "", 0), HasSubstr("[1/3, repetition 1/2] Stream/"));
  EXPECT_THAT(progress.begin(cases, cases[2], "", 3),
              HasSubstr("[2/3, repetition 1/2, about 15 s left]"));
  progress.finish(cases, cases[2]);
  EXPECT_THAT(progress.begin(cases, cases[3], "", 120),
              HasSubstr("[3/3, repetition 1/2, about 3 min left]"));
}

}  // namespace
}  // namespace memstrata
