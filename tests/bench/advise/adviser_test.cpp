#include "bench/advise/adviser.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include "core/family/files.hpp"
#include "kernels/common/levels.hpp"
#include "tests/support/machines.hpp"
#include "tests/support/planning.hpp"
#include "tests/support/scratch_folder.hpp"

namespace memstrata::advice {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::StartsWith;

// Plans the cases of --advise for a synthetic GPU, and gives them synthetic results.
class Advising : public ::testing::Test {
 protected:
  void plan(const std::vector<std::string>& words) {
    folder.write("a.mtx",
                 "%%MatrixMarket matrix coordinate pattern general\n"
                 "1000 1000 3\n1 900\n900 1\n900 40\n");
    machine.backend = "cuda";
    machine.has_kokkos_kernels = true;
    schedule.emplace((folder.path() / "a.mtx").string(), words, /*metis_seconds=*/0);
    candidates.clear();
    for (const Case& planned : testing::plan({}, machine, schedule->requests(setup))) {
      candidates.push_back({planned.family->name, planned.name, planned.point});
    }
  }

  // `words` are the family, the order, the variant and the layout.
  Candidate& find(const std::string& words) {
    const auto found = std::ranges::find(candidates, words, [](const Candidate& any) {
      return fmt::format("{} {} {} {}", any.family, any.order(), any.point.word({"variant"}),
                         any.point.word({"layout"}));
    });
    return candidates.at(found - candidates.begin());
  }

  // Any order takes 3 s to find, and any layout of ours 1 s to build.
  void time(const std::string& words, const std::vector<double>& seconds, Counters more = {}) {
    Candidate& candidate = find(words);
    candidate.repetitions.clear();
    more["order_seconds"] = candidate.has_file_order() ? 0 : 3;
    more["prepare_seconds"] = candidate.is_usual() ? 0 : 1;
    for (const double each : seconds) {
      more["seconds_per_pass"] = each;
      candidate.repetitions.push_back(more);
    }
  }

  void time_a_mesh_numbered_at_random() {
    time("SpMV file vendor csr", {6});
    time("SpMV file kokkos_kernels csr", {9});
    time("SpMV file tuned auto", {5});
    time("SpMV rcm vendor csr", {4});
    time("SpMV rcm kokkos_kernels csr", {5});
    time("SpMV rcm tuned auto", {2});
  }

  Advice advise() { return conclude(candidates, schedule.value(), setup); }
  std::string advised() { return fmt::format("{}", fmt::join(advise().recommendation, " ")); }
  Problem left_out(const std::string& words) {
    return schedule.value().reason_to_leave_out(find(words), candidates, setup);
  }

