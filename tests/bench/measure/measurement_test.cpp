#include "bench/measure/measurement.hpp"

#include <gmock/gmock.h>

#include "bench/measure/counters.hpp"
#include "tests/support/machines.hpp"

namespace memstrata {
namespace {

// Writes a letter for each step of its life.
class Recorder final : public Workload {
 public:
  Recorder(std::string& log, int per_fence) : log_(log), per_fence_(per_fence) {}
  void reset() override { log_ += 'p'; }
  void run() override { log_ += 'r'; }
  Work work() const override {
    return {.bytes = 8, .passes = 3, .iterations_per_fence = per_fence_};
  }
  Problem verify() override {
    log_ += 'v';
    return {};
  }

 private:
  std::string& log_;
  int per_fence_;
};

class MeasurementTest : public ::testing::Test {
 protected:
  Counters measure(int iterations, int per_fence = 1) {
    Measurement measurement(std::make_unique<Recorder>(log, per_fence), access,
                            {.warm_up_seconds = 0});
    log.clear();
    measurement.prepare();
    measurement.time(iterations);
    return measurement.finish();
  }

  std::string log;
  DeviceAccess access{.fence = [this] { log += '|'; },
                      .sense = [](const Work&) { return Condition(); }};
};

TEST_F(MeasurementTest, PoisonsThenRunsFencedThenVerifies) {
  const Counters counters = measure(2);
  EXPECT_EQ(log, "p|rrr|rrr|v|");
  EXPECT_EQ(counters.at("verified"), 1);
  EXPECT_FALSE(counters.contains("throttled"));
}

TEST_F(MeasurementTest, IterationsCanShareAFence) {
  measure(3, 2);
  EXPECT_EQ(log, "p|rrrrrr|rrr|v|");
}

TEST_F(MeasurementTest, FlushesBeforeEveryPass) {
  access.flush_cache = [this] { log += 'f'; };
  measure(1);
  EXPECT_EQ(log, "p|fr|fr|fr|v|");
}

TEST_F(MeasurementTest, AThrottledSampleIsKeptAndFlagged) {
  access.sense = [](const Work&) { return Condition{.throttle_reasons = 4}; };
  const Counters counters = measure(1);
  EXPECT_EQ(counters.at("throttled"), 1);
  EXPECT_TRUE(counters.contains("bytes_per_second"));
}

TEST_F(MeasurementTest, AGpuThatIsSharedHasNoFloor) {
  access.launch_nothing = [this] { log += 'e'; };
  access.sense = [](const Work&) { return Condition{.other_processes = 1}; };
  measure(1);
  EXPECT_EQ(log, "p|rrr|v|");
}

TEST_F(MeasurementTest, EmptyLaunchesAreTimedAfterTheCheck) {
  access.launch_nothing = [this] { log += 'e'; };
  measure(1);
  EXPECT_THAT(log, ::testing::MatchesRegex("p.rrr.v.(e[|]){15}"));
}

TEST(Rates, TheLaunchIsToldApartWhereItMattersAndLeavesEnough) {
  const Work work{.bytes = 1e6};
  EXPECT_DOUBLE_EQ(launch_counters(work, 20e-6, 10e-6, 1).at("kernel_bytes_per_second"), 1e11);
  EXPECT_DOUBLE_EQ(launch_counters(work, 5e-6, 8e-6, 0.125).at("kernel_bytes_per_second"), 2.5e11);
  EXPECT_EQ(launch_counters(work, 11e-6, 10e-6, 1), (Counters{{"launch_floor_seconds", 10e-6}}));
  EXPECT_TRUE(launch_counters(work, 2e-3, 10e-6, 1).empty());
}

Counters conditions_of(const std::vector<Condition>& readings) {
  Conditions conditions;
  for (const Condition& reading : readings) conditions.add(reading);
  return conditions.counters(testing::gpu_machine().device);
}

TEST(Conditions, ThePowerCapIsFlaggedOnlyIfItCostsClock) {
  const Counters kept = conditions_of({{0, 2e9}, {0x4, 1.96e9}});
  EXPECT_EQ(kept.at("throttled"), 0);
  EXPECT_EQ(kept.at("throttle_reasons"), 0x4);
  EXPECT_DOUBLE_EQ(kept.at("running_clock_hz"), 1.98e9);
  EXPECT_EQ(conditions_of({{0x4, 1.8e9}}).at("throttled"), 1);
  EXPECT_EQ(conditions_of({{0x20, 2e9}}).at("throttled"), 1);
}

TEST(Conditions, ALinkThatWakesLateIsNotNarrow) {
  const auto at = [](Link link) { return Condition{.link = link, .best_link = Link{5, 16}}; };
  EXPECT_EQ(conditions_of({at({1, 16}), at({5, 16}), at({1, 16})}).at("narrow_link"), 0);
  EXPECT_EQ(conditions_of({at({1, 8}), at({5, 8})}).at("narrow_link"), 1);
  EXPECT_EQ(conditions_of({{.other_processes = 1}, {.other_processes = 0}}).at("other_processes"),
            1);
  EXPECT_TRUE(conditions_of({{}}).empty());
}

TEST(Rates, ACpusLimitFollowsItsMeasuredClockAndAGpusItsHighest) {
  const Work work{.least_cycles = 1e9};
  const Device cpu = testing::cpu_machine().device;
  EXPECT_DOUBLE_EQ(rate_counters(work, 1, cpu, 4e9).at("peak_fraction"), 0.25);
  EXPECT_FALSE(rate_counters(work, 1, cpu).contains("peak_fraction"));
  EXPECT_DOUBLE_EQ(rate_counters(work, 1, testing::gpu_machine().device, 1e9).at("peak_fraction"),
                   0.5);
}

TEST(Rates, DramFiguresNeedDataBeyondTheCaches) {
  const Device gpu = testing::gpu_machine().device;
  const Counters cached = rate_counters({.bytes = 1e6, .dram_bytes = 1e6}, 1e-3, gpu);
  EXPECT_EQ(cached, (Counters{{"bytes_per_second", 1e9}, {"seconds_per_pass", 1e-3}}));
  const Counters large = rate_counters({.bytes = 9e9, .dram_bytes = 1.5e9}, 1e-3, gpu);
  EXPECT_DOUBLE_EQ(large.at("peak_fraction"), 0.5);
  EXPECT_EQ(large.at("above_peak"), 0);
}

TEST(Rates, ARateAboveThePeakIsFlagged) {
  const Device gpu = testing::gpu_machine().device;
  EXPECT_EQ(rate_counters({.dram_bytes = 4e9}, 1e-3, gpu).at("above_peak"), 1);
  EXPECT_EQ(rate_counters({.least_seconds = 1.02}, 1, gpu).at("above_peak"), 1);
}

TEST(Rates, AClockSlightlyAboveItsNominalRateIsNoWrongFigure) {
  const Counters rates = rate_counters({.least_seconds = 1.005}, 1, testing::gpu_machine().device);
  EXPECT_DOUBLE_EQ(rates.at("peak_fraction"), 1.005);
  EXPECT_EQ(rates.at("above_peak"), 0);
}

}  // namespace
}  // namespace memstrata
