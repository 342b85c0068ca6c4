#include <gmock/gmock.h>

#include "core/base/errors.hpp"
#include "tests/support/machines.hpp"
#include "tests/support/planning.hpp"

namespace memstrata {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using testing::gpu_machine;
using ::testing::HasSubstr;
using testing::names;
using testing::plan;

TEST(AllocFamilies, DefaultsFollowTheHeap) {
  EXPECT_THAT(
      names({"Alloc", "mixed", "heap=memstrata,cuda"}, gpu_machine()),
      ElementsAre("Alloc/size:mixed/threads:1048576/heap:memstrata/state:warm/heap_size:8589934592",
                  "Alloc/size:mixed/threads:65536/heap:cuda/state:warm/heap_size:8589934592"));
  EXPECT_EQ(testing::value_of(plan({"AllocChurn", "32"}, testing::cpu_machine()).at(0), "heap"),
            Value("kokkos"));
}

TEST(AllocFamilies, OurHeapHasAnotherNameOnACpu) {
  const std::string name = "AllocGraph/vertices:9/heap:memstrata/heap_size:1048576";
  const auto on = [](const char* choice, const Machine& machine) {
    return plan({"AllocGraph", "vertices=9", "heap_size=1MiB", choice}, machine).at(0);
  };
  Machine machine = testing::cpu_machine();
  EXPECT_EQ(on("heap=memstrata", machine).name, name + "/on:cpu");
  EXPECT_EQ(on("heap=memstrata", machine).obstacle, std::nullopt);
  EXPECT_EQ(on("on=gpu", machine).obstacle, machine.no_gpu);

  machine.gpu = gpu_machine().gpu;
  EXPECT_EQ(on("heap=memstrata", machine).name, name);
  EXPECT_TRUE(on("heap=memstrata", machine).on_gpu);
  EXPECT_EQ(on("on=cpu", machine).name, name + "/on:cpu");
  EXPECT_FALSE(on("on=cpu", machine).on_gpu);

  for (const char* choice : {"on=cpu", "heap=system"}) {
    EXPECT_THAT(on(choice, gpu_machine()).obstacle.value_or(""), HasSubstr("CPU backend"));
  }
  EXPECT_THROW(plan({"Alloc", "heap=kokkos", "on=cpu"}, gpu_machine()), UsageError);
  EXPECT_THROW(plan({"Alloc", "heap=system", "on=gpu"}, machine), UsageError);
}

TEST(AllocService, AModeHasOneNameWhetherGivenByNumberOrWord) {
  EXPECT_EQ(names({"AllocService", "32", "3"}, gpu_machine()),
            names({"AllocService", "mode=warp"}, gpu_machine()));
}

TEST(AllocService, EverySplitIsSweptOnRequest) {
  Machine machine = gpu_machine();
  EXPECT_EQ(plan({"AllocService", "mode=thread"}, machine).size(), 6);
  const std::vector<Case> all = plan({"AllocService", "mode=thread", "splits=all"}, machine);
  EXPECT_EQ(all.size(), 131 * 130 / 2);
  for (const Case& planned : all) {
    const auto sms = [&planned](const char* role) { return testing::number_of(planned, role); };
    ASSERT_EQ(sms("app_sms") + sms("manager_sms") + sms("collector_sms"), 132);
  }
}

TEST(AllocService, SaysWhetherAManagerPaysForThreadsAndForGroups) {
  const auto answer = [](double thread, double block) {
    const std::vector<Case> cases = plan(
        {"AllocService", "mode=thread,block,direct", "app_sms=9", "manager_sms=9"}, gpu_machine());
    const double rates[] = {thread, block, 100};
    std::vector<Sample> samples;
    samples.reserve(cases.size());
    for (const Case& planned : cases) {
      samples.push_back({planned.point, {{"requests_per_second", rates[planned.index]}}});
    }
    return cases[0].family->remarks(samples, gpu_machine());
  };
  EXPECT_THAT(answer(26, 104), AllOf(HasSubstr("per thread, a manager is slower: 0.26"),
                                     HasSubstr("per group, a manager is about level: 1.04")));
  EXPECT_THAT(answer(200, 1), HasSubstr("per thread, a manager is faster: 2 times"));
}

TEST(AllocService, AnImpossibleSplitIsRefused) {
  for (const char* split : {"app_sms=131", "manager_sms=0", "collector_sms=200", "block=48"}) {
    EXPECT_THROW(plan({"AllocService", "mode=thread", split}, gpu_machine()), UsageError) << split;
  }
  EXPECT_THROW(plan({"AllocService", "mode=1", "app_sms=133"}, gpu_machine()), UsageError);
}

}  // namespace
}  // namespace memstrata