  const testing::ScratchFolder folder;
  Machine machine = testing::gpu_machine();
  Files files;
  const memstrata::Setup setup{machine, 1, files};
  std::optional<Schedule> schedule;
  std::vector<Candidate> candidates;
};

TEST_F(Advising, TheTwoGainsAreApartAndOverTheFastestLibrary) {
  plan({"operation=spmv", "order=rcm"});
  time_a_mesh_numbered_at_random();
  EXPECT_EQ(advised(),
            "Use order=rcm. For SpMV, use layout=tiles; that is 3.00 times as fast as cuSPARSE in "
            "the file's order: 1.50 from renumbering alone, and 2.00 from the layout.");
  const Advice advice = advise();
  const Ranking& ranking = advice.rankings.at(0);
  EXPECT_EQ(ranking.entries.at(0).break_even_passes, 1);
  EXPECT_EQ(ranking.gains.at(1).kernel, "variant=kokkos_kernels");
  EXPECT_EQ(ranking.gains.at(1).renumbering, 1.8);
  EXPECT_EQ(ranking.gains.at(1).layout, 2.5);
  EXPECT_FALSE(advice.undecided);
  EXPECT_THAT(steps_to_apply(advice, setup, {"o.mtx"}),
              ElementsAre("The order is in o.mtx.", HasSubstr("sparse.hpp"), HasSubstr("namespace"),
                          HasSubstr("rcm_permutation(A, 1)"),
                          HasSubstr("<double> matrix(A, {.permutation = order, .format"),
                          HasSubstr("multiply")));
}

TEST_F(Advising, TimesAreOfOneCopy) {
  plan({"operation=spmv", "order=rcm", "copies=4"});
  time_a_mesh_numbered_at_random();
  const Advice advice = advise();
  const Ranking::Entry& best = advice.rankings.at(0).entries.at(0);
  EXPECT_EQ(best.candidate->seconds(), 0.5);
  EXPECT_EQ(best.candidate->prepare_seconds(), 3.25);
  EXPECT_EQ(best.break_even_passes, 4);
}

TEST_F(Advising, ATieIsCalledOneAndChangesNothing) {
  plan({"operation=spmv", "order=rcm"});
  time("SpMV file vendor csr", {1.02});
  time("SpMV file tuned auto", {1.01});
  time("SpMV rcm tuned auto", {1});
  EXPECT_EQ(advised(),
            "Keep the file's order (a tie with order=rcm). It was compared with order=rcm. For "
            "SpMV, use cuSPARSE (a tie with layout=tiles); nothing that was tried is surely "
            "faster.");
  const Advice advice = advise();
  for (const auto& entry : advice.rankings.at(0).entries) {
    EXPECT_EQ(entry.place, 1);
    EXPECT_FALSE(entry.break_even_passes);
  }
  EXPECT_THAT(steps_to_apply(advice, setup, {}), IsEmpty());
}

TEST_F(Advising, ATieNeverLeadsToAnOrderThatGainsNothing) {
  plan({"operation=spmv", "order=random,rcm"});
  time("SpMV file vendor csr", {1.05});
  time("SpMV random vendor csr", {1.025});
  time("SpMV rcm vendor csr", {1.025});
  time("SpMV rcm tuned auto", {1});
  EXPECT_THAT(advised(), StartsWith("Use order=rcm. For SpMV, use layout=tiles (a tie with "
                                    "cuSPARSE); that is 1.05 times"));
  time("SpMV random vendor csr", {1.1});
  time("SpMV file vendor csr", {1, 1.2, 1.2});
  EXPECT_THAT(advised(), StartsWith("Keep the file's order."));
}

TEST_F(Advising, OneSlowOrLuckyRepetitionDecidesNothing) {
  plan({"operation=spmv", "order=rcm"});
  time("SpMV file vendor csr", {2, 2, 2});
  time("SpMV rcm vendor csr", {1, 1, 5});
  time("SpMV rcm tuned auto", {3, 0.5, 3});
  EXPECT_THAT(advised(), StartsWith("Use order=rcm. For SpMV, use cuSPARSE"));
  EXPECT_THAT(advised(), HasSubstr("renumbering alone makes it 2.00 times as fast"));
}

TEST_F(Advising, DisturbedRepetitionsCountOnlyIfThereAreNoOthers) {
  plan({"operation=spmv", "order=rcm"});
  time_a_mesh_numbered_at_random();
  time("SpMV file vendor csr", {60, 6, 60}, {{"disturbed", 1}});
  find("SpMV file vendor csr").repetitions[1]["disturbed"] = 0;
  EXPECT_THAT(advised(), HasSubstr("3.00 times as fast as cuSPARSE"));
}

TEST_F(Advising, ABadDisturbanceWithholdsWhatItCouldHaveChanged) {
  const auto disturb = [this](const std::string& words, double seconds, Counters cause) {
    plan({"operation=spmv", "order=rcm"});
    time_a_mesh_numbered_at_random();
    cause["disturbed"] = 1;
    time(words, {seconds}, cause);
    const Advice advice = advise();
    EXPECT_EQ(advice.order == nullptr, advised().starts_with("No recommendation"));
    EXPECT_EQ(advice.undecided.has_value(), advised().find("3.00 times") == std::string::npos);
    return advised();
  };
  const auto no_choice = StartsWith("No recommendation");
  const std::string no_gain =
      "Use order=rcm. For SpMV, use layout=tiles; other work disturbed the cases that would give "
      "its gain.";
  const auto everything = HasSubstr("3.00 times as fast as cuSPARSE");
  const Counters badly = {{"core_wait_fraction", 0.2}};
  EXPECT_THAT(disturb("SpMV rcm tuned auto", 2, badly), no_choice);
  EXPECT_EQ(disturb("SpMV file vendor csr", 6, badly), no_gain);
  EXPECT_EQ(disturb("SpMV rcm vendor csr", 4, badly), no_gain);
  EXPECT_EQ(disturb("SpMV file kokkos_kernels csr", 7, badly), no_gain);
  EXPECT_THAT(disturb("SpMV file vendor csr", 6, {{"core_wait_fraction", 0.7}}), no_choice);
  EXPECT_THAT(disturb("SpMV file tuned auto", 5, badly), everything);
  EXPECT_THAT(disturb("SpMV file tuned auto", 5, {{"core_wait_fraction", 0.7}}), no_choice);
  EXPECT_THAT(disturb("SpMV file tuned auto", 5, {{"other_processes", 1}}), no_choice);
  EXPECT_THAT(advise().notes, Contains(StartsWith("Another process has the GPU open")));
  EXPECT_THAT(disturb("SpMV file kokkos_kernels csr", 9, badly), everything);
  EXPECT_EQ(advise().rankings.at(0).gains.size(), 1);
}

TEST_F(Advising, ASlightDisturbanceOfEveryCaseOnlyWidensTheTies) {
  plan({"operation=spmv", "order=rcm"});
  const Counters slightly = {{"disturbed", 1}, {"core_wait_fraction", 0.1}};
  time("SpMV file vendor csr", {6}, slightly);
  time("SpMV rcm vendor csr", {4}, slightly);
  time("SpMV rcm tuned auto", {2}, slightly);
  EXPECT_THAT(advised(), HasSubstr("3.00 times as fast as cuSPARSE in the file's order: 1.50"));
  EXPECT_FALSE(advise().undecided);
  EXPECT_THAT(advise().notes, Contains(HasSubstr("up to 12% of the time of 3 of the cases")));
  time("SpMV file tuned auto", {2.2}, slightly);
  EXPECT_THAT(advised(), StartsWith("Keep the file's order (a tie with order=rcm)."));
}

TEST_F(Advising, OnlyTheOperationsThatAreNamedMustHaveAdvice) {
  for (const bool is_named : {false, true}) {
    plan({"order=rcm", is_named ? "operation=spmv,gather" : "copies=1"});
    time_a_mesh_numbered_at_random();
    EXPECT_THAT(advised(), HasSubstr("No advice for gather"));
    EXPECT_EQ(advise().undecided.has_value(), is_named);
  }
}

TEST_F(Advising, ARateAboveThePeakIsNotRankedAndLeavesNoAdvice) {
  plan({"operation=spmv", "order=rcm"});
  time_a_mesh_numbered_at_random();
  time("SpMV file vendor csr", {0.01}, {{"above_peak", 1}});
  const Advice advice = advise();
  EXPECT_EQ(advice.rankings.at(0).entries.size(), 5);
  EXPECT_THAT(advice.notes, Contains(HasSubstr("variant=vendor layout=csr: the rate is above")));
  EXPECT_THAT(advised(), StartsWith("No recommendation"));
  EXPECT_TRUE(advice.undecided && advice.order == nullptr);
}

TEST_F(Advising, WithNoOtherOrderTriedItDoesNotSayToKeepTheFiles) {
  plan({"operation=spmv"});
  time("SpMV file vendor csr", {2});
  time("SpMV file tuned auto", {1});
  EXPECT_THAT(advised(), StartsWith("No advice on the order, since no other could be tried. For"));
  EXPECT_EQ(advise().order, nullptr);
  EXPECT_EQ(advise().undecided, "--advise could not try order=partition or order=rcm");

  find("SpMV rcm vendor csr").skip_reason = unchanged_matrix;
  EXPECT_THAT(advised(), StartsWith("Keep the file's order. It was compared with order=rcm. "));
  EXPECT_FALSE(advise().undecided);
}

TEST_F(Advising, WhatIsMissingIsNamed) {
  plan({"order=rcm,partition"});
  EXPECT_THAT(advised(), StartsWith("No recommendation: for SpMV, no baseline was measured"));
  time_a_mesh_numbered_at_random();
  time("Gather file tuned csr", {1});
  find("Scatter file atomic csr").has_failed = true;
  EXPECT_THAT(advised(),
              HasSubstr("No advice for gather, since it was not measured in the recomm"));
  EXPECT_THAT(advised(), HasSubstr("No advice for scatter, since no baseline"));
  EXPECT_THAT(advised(), HasSubstr("ignores 1 FAILED case."));
  EXPECT_EQ(advise().undecided, "--advise could not try order=partition");
}

TEST_F(Advising, LaterOperationsFollowTheOrderOfTheFirst) {
  plan({"order=rcm,random", "operation=scatter,SpMV"});
  time_a_mesh_numbered_at_random();
  EXPECT_FALSE(left_out("Scatter file atomic csr"));
  EXPECT_FALSE(left_out("Scatter rcm transposed tiles"));
  EXPECT_EQ(left_out("Scatter random atomic csr"),
            "a mesh has one numbering, and SpMV chose another");
  EXPECT_TRUE(left_out("Scatter file transposed tiles"));
  time("Scatter file atomic csr", {1});
  time("Scatter rcm atomic csr", {2});
  EXPECT_THAT(
      advised(),
      HasSubstr("For scatter, use variant=atomic layout=csr; renumbering alone makes it 0.50 "));
}

TEST_F(Advising, AHopelessOrderGetsNoFurtherLayouts) {
  plan({"operation=gather", "order=rcm"});
  time("Gather file tuned csr", {9});
  time("Gather rcm tuned csr", {2});
  EXPECT_FALSE(left_out("Gather file tuned sell"));
  time("Gather file tuned sell", {1.3});
  time("Gather rcm tuned sell", {1});
  EXPECT_TRUE(left_out("Gather file tuned tiles"));
  EXPECT_FALSE(left_out("Gather rcm tuned tiles"));
  time("Gather file tuned sell", {1.2});
  EXPECT_FALSE(left_out("Gather file tuned tiles"));
}

TEST_F(Advising, MetisRunsBeyondItsTimeOnlyIfItIsAskedFor) {
  const auto is_too_slow = [this](const std::string& word) {
    plan({word});
    return left_out("SpMV partition vendor csr").value_or("").starts_with("METIS would take");
  };
  EXPECT_TRUE(is_too_slow("operation=spmv"));
  if (MEMSTRATA_HAS_METIS) {
    EXPECT_FALSE(is_too_slow("order=partition"));
  }
}

// An H100's L2 of 50 MiB holds 25 MiB, so it has no room for 40 MB. This test is that in miniature.
TEST_F(Advising, NamesTheSameCacheAsTheLevelsDo) {
  constexpr std::int64_t mesh_bytes = 16'000 + 12 * 3 + 4 * 1000;
  for (const bool fits : {false, true}) {
    machine.device.caches = {{1, kib}, {2, 2 * mesh_bytes - (fits ? 0 : 2)}};
    plan({});
    const std::vector<std::string> notes = advise().notes;
    EXPECT_THAT(notes, Contains(HasSubstr(fits ? "kB, and would fit L2" : "kB, and would fit no")));
    EXPECT_EQ(notes.back().starts_with("If other work empties the caches"), fits);
    EXPECT_EQ(hierarchy::level_holding(mesh_bytes, machine.device, machine.threads),
              fits ? "l2" : "dram");
  }
}

}  // namespace
}  // namespace memstrata::advice
