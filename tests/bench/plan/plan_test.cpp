#include "bench/plan/plan.hpp"

#include <gmock/gmock.h>

#include "bench/program.hpp"
#include "core/base/errors.hpp"
#include "tests/support/machines.hpp"
#include "tests/support/planning.hpp"
#include "tests/support/scratch_folder.hpp"

namespace memstrata {
namespace {

using testing::cpu_machine;
using ::testing::ElementsAre;
using testing::gpu_machine;
using testing::names;
using testing::plan;

TEST(Plan, ALargeGpuRunsThePresetsAtFullSize) {
  EXPECT_THAT(names({"--benchmark_filter=Gather"}, gpu_machine()),
              ElementsAre("Gather/S:2/N:10000000/K:1/D:1/R:10/U:1/F:1/variant:tuned",
                          "Gather/S:2/N:10000000/K:64/D:1/R:10/U:1/F:1/variant:tuned",
                          "Gather/S:2/N:10000000/K:64/D:256/R:10/U:1/F:1/variant:tuned",
                          "Gather/S:2/N:100000000/K:16/D:100000000/R:1/U:1/F:1/variant:tuned",
                          "Gather/S:2/N:100000/K:32/D:512/R:1000/U:8/F:2/variant:tuned"));
}

TEST(Plan, APresetShrinksOnASmallDeviceAndKeepsItsLabel) {
  const Case planned = plan({"Gather", "preset=global_gather"}, gpu_machine(8 * gib)).at(0);
  EXPECT_EQ(planned.name, "Gather/S:2/N:25000000/K:16/D:25000000/R:1/U:1/F:1/variant:tuned");
  EXPECT_EQ(planned.label, "global_gather");
}

TEST(Plan, OnlyACaseThatShrankToNearACachesSizeIsMarked) {
  const auto marked = [](const std::vector<std::string>& words, const Machine& machine) {
    return plan(words, machine).at(0).shrunk_into_cache;
  };
  EXPECT_TRUE(marked({"Stream", "triad"}, cpu_machine(256 * mib)));
  EXPECT_TRUE(marked({"Stream", "triad"}, gpu_machine(512 * mib)));
  EXPECT_TRUE(marked({"Gather", "preset=global_gather"}, cpu_machine(128 * mib)));
  EXPECT_FALSE(marked({"Stream", "triad"}, cpu_machine(gib)));
  EXPECT_FALSE(marked({"Stream", "triad", "1MiB"}, cpu_machine(256 * mib)));
  EXPECT_FALSE(marked({"Latency", "level=l1"}, cpu_machine(256 * mib)));
}

TEST(Plan, ASuiteCannotSetAnAxisThatItsFamilyDoesNotList) {
  static constexpr Axis forgotten{.name = "forgotten", .max = 9};
  const std::vector<Family> families = {
      {.name = "Own",
       .suite =
           [](Suite, const Machine&) {
             return std::vector<Point>{{{forgotten, 1}}};
           },
       .plan = [](Point&, const memstrata::Setup&) { return Plan(); }}};
  Files files;
  const Options options;
  const Machine machine = cpu_machine();
  EXPECT_THROW(plan_cases({}, families, options, {machine, 1, files}), std::logic_error);
}

TEST(Plan, AFileAxisNeedsNoDefault) {
  static constexpr Axis table{.name = "table", .text = "a path"};
  std::string read;
  const std::vector<Family> families = {
      {.name = "Own",
       .axes = {table},
       .plan = [&read](Point& point, const memstrata::Setup& setup) {
         read = read_file(point, table, setup);
         return Plan();
       }}};
  check_families(families);
  Files files;
  const Options options;
  const Machine machine = cpu_machine();
  const auto planned = [&](const std::vector<std::string>& words) {
    return plan_cases(parse_selections(words, families), families, options, {machine, 1, files})
        .at(0);
  };
  EXPECT_EQ(planned({}).obstacle, "give table=, which takes a path");

  const testing::ScratchFolder folder;
  folder.write("a.txt", "1 2 3");
  EXPECT_THAT(planned({"Own", "table=" + (folder.path() / "a.txt").string()}).name,
              ::testing::MatchesRegex("Own/table:a.txt@[0-9a-f]{8}"));
  EXPECT_EQ(read, "1 2 3");
  EXPECT_THAT(files.paths(), ElementsAre(folder.path() / "a.txt"));
  EXPECT_THROW(planned({"Own", "table=absent.txt"}), UsageError);
}

TEST(Plan, AnotherShapeLosesThePresetsLabel) {
  EXPECT_EQ(plan({"Gather", "preset=cache_bound", "D=8"}, gpu_machine()).at(0).label, "");
}

TEST(Plan, ASizeThatOnlySomeOperationsFitIsRefused) {
  EXPECT_THROW(require_runnable(plan({"Stream", "size=10GiB"}, cpu_machine())), UsageError);
}

TEST(Plan, ASizeAloneMeansAnyLevel) {
  EXPECT_THAT(names({"Latency", "size=1MB"}, gpu_machine()),
              ElementsAre("Latency/level:any/size:999424"));
  EXPECT_EQ(names({"Bandwidth", "op=read"}, gpu_machine()).size(), 5);
}

TEST(Plan, BareNamedAndPastedValuesAgree) {
  const auto bare = names({"Gather", "2", "1000", "64", "256", "10", "1", "1"}, cpu_machine());
  EXPECT_EQ(names({"gather", "n=1e3", "R=10", "Variant=TUNED"}, cpu_machine()), bare);
  EXPECT_EQ(names(bare, gpu_machine()), bare);
}

TEST(Plan, AShareIsOfTheWholeCase) {
  EXPECT_THAT(names({"Stream", "op=copy", "size=50%"}, gpu_machine(16 * gib)),
              ElementsAre("Stream/op:copy/size:4294967296/S:2/variant:tuned"));
}

TEST(Plan, AFamilyOutsideTheStandardSuiteRunsItsDefaults) {
  EXPECT_EQ(names({"Energy"}, gpu_machine()).at(0), "Energy/level:shared/data:random");
}

TEST(Plan, QuickIsTheSameEverywhere) {
  EXPECT_EQ(names({"--suite=quick"}, cpu_machine()), names({"--suite=quick"}, gpu_machine()));
}

TEST(Plan, SuitesFitSmallDevices) {
  for (const Machine& machine : {cpu_machine(2 * gib), gpu_machine(4 * gib)}) {
    for (const char* suite : {"--suite=standard", "--suite=health"}) {
      for (const Case& planned : plan({suite}, machine)) {
        if (planned.plan.obstacle) continue;
        EXPECT_FALSE(planned.lacks_memory) << planned.name;
      }
    }
  }
}

TEST(Plan, OversubscribedManagedMemoryIsRefused) {
  EXPECT_THROW(
      require_runnable(plan({"VectorAdd", "1000", "memory=managed"}, gpu_machine(8 * gib))),
      UsageError);
}

TEST(Plan, AShareOfANativeCaseIsOfTheGpu) {
  Machine machine = cpu_machine(64 * gib);
  machine.gpu = gpu_machine(16 * gib).device;
  EXPECT_THAT(names({"BufferAlloc", "pool,kokkos", "25%"}, machine),
              ElementsAre("BufferAlloc/api:pool/size:4294967296",
                          "BufferAlloc/api:kokkos/size:17179869184"));
}

TEST(Plan, AMemoryTestMustRunOnEveryGpuUnlessOneIsChosen) {
  const Machine machine = testing::with_gpus(3);
  std::vector<Case> cases = testing::plan({"Integrity", "own_address"}, machine);
  ASSERT_EQ(cases.size(), 3);
  EXPECT_EQ(cases[2].name, cases[0].name + "/gpu:2");
  EXPECT_EQ(first_unserved(cases), nullptr);
  cases[2].obstacle = "its memory is taken";
  EXPECT_EQ(first_unserved(cases), &cases[2]);
  EXPECT_EQ(testing::plan({"Integrity", "own_address", "--device=0"}, machine).size(), 1);
  EXPECT_EQ(testing::plan({"Stream", "triad"}, machine).size(), 1);
}

}  // namespace
}  // namespace memstrata
