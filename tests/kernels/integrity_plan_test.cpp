// Which memory Integrity takes on synthetic machines, and when it refuses.

#include <gmock/gmock.h>

#include "core/base/errors.hpp"
#include "core/machine/pages.hpp"
#include "tests/support/machines.hpp"
#include "tests/support/planning.hpp"
#include "tests/support/scratch_folder.hpp"
#include "tests/support/topologies.hpp"

namespace memstrata::integrity {
namespace {

// Returns the message with which the command would exit 2, or nothing.
std::string refusal_of(const std::vector<std::string>& words, const Machine& machine) {
  try {
    require_runnable(testing::plan(words, machine));
  } catch (const UsageError& error) {
    return error.what();
  }
  return "";
}

TEST(IntegrityPlan, NoSuiteHasIt) {
  for (const char* suite :
       {"--suite=quick", "--suite=standard", "--suite=full", "--suite=health"}) {
    EXPECT_THROW(testing::plan({"Integrity", suite}, testing::gpu_machine()), UsageError);
  }
}

TEST(IntegrityPlan, NamesDoNotChangeWithTheFreeMemory) {
  Machine machine = testing::gpu_machine();
  const std::vector<std::string> names = testing::names({"Integrity"}, machine);
  ASSERT_EQ(names.size(), 11);
  EXPECT_EQ(names[0], "Integrity/pattern:address_walk/size:all");
  EXPECT_EQ(names[9], "Integrity/pattern:retention/size:all/wait:2");
  EXPECT_EQ(names[10], "Integrity/pattern:stress/size:all/passes:100");
  machine.device.free_bytes -= gib;
  EXPECT_EQ(testing::names({"Integrity"}, machine), names);
}

TEST(IntegrityPlan, AGpuWhoseMemoryIsHeldIsNotTested) {
  Machine machine = testing::gpu_machine();
  machine.device.free_bytes = 77 * gib;
  EXPECT_EQ(refusal_of({"Integrity"}, machine), "");
  machine.device.free_bytes = 75 * gib;
  EXPECT_THAT(refusal_of({"Integrity"}, machine),
              ::testing::HasSubstr("size:all: not tested: needs 76 GiB of GPU memory"));
  EXPECT_EQ(refusal_of({"Integrity", "size=70GiB"}, machine), "");
}

TEST(IntegrityPlan, AFifthOfTheHostsFreeMemoryIsLeft) {
  Machine machine = testing::gpu_machine();
  const std::vector<std::string> words = {"Integrity", "stress", "space=host"};
  machine.host.free_bytes = 120 * gib;
  EXPECT_EQ(testing::plan(words, machine).at(0).plan.footprint.total(), 96 * gib);
  machine.host.free_bytes = 70 * gib;
  EXPECT_THAT(refusal_of(words, machine), ::testing::HasSubstr("not tested: needs 80 GiB of host"));
}

TEST(IntegrityPlan, EachNodeIsTestedByItsOwnCpusAndNoneMayBeLeftOut) {
  const Machine machine = testing::with_host(testing::cpu_machine(), testing::genoa, 192);
  EXPECT_THAT(
      testing::names({"Integrity", "own_address", "sample"}, machine),
      ::testing::ElementsAre(
          "Integrity/pattern:own_address/size:sample/threads:192/cpu_node:0/memory_node:0",
          "Integrity/pattern:own_address/size:sample/threads:192/cpu_node:1/memory_node:1"));
  const Machine uneven =
      testing::with_host(testing::cpu_machine(), testing::two_nodes(gib, mib, 3, 3), 2);
  EXPECT_THAT(refusal_of({"Integrity", "own_address", "2MiB"}, uneven),
              ::testing::HasSubstr("memory_node:1: not tested: needs 2 MiB"));
}

TEST(IntegrityPlan, ANodesFreeMemoryLeavesOutThePageCache) {
  const testing::ScratchFolder root;
  root.write("sys/devices/system/node/node3/meminfo",
             "Node 3 MemTotal: 9000 kB\nNode 3 MemFree:  2048 kB\nNode 3 FilePages: 5000 kB\n");
  EXPECT_EQ(read_free_bytes_of_node(3, root.path()), 2 * mib);
  EXPECT_FALSE(read_free_bytes_of_node(2, root.path()));
}

}  // namespace
}  // namespace memstrata::integrity
