#include "bench/accept/verdict.hpp"

#include <gmock/gmock.h>

#include <random>

#include "tests/support/machines.hpp"
#include "tests/support/planning.hpp"
#include "tests/support/topologies.hpp"

namespace memstrata::accept {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Word = Verdict::Word;

std::vector<Case> plan_acceptance(const Machine& machine) {
  return testing::plan({"--suite=accept"}, machine, plan_tests(machine).requests);
}

// The accept suite of a synthetic node, on which `change` gives each repetition its outcome.
class Acceptance {
 public:
  using Change = std::function<void(const Case&, Outcome&)>;

  explicit Acceptance(const Machine& base = testing::cpu_machine(), int threads = 192,
                      const std::string& binding = "")
      : machine_(testing::with_host(base, testing::genoa, threads, binding)),
        cases_(plan_acceptance(machine_)) {}

  std::vector<Verdict> judge(double noise, const Change& change, const Findings& findings = {},
                             const std::set<std::string>& near_limit = {}) {
    Results results{Json(), machine_, cases_};
    for (const Case& planned : cases_) {
      EXPECT_FALSE(planned.obstacle) << planned.name;
      std::vector<Outcome> outcomes(5, {.seconds = 1, .iterations = 1});
      for (Outcome& outcome : outcomes) {
        outcome.counters[planned.family->figure.counter] = 100e9 * (1 + noise * normal_(random_));
        change(planned, outcome);
      }
      results.rows[planned.index] = rows_of(planned, outcomes, 0.1);
    }
    return merge_by_part(judge_tests(results, plan_tests(machine_).tests, near_limit, &findings),
                         {});
  }

  // Returns the names of the cases that can show a part to be near its limit.
  std::set<std::string> saturating() const {
    std::set<std::string> names;
    for (const Case& planned : cases_) {
      if (planned.plan.saturates) names.insert(planned.name);
    }
    return names;
  }

