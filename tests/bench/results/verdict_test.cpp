#include "bench/results/verdict.hpp"

#include <gmock/gmock.h>

#include <random>

#include "tests/support/machines.hpp"
#include "tests/support/planning.hpp"
#include "tests/support/topologies.hpp"

namespace memstrata {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Word = Verdict::Word;

// The accept suite of a made-up node, on which `change` gives each repetition its outcome.
class Acceptance {
 public:
  using Change = std::function<void(const Case&, Outcome&)>;

  explicit Acceptance(const Machine& base = testing::cpu_machine(), int threads = 192,
                      const std::string& binding = "")
      : machine_(testing::with_host(base, testing::genoa, threads, binding)),
        cases_(testing::plan({"--suite=accept"}, machine_)) {}

  std::vector<Verdict> judge(double noise, const Change& change, const GpuHealth& health = {}) {
    Results results{Json(), machine_, cases_};
    for (const Case& one : cases_) {
      EXPECT_FALSE(one.obstacle) << one.name;
      std::vector<Outcome> outcomes(5, {.seconds = 1, .iterations = 1});
      for (Outcome& outcome : outcomes) {
        outcome.counters[one.family->figure.counter] = 100e9 * (1 + noise * normal_(random_));
        change(one, outcome);
      }
      results.rows[one.index] = rows_of(one, outcomes, 0.1);
    }
    return judge_parts(results, health);
  }

 private:
  Machine machine_;
  std::vector<Case> cases_;
  std::mt19937 random_{1};
  std::normal_distribution<double> normal_;
};

std::vector<std::string> parts_that_are(Word word, const std::vector<Verdict>& verdicts) {
  std::vector<std::string> parts;
  for (const Verdict& verdict : verdicts) {
    if (verdict.word == word) parts.push_back(verdict.part);
  }
  return parts;
}

void no_change(const Case& /*one*/, Outcome& /*outcome*/) {}

void lose_a_channel(const Case& one, Outcome& outcome) {
  const bool from_dram =
      one.family->name == "Stream" || one.name.starts_with("Bandwidth/level:dram");
  if (from_dram && one.name.ends_with("cpu_node:1/memory_node:1")) {
    outcome.counters["bytes_per_second"] *= 0.92;
  }
}

constexpr const char* second_socket = "the memory of node 1 (socket 1)";

TEST(Verdict, ASocketThatLostOneChannelOfTwelveIsNamedAndNothingElse) {
  Acceptance node;
  for (int run = 0; run < 100; ++run) {
    EXPECT_THAT(parts_that_are(Word::suspect, node.judge(0.01, lose_a_channel)),
                ElementsAre(second_socket));
    EXPECT_THAT(parts_that_are(Word::suspect, node.judge(0.01, no_change)), IsEmpty());
  }
  EXPECT_EQ(parts_that_are(Word::sound, node.judge(0.005, no_change)).size(), 6);
}

TEST(Verdict, NoiseThatHidesALossIsNoCleanBill) {
  Acceptance node;
  int false_alarms = 0;
  for (int run = 0; run < 100; ++run) {
    EXPECT_THAT(parts_that_are(Word::sound, node.judge(0.07, lose_a_channel)),
                ::testing::Not(::testing::Contains(second_socket)));
    false_alarms += parts_that_are(Word::suspect, node.judge(0.03, no_change)).empty() ? 0 : 1;
  }
  EXPECT_LE(false_alarms, 2);
}

TEST(Verdict, ADisturbedTestAccusesNoPart) {
  const auto verdicts = Acceptance().judge(0, [](const Case& one, Outcome& outcome) {
    lose_a_channel(one, outcome);
    outcome.counters["disturbed"] = 1;
  });
  EXPECT_EQ(parts_that_are(Word::cannot_tell, verdicts).size(), verdicts.size());
}

TEST(Verdict, ASlowerLatencyIsALossAndAWrongOutputAFault) {
  const auto verdicts = Acceptance().judge(0, [](const Case& one, Outcome& outcome) {
    if (one.name.starts_with("Latency") && one.name.ends_with("cpu_node:0/memory_node:1")) {
      outcome.counters["latency_ns"] *= 1.3;
    }
    if (one.name.starts_with("Bandwidth/level:l2") && one.name.ends_with("memory_node:1")) {
      outcome = {Status::failed, "verification failed"};
    }
  });
  EXPECT_THAT(parts_that_are(Word::suspect, verdicts),
              ElementsAre("the cores of node 1 (socket 1)", "the paths to node 1 (socket 1)"));
}

TEST(Verdict, AFewThreadsCannotVouchForTheChannels) {
  const auto verdicts = Acceptance(testing::cpu_machine(), 1).judge(0, no_change);
  EXPECT_EQ(verdicts[1].part, second_socket);
  EXPECT_EQ(verdicts[1].word, Word::cannot_tell);
  EXPECT_THAT(verdicts[1].reasons.front(), HasSubstr("1 of 96 cores"));
}

TEST(Verdict, NodesOfWhichTheProcessHasUnequalPartsAreNotCompared) {
  const auto verdicts =
      Acceptance(testing::cpu_machine(), 192, "0-127,192-383").judge(0, lose_a_channel);
  EXPECT_EQ(parts_that_are(Word::cannot_tell, verdicts).size(), verdicts.size());
}

TEST(Verdict, ANodeWithoutMemoryIsASuspect) {
  const Machine machine =
      testing::with_host(testing::cpu_machine(), testing::two_nodes(512 * gib, 0, 3, 1), 2);
  const std::vector<Case> cases = testing::plan({"--suite=accept"}, machine);
  Results results{Json(), machine, cases};
  for (const Case& one : cases) results.rows[one.index] = rows_of(one, {{Status::skipped}}, 0.1);
  EXPECT_THAT(parts_that_are(Word::suspect, judge_parts(results, {})), ElementsAre(second_socket));
}

TEST(Verdict, AGpuIsJudgedByWhatItSaysOfItself) {
  Acceptance node(testing::gpu_machine());
  const auto suspects = [&node](double width, const GpuHealth& health) {
    const auto with_link = [width](const Case& one, Outcome& outcome) {
      if (one.family->name != "Transfer") return;
      outcome.counters.insert({{"link_generation", 5}, {"link_width", width}});
    };
    return parts_that_are(Word::suspect, node.judge(0, with_link, health));
  };
  const Link best{5, 16};
  EXPECT_THAT(suspects(16, {best, 70, 0, false, false}), IsEmpty());
  EXPECT_THAT(suspects(8, {best}), ElementsAre(Evidence::gpu_link));
  EXPECT_THAT(suspects(16, {best, 0, 1}), ElementsAre(Evidence::gpu_memory));
  EXPECT_THAT(suspects(16, {best, 0, 0, true}), ElementsAre(Evidence::gpu_memory));
  EXPECT_THAT(parts_that_are(Word::not_judged, node.judge(0, no_change)),
              ElementsAre(Evidence::gpu_memory, Evidence::gpu_link));
}

}  // namespace
}  // namespace memstrata
