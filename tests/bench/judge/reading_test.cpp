#include "bench/judge/reading.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <fstream>
#include <set>
#include <sstream>

#include "bench/judge/json.hpp"
#include "tests/bench/judge/synthetic_runs.hpp"

namespace memstrata::judge {
namespace {

using synthetic::rows;
using synthetic::run_of;
using testing::ElementsAre;

TEST(Reading, FilesOfEveryReleaseOpenWhole) {
  for (const char* release : {"48cb02b", "ee11f49", "h100"}) {
    const std::string path = synthetic::test_file(fmt::format("data/released-{}.json", release));
    std::stringstream text;
    text << std::ifstream(path).rdbuf();
    const Fact written = Document(text.str()).root().to_fact();
    const judge::Run run = read_run(path);
    for (const auto& [key, fact] : written["context"].members()) {
      EXPECT_EQ(run.context[key].to_json(), fact.to_json()) << path;
    }
    std::set<std::string> names;
    for (const Fact& row : written["benchmarks"].list()) {
      const CaseResult* const result = run.find(*names.insert(row["run_name"].text()).first);
      ASSERT_NE(result, nullptr) << path;
      EXPECT_EQ(result->status, row["skipped"].is_null() ? Status::passed : Status::skipped);
      const bool stands =
          row["repetitions"].number() == 1 || row["aggregate_name"].text() == "median";
      if (!stands || result->status != Status::passed) continue;
      for (const auto& [key, fact] : row.members()) {
        EXPECT_EQ(result->median(key), fact.number().value_or(0)) << result->name << ' ' << key;
      }
    }
    EXPECT_EQ(run.cases.size(), names.size()) << path;
  }
}

TEST(Reading, RepetitionsFoldIntoAMeanAMedianAndADeviation) {
  const auto aggregate = [](const char* statistic, double value) {
    return rows("A", {value},
                fmt::format(R"("run_type": "aggregate", "aggregate_name": "{}", "repetitions": 3,)",
                            statistic));
  };
  const std::string all = rows("A", {1, 2, 6});
  const std::string aggregates = joined(
      {aggregate("mean", 3), aggregate("median", 2), aggregate("stddev", std::sqrt(7))}, ",");
  for (const std::string& text : {all, aggregates, joined({all, aggregates}, ",")}) {
    const judge::Run run = run_of({text});
    const CaseResult& result = run.cases.at(0);
    EXPECT_EQ(result.counter("bytes_per_second"), 3);
    EXPECT_EQ(result.repetitions, 3);
    EXPECT_NEAR(result.deviation.value(), std::sqrt(7), 1e-12);
    EXPECT_EQ(result.sample.value().median, 2);
    EXPECT_NEAR(result.sample.value().noise.value(), std::sqrt(7) / 3, 1e-12);
  }
}

TEST(Reading, RepetitionsMayHaveOtherCountersInAnotherOrder) {
  const judge::Run run =
      run_of({rows("A", {1}, R"("a": 1, "b": 10,)"), rows("A", {1}, R"("c": 7, "b": 20,)"),
              rows("A", {1}, R"("b": 60, "c": 9, "a": 2,)")});
  const CaseResult& result = run.cases.at(0);
  EXPECT_EQ(result.counter("a"), 1.5);
  EXPECT_EQ(result.counter("b"), 30);
  EXPECT_EQ(result.median("b"), 20);
  EXPECT_EQ(result.counter("c"), 8);
}

TEST(Reading, AFlagOfOneRepetitionMarksTheCase) {
  const judge::Run run = run_of({rows("A", {1}, R"("throttled": 0, "throttle_reasons": 4,)"),
                                 rows("A", {1}, R"("throttled": 1, "throttle_reasons": 32,)")});
  EXPECT_THAT(run.cases.at(0).flags(), ElementsAre("throttled"));
  EXPECT_EQ(run.cases.at(0).ranks.at(0).throttle_reasons, 36U);
}

TEST(Reading, OnlyAVerifiedCaseHasAMetric) {
  const judge::Run run =
      run_of({rows("A", {1}, R"("error_occurred": true,)"), rows("B", {1}, R"("skipped": true,)"),
              R"({"run_name": "C", "figure": "x", "x": 1, "verified": 0})"});
  std::vector<Status> statuses;
  for (const CaseResult& result : run.cases) {
    statuses.push_back(result.status);
    EXPECT_FALSE(result.sample);
    EXPECT_FALSE(result.ranks.at(0).sample);
    EXPECT_EQ(result.ranks.at(0).status, result.status);
  }
  EXPECT_THAT(statuses, ElementsAre(Status::failed, Status::skipped, Status::failed));
}

TEST(Reading, EachRankHasItsOwnResult) {
  const judge::Run run = run_of(
      {rows("A", {10}, R"("rank_values": [10, 4, 5], "outliers": [2, 1], "throttled": 1,)"),
       rows("B", {10}, R"("rank_values": [10, null, null], "error_occurred": true,
         "rank_problems": [{"rank": 1, "status": "silent"},
                           {"rank": 2, "status": "skipped", "skip_cause": "process_limit"}],
         "family": "B", "axes": {}, "part": "link",)")},
      R"("ranks": [{"rank": 0, "host": "a"}, {"rank": 1, "host": "b"}, {"rank": 2, "host": "c"}],)");
  const CaseResult& uneven = run.cases.at(0);
  EXPECT_THAT(run.notes(uneven),
              ElementsAre("throttled", "rank 1 on b is an outlier", "rank 2 on c is an outlier"));
  EXPECT_EQ(uneven.ranks.at(2).sample.value().median, 5);
  EXPECT_EQ(uneven.ranks.at(1).throttle_reasons, unknown_throttle_reason);
  const std::vector<RankResult>& ranks = run.cases.at(1).ranks;
  EXPECT_EQ(ranks.at(0).sample.value().median, 10);
  EXPECT_EQ(ranks.at(1).status, Status::failed);
  EXPECT_EQ(ranks.at(2).skip_cause, SkipCause::process_limit);
}

TEST(Reading, ARowThatDescribesItselfIsTakenAtItsWord) {
  const judge::Run run = run_of({rows("Stream/size:1", {1}, R"("family": "Mine", "part": "link",
      "axes": {"op": "7", "n": 12}, "free_axes": {"n": "amount"}, "placed": true,)")});
  const CaseResult& result = run.cases.at(0);
  EXPECT_EQ(result.family, "Mine");
  EXPECT_EQ(result.part, Part::link);
  EXPECT_TRUE(result.placed);
  ASSERT_EQ(result.axes.size(), 2U);
  EXPECT_EQ(result.axes[0].number(), std::nullopt);
  EXPECT_EQ(result.axes[0].freedom, Freedom::fixed);
  EXPECT_EQ(result.axes[1].number(), 12);
  EXPECT_EQ(result.axes[1].freedom, Freedom::amount);
}

TEST(OlderFiles, AValueMayHoldAnyText) {
  const judge::Run run = run_of({rows(R"(New/file:a:b c,é/n:12/bell:\u0007)", {1})});
  const CaseResult& result = run.cases.at(0);
  ASSERT_EQ(result.axes.size(), 3U);
  EXPECT_EQ(result.axes[0].text(), "a:b c,é");
  EXPECT_EQ(result.axes[1].number(), 12);
  EXPECT_EQ(result.axes[2].text(), R"(\x07)");
}

TEST(OlderFiles, AMetricNeedsNoDeclaration) {
  const std::vector<Metric> metrics = {{"bytes_per_second", "GB/s", 1e-9, true},
                                       {"flops_per_second", "GFLOP/s", 1e-9, true},
                                       {"pairs_per_second", "M pairs/s", 1e-6, true},
                                       {"utilization", "%", 100, true},
                                       {"latency_ns", "ns", 1, false},
                                       {"pj_per_byte", "pJ/B", 1, false},
                                       {"overall_seconds", "s", 1, false},
                                       {"seconds_per_pass", "s", 1, false}};
  for (const Metric& expected : metrics) {
    const Metric found = run_of({rows("A", {1}, "", expected.counter)}).cases.at(0).metric;
    EXPECT_EQ(std::tie(found.unit, found.scale, found.higher_is_better),
              std::tie(expected.unit, expected.scale, expected.higher_is_better));
  }
}

TEST(OlderFiles, EachCaseGetsThePartThatItExercises) {
  const auto part = [](const char* name, double dram_rate = 0, const char* backend = "cuda") {
    const std::string fields = fmt::format(R"("dram_bytes_per_second": {},)", dram_rate);
    return run_of({rows(name, {100}, fields)}, fmt::format(R"("backend": "{}",)", backend))
        .cases.at(0)
        .part;
  };
  EXPECT_EQ(part("Stream/op:triad"), Part::gpu_memory);
  EXPECT_EQ(part("Stream/op:triad", 0, "openmp"), Part::socket_memory);
  EXPECT_EQ(part("Stream/op:triad/space:host"), Part::socket_memory);
  EXPECT_EQ(part("Bandwidth/level:dram/memory_node:1"), Part::socket_memory);
  EXPECT_EQ(part("Bandwidth/level:l2"), Part::cores);
  EXPECT_EQ(part("Latency/level:host"), Part::link);
  EXPECT_EQ(part("Transfer/direction:h2d"), Part::link);
  EXPECT_EQ(part("Transfer/direction:d2d"), Part::gpu_memory);
  EXPECT_EQ(part("Gather/N:1", 60), Part::gpu_memory);
  EXPECT_EQ(part("Gather/N:1", 40), Part::cores);
}

TEST(OlderFiles, ASkipGetsItsCause) {
  const auto cause = [](const char* message) {
    const std::string fields = fmt::format(R"("skipped": true, "skip_message": "{}",)", message);
    return run_of({rows("A", {1}, fields)}).cases.at(0).ranks.at(0).skip_cause;
  };
  EXPECT_EQ(cause("needs 2 GiB of host memory, and at most 1 GiB is free (ulimit -v allows 2 GiB)"),
            SkipCause::process_limit);
  EXPECT_EQ(cause("needs 2 GiB of GPU memory, and at most 1 GiB is free"), SkipCause::memory);
  EXPECT_EQ(cause("it needs a GPU"), SkipCause::unsupported);
  EXPECT_EQ(cause("this GPU cannot address pageable memory"), SkipCause::unsupported);
}

TEST(Reading, AnEnergyHasNoShareOfTheLimitOfItsBandwidth) {
  const std::string fields = R"("peak_fraction": 0.9,)";
  const judge::Run run = run_of({rows("A", {1}, fields), rows("B", {1}, fields, "pj_per_byte")});
  EXPECT_EQ(run.cases.at(0).share_of_limit(), 0.9);
  EXPECT_EQ(run.cases.at(1).share_of_limit(), std::nullopt);
}

TEST(Reading, TheContextSurvivesAsJson) {
  const std::string json =
      R"({"a": [1, -2.5, true, null], "b": "x\"\\", "c": 18446744073709551615})";
  EXPECT_EQ(Document(json).root().to_fact().to_json(), json);
}

}  // namespace
}  // namespace memstrata::judge
