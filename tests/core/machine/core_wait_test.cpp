#include "core/machine/core_wait.hpp"

#include <gtest/gtest.h>

#include "tests/support/scratch_folder.hpp"

namespace memstrata {

TEST(CoreWait, IsThatOfTheThreadThatWaitedLongestSinceTheStart) {
  const testing::ScratchFolder root;
  root.write("proc/self/task/7/schedstat", "5 9000000000 1\n");
  root.write("proc/self/task/8/schedstat", "5 0 1\n");
  root.write("proc/thread-self/schedstat", "5 9000000000 1\n");
  const CoreWait all(true, root.path());
  const CoreWait own(false, root.path());
  root.write("proc/self/task/7/schedstat", "6 9500000000 2\n");
  root.write("proc/self/task/8/schedstat", "6 2000000000 2\n");
  root.write("proc/thread-self/schedstat", "6 9500000000 2\n");
  EXPECT_DOUBLE_EQ(all.seconds().value_or(0), 2);
  EXPECT_DOUBLE_EQ(own.seconds().value_or(0), 0.5);
}

TEST(CoreWait, IsUnknownWhereLinuxDoesNotCount) {
  const testing::ScratchFolder root;
  EXPECT_FALSE(CoreWait(true, root.path()).seconds());
  root.write("proc/thread-self/schedstat", "0 0 0\n");
  EXPECT_FALSE(CoreWait(false, root.path()).seconds());
}

}  // namespace memstrata
