#include <gmock/gmock.h>

#include <set>

#include "bench/soak/outputs.hpp"
#include "bench/soak/steadiness.hpp"
#include "core/base/random.hpp"
#include "core/base/text.hpp"
#include "core/family/files.hpp"
#include "tests/support/machines.hpp"
#include "tests/support/topologies.hpp"

namespace memstrata::soak {
namespace {

using judge::Answer;
using ::testing::HasSubstr;

const LoadKind& memory_load = load_kinds[0];
const LoadKind& arithmetic_load = load_kinds[1];

// Records a pass and a reading each `step` seconds. `change` may alter those of a sound GPU at its
// power cap, whose rates have 2% of noise.
Record record_of(double duration, const std::function<void(double time, Counters&)>& change,
                 double step = 1) {
  Record record(duration);
  for (int n = 1; n * step <= duration; ++n) {
    const double noise = 1 + 0.01 * Random(1, 0).real<double>(n);
    Counters counters = {{"memory_rate", 3e12 * noise},
                         {"memory_seconds", step / 2},
                         {"memory_errors", 0},
                         {"arithmetic_rate", 3e13 * noise},
                         {"arithmetic_seconds", step / 2},
                         {"arithmetic_errors", 0},
                         {"watts", 700},
                         {"throttle_reasons", 4},
                         {"readings", 1},
                         {"throttled_readings", 0}};
    change(n * step, counters);
    if (!counters.empty()) record.add_pass(n * step, counters);
  }
  return record;
}

Steadiness with_memory_at(double share, double from, double to, double other_processes = 0) {
  const Record record = record_of(300, [=](double time, Counters& counters) {
    if (time < from || time >= to) return;
    counters["memory_rate"] *= share;
    counters["other_processes"] = other_processes;
  });
  EXPECT_EQ(judge_steadiness(arithmetic_load, bandwidth_figure, record).answer, Answer::pass);
  return judge_steadiness(memory_load, bandwidth_figure, record);
}

TEST(SoakSteadiness, ALastingSagIsNamedAndADipIsNot) {
  EXPECT_EQ(with_memory_at(0.93, 60, 301).answer, Answer::pass);
  EXPECT_EQ(with_memory_at(0.5, 100, 110).answer, Answer::pass);
  EXPECT_EQ(with_memory_at(0.85, 100, 140).answer, Answer::regression);
  const Steadiness late = with_memory_at(0.5, 240, 301);
  EXPECT_EQ(late.answer, Answer::regression);
  EXPECT_THAT(late.reason,
              ::testing::ContainsRegex("sagged from ...[0-9] GB/s to 1... GB/s.* 3:4"));
}

TEST(SoakSteadiness, ASagThatOtherWorkCanExplainAccusesNobody) {
  EXPECT_EQ(with_memory_at(0.5, 100, 200, 1).answer, Answer::cannot_tell);
}

TEST(SoakSteadiness, APauseIsNoPass) {
  const Record record = record_of(300, [](double time, Counters& counters) {
    if (time > 100 && time < 130) counters.clear();
  });
  const Steadiness paused = judge_steadiness(memory_load, bandwidth_figure, record);
  EXPECT_EQ(paused.answer, Answer::cannot_tell);
  EXPECT_EQ(paused.reason, "its load paused for 0:30");
}

TEST(SoakSteadiness, ThePowerCapIsNoThrottlingButHeatIs) {
  const auto with_hot_readings = [](int count) {
    return record_of(300, [count](double time, Counters& counters) {
      if (time < 290 || time >= 290 + count) return;
      counters["throttled_readings"] = 1;
      counters["throttle_reasons"] = 0x44;
    });
  };
  const auto last_row = [](const Record& record) {
    return outcomes_of(memory_load, bandwidth_figure, record).back().counters;
  };
  EXPECT_FALSE(throttling_of(with_hot_readings(0)));
  EXPECT_EQ(last_row(with_hot_readings(0)).at("throttled"), 0);
  EXPECT_THAT(throttling_of(with_hot_readings(2)).value_or(""),
              HasSubstr("in 2 of 300 readings, from 4:50 on"));
  EXPECT_EQ(last_row(with_hot_readings(2)).at("throttled"), 1);
}

TEST(SoakRecord, ADayHasFewIntervalsAndStillShowsAnEarlySag) {
  const Record record = record_of(
      86'400,
      [](double time, Counters& counters) { counters["memory_rate"] *= time > 60 ? 0.8 : 1; }, 30);
  EXPECT_EQ(record.intervals.size(), 300U);
  EXPECT_EQ(outcomes_of(memory_load, bandwidth_figure, record).size(), 10U);
  EXPECT_EQ(judge_steadiness(memory_load, bandwidth_figure, record).answer, Answer::regression);
}

TEST(SoakRecord, ARateIsItsWorkOverItsTime) {
  Totals totals;
  totals.add(Counters{{"link_rate", 10}, {"link_seconds", 1}, {"throttle_reasons", 4}});
  totals.add(Counters{{"link_rate", 2}, {"link_seconds", 3}, {"throttle_reasons", 36}});
  EXPECT_EQ(totals.find("link_rate"), 4);
  EXPECT_EQ(totals.find("throttle_reasons"), 36);
  EXPECT_EQ(totals.find("watts"), std::nullopt);
}

TEST(SoakRecord, AnErrorFailsItsOwnPartAlone) {
  const auto outcome_with = [](const char* counter, const LoadKind& kind) {
    const Record record = record_of(300, [counter](double time, Counters& counters) {
      if (time == 70 || time == 200) counters[counter] = 3;
    });
    return outcomes_of(kind, bandwidth_figure, record).back();
  };
  EXPECT_EQ(outcome_with("arithmetic_errors", arithmetic_load).message,
            "wrong checksums: 6; the first at 1:10");
  EXPECT_EQ(outcome_with("arithmetic_errors", arithmetic_load).status, Status::failed);
  EXPECT_EQ(outcome_with("arithmetic_errors", memory_load).status, Status::passed);
  EXPECT_EQ(outcome_with("ecc_uncorrected", memory_load).status, Status::failed);
  EXPECT_EQ(outcome_with("ecc_uncorrected", arithmetic_load).status, Status::passed);
  EXPECT_EQ(outcome_with("ecc_corrected", memory_load).status, Status::passed);
}

SoakPlan plan_on(const Machine& machine) {
  Files files;
  return plan_soak({}, {machine, 1, files});
}

// Four GPUs hang on each of two sockets, and each copies to the next.
Machine eight_gpus() {
  Machine machine = testing::with_host(testing::gpu_machine(), testing::genoa, 384);
  for (int ordinal = 7; ordinal >= 0; --ordinal) {
    machine.device.ordinal = ordinal;
    machine.device.peer = (ordinal + 1) % 8;
    machine.device.numa_node = ordinal / 4;
    machine.device.path_kinds.assign(8, "NVLink");
    if (ordinal > 0) machine.other_gpus.push_back(machine.device);
  }
  machine.gpu = machine.device;
  return machine;
}

TEST(SoakPlan, EveryPartIsLoadedAndTheLaunchingThreadsKeepTheirCpus) {
  const SoakPlan plan = plan_on(eight_gpus());
  ASSERT_EQ(plan.targets.size(), 10U);
  EXPECT_EQ(plan.cases.size(), 2 * 2 + 8 * 4U);
  EXPECT_EQ(first_unserved(plan.cases), nullptr);
  EXPECT_EQ(plan.cases.front().name, "Soak/part:memory/threads:187/memory_node:0");
  EXPECT_EQ(plan.cases.back().name, "Soak/part:peer_link/peer:0/gpu:7");
  std::multiset<std::string> cpus;
  for (const int target : {0, 1, 9}) {
    for (const std::string& cpu : split(plan.targets[target].place.cpus, ',')) cpus.insert(cpu);
  }
  EXPECT_EQ(cpus.size(), 384U);
  EXPECT_EQ(std::set(cpus.begin(), cpus.end()).size(), 384U);
  EXPECT_EQ(plan.tests[0].test, plan.tests[1].test);
  // The first process, the two nodes' workers and GPU 7's have opened GPU 0.
  EXPECT_EQ(plan.targets[2].own_processes, 4);
  EXPECT_EQ(plan.targets[3].own_processes, 1);
}

TEST(SoakPlan, NodesThatServeDifferentGpusAreNotComparable) {
  Machine machine = eight_gpus();
  machine.other_gpus.front().numa_node = 0;
  const SoakPlan plan = plan_on(machine);
  EXPECT_NE(plan.tests[0].test, plan.tests[1].test);
}

TEST(SoakPlan, OneThreadIsNoEvidenceForASocket) {
  const SoakPlan plan = plan_on(testing::with_host(testing::cpu_machine(), testing::genoa, 1));
  EXPECT_THAT(plan.tests[0].doubt.value_or(""), HasSubstr("1 of 96 cores"));
}

}  // namespace
}  // namespace memstrata::soak
