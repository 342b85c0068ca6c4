// How the harness runs a fault test, and what the hardware's error counters add to its result.

#include "bench/measure/error_counts.hpp"

#include <gmock/gmock.h>

#include "bench/measure/measurement.hpp"
#include "bench/measure/mpi/merge.hpp"

namespace memstrata {
namespace {

class FaultTestRun : public ::testing::Test {
 protected:
  // Runs a repetition during which the error counters rise by `rise`.
  Counters measure(const Counters& rise, const Problem& wrong = {}) {
    const auto run = [&] {
      ++runs;
      for (const auto& [name, count] : rise) counts[name] += count;
    };
    Measurement measurement(workload_of({.reset = [] {},
                                         .run = run,
                                         .verify = [&wrong] { return wrong; },
                                         .counters =
                                             [](const Timing&) {
                                               return Counters{{"own", 7}};
                                             }}),
                            access, {});
    measurement.prepare();
    measurement.time(measurement.planned_iterations());
    return measurement.finish();
  }

  FaultFound fault_of(const Counters& rise, const Problem& wrong = {}) {
    try {
      return {"it passed", measure(rise, wrong), ""};
    } catch (const FaultFound& fault) {
      return fault;
    }
  }

  int runs = 0;
  Counters counts = {{"ecc_corrected", 5000}, {"ecc_uncorrected", 1}};
  DeviceAccess access{.fence = [] {},
                      .sense = [](const Work&) { return Condition(); },
                      .count_errors = [this] { return counts; }};
};

TEST_F(FaultTestRun, RunsOnceAndCountsOnlyItsOwnErrors) {
  const Counters counters = measure({{"ecc_corrected", 999}});
  EXPECT_EQ(runs, 1);
  EXPECT_EQ(counters.at("ecc_corrected"), 999);
  EXPECT_EQ(counters.at("ecc_uncorrected"), 0);
  EXPECT_FALSE(counters.contains("pcie_replays"));
}

TEST_F(FaultTestRun, FailsOnAnUncorrectedErrorOrAFloodOfCorrectedOnes) {
  EXPECT_STREQ(fault_of({{"ecc_uncorrected", 2}}).what(),
               "uncorrected ECC errors during the test: 2");
  EXPECT_STREQ(fault_of({{"ecc_corrected", 1000}}).what(),
               "a flood of corrected ECC errors during the test: 1000");
}

TEST_F(FaultTestRun, KeepsItsCountersWhenItFails) {
  const FaultFound fault = fault_of({{"ecc_corrected", 3}}, "a wrong word");
  EXPECT_STREQ(fault.what(), "a wrong word");
  EXPECT_EQ(fault.counters, (Counters{{"ecc_corrected", 3}, {"ecc_uncorrected", 0}, {"own", 7}}));
}

TEST(ErrorCounts, ACounterThatWasResetOrIsNewIsUnknown) {
  EXPECT_EQ(counts_since({{"reset", 9}, {"kept", 1}}, {{"reset", 0}, {"kept", 3}, {"new", 4}}),
            (Counters{{"kept", 2}}));
}

TEST(ErrorCounts, NoRankIsHiddenByTheOthers) {
  std::vector<Outcome> ranks(3, {.counters = {{"rate", 1}, {"ecc_corrected", 0}}});
  const auto merge = [&ranks] {
    return merge_ranks(ranks, "rate", 0.1, std::make_shared<const std::vector<Rank>>(3));
  };
  ranks[2].counters["ecc_corrected"] = 6;
  EXPECT_EQ(merge().counters.at("ecc_corrected"), 6);
  ranks[1] = {.status = Status::failed, .counters = {{"ecc_corrected", 2}}, .details = "{}"};
  EXPECT_EQ(merge().counters.at("ecc_corrected"), 2);
  EXPECT_EQ(merge().details, "{}");
}

}  // namespace
}  // namespace memstrata
