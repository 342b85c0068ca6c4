#include <gtest/gtest.h>

#include "tests/kernels/harness.hpp"

namespace {
const memstrata::Backend* running = nullptr;
}

memstrata::Machine memstrata::testing::this_machine() { return running->machine(); }

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  const memstrata::Backend backend({}, {});
  running = &backend;
  return RUN_ALL_TESTS();
}