  // As if every case had met a baseline of the unchanged node.
  Findings met_baseline() const {
    Findings findings;
    for (const Case& planned : cases_) {
      findings.list.push_back({.baseline_case = planned.name,
                               .run_case = planned.name,
                               .expected = 100e9,
                               .measured = 100e9});
    }
    return findings;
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
    if (verdict.word == word) parts.push_back(verdict.part.name);
  }
  return parts;
}

void no_change(const Case& /*planned*/, Outcome& /*outcome*/) {}

void lose_a_channel(const Case& planned, Outcome& outcome) {
  const bool from_dram =
      planned.family->name == "Stream" || planned.name.starts_with("Bandwidth/level:dram");
  if (from_dram && planned.name.ends_with("cpu_node:1/memory_node:1")) {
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
  const auto verdicts = Acceptance().judge(0, [](const Case& planned, Outcome& outcome) {
    lose_a_channel(planned, outcome);
    outcome.counters["disturbed"] = 1;
  });
  EXPECT_EQ(parts_that_are(Word::cannot_tell, verdicts).size(), verdicts.size());
}

TEST(Verdict, ASlowerLatencyIsALossAndAWrongOutputAFault) {
  const auto verdicts = Acceptance().judge(0, [](const Case& planned, Outcome& outcome) {
    if (planned.name.starts_with("Latency") && planned.name.ends_with("cpu_node:0/memory_node:1")) {
      outcome.counters["latency_ns"] *= 1.3;
    }
    if (planned.name.starts_with("Bandwidth/level:l2") && planned.name.ends_with("memory_node:1")) {
      outcome = {Status::failed, "verification failed"};
    }
  });
  EXPECT_THAT(parts_that_are(Word::suspect, verdicts),
              ElementsAre("the cores of node 1 (socket 1)", "the paths to node 1 (socket 1)"));
}

TEST(Verdict, ATestThatPassesDoesNotCoverOneThatWasSkipped) {
  const auto verdicts = Acceptance().judge(0, [](const Case& planned, Outcome& outcome) {
    if (planned.name.starts_with("Bandwidth/level:dram") &&
        planned.name.ends_with("cpu_node:1/memory_node:1")) {
      outcome = {Status::skipped, "needs more memory"};
    }
  });
  EXPECT_THAT(parts_that_are(Word::not_measured, verdicts), ElementsAre(second_socket));
}

TEST(Verdict, OfACaseThatOnlyInformsOnlyAFailureCounts) {
  const auto with_loaded_latency = [](Status status) {
    return Acceptance().judge(0, [status](const Case& planned, Outcome& outcome) {
      if (planned.name.find("/load:") != std::string::npos) outcome = {status, "a cause"};
    });
  };
  EXPECT_THAT(parts_that_are(Word::suspect, with_loaded_latency(Status::failed)),
              ElementsAre("the memory of node 0 (socket 0)"));
  EXPECT_EQ(parts_that_are(Word::sound, with_loaded_latency(Status::skipped)).size(), 6);
}

TEST(Verdict, AFewThreadsCannotVouchForTheChannels) {
  const auto verdicts = Acceptance(testing::cpu_machine(), 1).judge(0, no_change);
  EXPECT_EQ(verdicts[1].part.name, second_socket);
  EXPECT_EQ(verdicts[1].word, Word::cannot_tell);
  EXPECT_THAT(verdicts[1].reasons.front(), HasSubstr("1 of 96 cores"));
}

TEST(Verdict, NodesOfWhichTheProcessHasUnequalPartsAreNotCompared) {
  const auto verdicts =
      Acceptance(testing::cpu_machine(), 192, "0-127,192-383").judge(0, lose_a_channel);
  EXPECT_EQ(parts_that_are(Word::cannot_tell, verdicts).size(), verdicts.size());
}

TEST(Verdict, TheBaselineJudgesWhatAllPartsShare) {
  Acceptance node;
  const auto losing = [](double share) {
    return [share](const Case& planned, Outcome& outcome) {
      if (planned.family->name == "Stream") outcome.counters["bytes_per_second"] *= 1 - share;
    };
  };
  const auto both = ElementsAre("the memory of node 0 (socket 0)", second_socket);
  Findings findings = node.met_baseline();
  EXPECT_EQ(parts_that_are(Word::sound, node.judge(0, losing(0.02), findings)).size(), 6);
  // A wide --tolerance lets a lost channel pass the baseline.
  EXPECT_THAT(parts_that_are(Word::cannot_tell, node.judge(0, losing(0.08), findings)), both);
  for (Finding& finding : findings.list) {
    if (finding.run_case.starts_with("Stream")) finding.answer = judge::Answer::regression;
  }
  EXPECT_THAT(parts_that_are(Word::suspect, node.judge(0, losing(0.5), findings)), both);
}

TEST(Verdict, APartThatIsNotShownToBeSoundIsNoPass) {
  const Verdict sound{{"one part"}, Word::sound};
  EXPECT_EQ(why_undecided({sound}), std::nullopt);
  for (const Word word : {Word::not_judged, Word::not_measured, Word::cannot_tell}) {
    EXPECT_NE(why_undecided({sound, {{"another"}, word}}), std::nullopt);
  }
}

TEST(Verdict, AmongManyNodesEachIsReachedByAFewPaths) {
  const Machine machine = testing::with_host(
      testing::cpu_machine(),
      "pack:2 group:4 [numa(memory=68719476736)] l3:1(size=33554432) core:8 pu:1", 64);
  std::map<std::string, int> tests;
  for (const Case& planned : plan_acceptance(machine)) {
    const std::string part = plan_tests(machine).tests.at(planned.request.value()).part.name;
    if (part.starts_with("the paths")) ++tests[part];
  }
  EXPECT_EQ(tests.size(), 8);
  EXPECT_EQ(tests["the paths to node 7 (socket 1)"], 2);  // its rate and latency from node 0
}

TEST(Verdict, ANodeWithoutMemoryIsASuspect) {
  const Machine machine =
      testing::with_host(testing::cpu_machine(), testing::two_nodes(512 * gib, 0, 3, 1), 2);
  const std::vector<Case> cases = plan_acceptance(machine);
  Results results{Json(), machine, cases};
  for (const Case& planned : cases)
    results.rows[planned.index] = rows_of(planned, {{Status::skipped}}, 0.1);
  EXPECT_THAT(
      parts_that_are(Word::suspect,
                     merge_by_part(judge_tests(results, plan_tests(machine).tests, {}), {})),
      ElementsAre(second_socket));
}

TEST(Verdict, ALoneGpuIsSoundOnlyNearItsLimits) {
  Acceptance node(testing::gpu_machine());
  const auto gpu_parts = ElementsAre("the memory of GPU 0", "the PCIe link of GPU 0");
  EXPECT_THAT(parts_that_are(Word::not_judged, node.judge(0, no_change)), gpu_parts);
  const auto verdicts = node.judge(0, no_change, {}, node.saturating());
  EXPECT_EQ(parts_that_are(Word::sound, verdicts).size(), verdicts.size());
}

TEST(Verdict, AFindingOnHealthOutranksTestsThatPassedAndHidesNoOtherFault) {
  const judge::HealthFinding narrow{.part = judge::Part::link, .gpu = 2, .message = "x8 of x16"};
  const auto merged_with = [&narrow](Word word) {
    return merge_by_part({{part_of_gpu(judge::Part::link, 2), word, {"h2d"}}}, {narrow}).at(0);
  };
  EXPECT_EQ(merged_with(Word::sound).word, Word::suspect);
  EXPECT_EQ(merged_with(Word::sound).source, judge::Source::health);
  EXPECT_THAT(merged_with(Word::suspect).reasons, ElementsAre("x8 of x16", "h2d"));
  EXPECT_EQ(merged_with(Word::suspect).source, judge::Source::comparable_parts);
}

int gpu_of(const Case& planned) { return planned.on_gpu ? planned.gpu.value_or(0) : -1; }

bool touches(const Case& planned, int gpu) {
  return planned.plan.part == Part::peer_link &&
         (gpu_of(planned) == gpu || planned.plan.device->peer.value_or(gpu) == gpu);
}

template <class Select>
Acceptance::Change slowing(Select is_slow) {
  return [is_slow](const Case& planned, Outcome& outcome) {
    if (is_slow(planned)) outcome.counters["bytes_per_second"] *= 0.8;
  };
}

TEST(Verdict, OfSeveralGpusTheSlowOneIsNamed) {
  Acceptance node(testing::with_gpus(4));
  const auto suspects_with_slow = [&node](const std::string& text, int gpu) {
    return parts_that_are(Word::suspect, node.judge(0.01, slowing([&](const Case& planned) {
                                                      return planned.name.find(text) !=
                                                                 std::string::npos &&
                                                             gpu_of(planned) == gpu;
                                                    })));
  };
  EXPECT_THAT(suspects_with_slow("none", 0), IsEmpty());
  EXPECT_THAT(suspects_with_slow("Stream", 3), ElementsAre("the memory of GPU 3"));
  EXPECT_THAT(suspects_with_slow("d2d", 2), ElementsAre("the memory of GPU 2"));
  EXPECT_THAT(suspects_with_slow("h2d", 1), ElementsAre("the PCIe link of GPU 1"));
  EXPECT_THAT(suspects_with_slow("pinned/traffic:all", 0), ElementsAre("the PCIe link of GPU 0"));
  EXPECT_THAT(suspects_with_slow("device/traffic:all", 2), ElementsAre("the peer links of GPU 2"));
  EXPECT_THAT(suspects_with_slow("peer:0", 3),
              ElementsAre("the peer links of GPU 3", "the peer links of GPU 0"));
}

TEST(Verdict, AGpuWhoseLinksAreSlowBothWaysIsNamedAndNotItsPeers) {
  for (const int gpus : {3, 4, 8}) {
    Acceptance node(testing::with_gpus(gpus));
    const auto verdicts =
        node.judge(0.005, slowing([](const Case& planned) { return touches(planned, 1); }));
    EXPECT_THAT(parts_that_are(Word::suspect, verdicts), ElementsAre("the peer links of GPU 1"))
        << gpus;
  }
}

TEST(Verdict, LinksThatScatterAsRealOnesDoAccuseNobodyAndMostlyPass) {
  Acceptance node(testing::with_gpus(8));
  std::mt19937 random(1);
  std::normal_distribution<double> noise(1, 0.065);
  std::size_t undecided = 0;
  for (int run = 0; run < 10; ++run) {
    const auto verdicts = node.judge(0, [&](const Case& planned, Outcome& outcome) {
      if (planned.plan.part == Part::link) outcome.counters["bytes_per_second"] *= noise(random);
    });
    EXPECT_THAT(parts_that_are(Word::suspect, verdicts), IsEmpty());
    undecided += parts_that_are(Word::cannot_tell, verdicts).size();
  }
  EXPECT_LE(undecided, 2);
}

TEST(Verdict, TheTwoDirectionsOfOneLinkDoNotVouchForEachOther) {
  EXPECT_THAT(
      parts_that_are(Word::not_judged, Acceptance(testing::with_gpus(2)).judge(0, no_change)),
      ElementsAre("the peer links of GPU 0", "the peer links of GPU 1"));
}

TEST(Verdict, PathsOfAnotherKindMayBeSlower) {
  Machine machine = testing::with_gpus(4);
  const auto bridge_in_pairs = [](Device& gpu) {
    gpu.path_kinds.assign(4, "PCIe across sockets");
    gpu.path_kinds[gpu.ordinal ^ 1] = "NVLink x12";
  };
  bridge_in_pairs(*machine.gpu);
  machine.device = *machine.gpu;
  std::ranges::for_each(machine.other_gpus, bridge_in_pairs);
  const auto verdicts = Acceptance(machine).judge(
      0, slowing([](const Case& planned) { return planned.plan.path.starts_with("PCIe"); }));
  EXPECT_EQ(parts_that_are(Word::sound, verdicts).size(), verdicts.size());
}

TEST(Acceptance, EveryKernelRunsOnEveryGpuAndTheOwnGpuKeepsItsNames) {
  const auto kernels_by_gpu = [](int gpus) {
    std::map<int, std::vector<std::string>> names;
    for (const Case& planned : plan_acceptance(testing::with_gpus(gpus))) {
      if (planned.at_once && !planned.plan.native) names[gpu_of(planned)].push_back(planned.name);
    }
    return names;
  };
  std::vector<std::string> names = kernels_by_gpu(1).at(0);
  EXPECT_GE(names.size(), 5);
  EXPECT_EQ(kernels_by_gpu(8).at(0), names);
  for (std::string& name : names) name += "/gpu:7";
  EXPECT_EQ(kernels_by_gpu(8).at(7), names);
}

TEST(Health, OneProcessCoversEveryPartOfEveryGpuAndTheHost) {
  const Machine machine = testing::with_gpus(8);
  std::map<int, std::set<Part>> parts;
  for (const Case& planned :
       testing::plan({"--suite=health"}, machine, health_of_every_gpu(machine))) {
    EXPECT_FALSE(planned.obstacle) << planned.name;
    parts[gpu_of(planned)].insert(planned.plan.part.value_or(Part::cores));
  }
  EXPECT_THAT(parts[-1], ElementsAre(Part::memory));
  for (int gpu = 0; gpu < 8; ++gpu) {
    EXPECT_THAT(parts[gpu], ElementsAre(Part::cores, Part::memory, Part::link, Part::peer_link));
  }
}

}  // namespace
}  // namespace memstrata::accept
