// Runs the kernels' tests on a small synthetic GPU, like NVIDIA's or like AMD's.

#include <gtest/gtest.h>

#include <string_view>

#include "core/kokkos/kokkos.hpp"
#include "tests/kernels/harness.hpp"
#include "tests/support/machines.hpp"

static_assert(memstrata::on_gpu, "the stand-in for core/kokkos/target.hpp must be found first");

namespace {
bool like_amd = false;
}

memstrata::Machine memstrata::testing::this_machine() {
  Machine machine = like_amd ? mi300x_machine() : gpu_machine();
  // Only CUDA itself can launch teams with more scratch than Kokkos allows.
  machine.backend = "emulated";
  machine.device.units = 2;
  machine.threads = 512;
  return machine;
}

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  like_amd = argc > 1 && std::string_view(argv[1]) == "amd";
  const memstrata::Backend backend({}, {});
  return RUN_ALL_TESTS();
}
