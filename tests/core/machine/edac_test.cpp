#include "core/machine/edac.hpp"

#include <gtest/gtest.h>

#include "tests/support/scratch_folder.hpp"

namespace memstrata {
namespace {

void add_controller(const testing::ScratchFolder& root, int number, const std::string& name,
                    const std::string& corrected, const std::string& uncorrected) {
  const std::string folder = "sys/devices/system/edac/mc/mc" + std::to_string(number);
  root.write(folder + "/mc_name", name + '\n');
  root.write(folder + "/ce_count", corrected + '\n');
  root.write(folder + "/ue_count", uncorrected + '\n');
}

TEST(Edac, AddsUpTheControllersThatMayBeOfTheSocket) {
  const testing::ScratchFolder root;
  root.write("sys/devices/system/edac/mc/uevent", "");
  add_controller(root, 0, "Skylake Socket#0 IMC#1", "3", "0");
  add_controller(root, 1, "Skylake Socket#1 IMC#0", "40", "2");
  add_controller(root, 2, "F19h_M10h", "500", "0");
  const auto counts = [&root](std::optional<int> socket) {
    const EdacCounts read = read_edac_counts(socket, root.path()).value();
    return std::vector{read.corrected, read.uncorrected};
  };
  EXPECT_EQ(counts({}), (std::vector<std::int64_t>{543, 2}));
  EXPECT_EQ(counts(0), (std::vector<std::int64_t>{503, 0}));
  EXPECT_EQ(counts(1), (std::vector<std::int64_t>{540, 2}));
}

TEST(Edac, WhatCannotBeReadIsUnknownAndNotZero) {
  const testing::ScratchFolder root;
  EXPECT_FALSE(read_edac_counts({}, root.path()));
  root.write("sys/devices/system/edac/mc/uevent", "");
  EXPECT_FALSE(read_edac_counts({}, root.path()));
  add_controller(root, 0, "F19h_M10h", "0", "0");
  EXPECT_TRUE(read_edac_counts({}, root.path()));
  add_controller(root, 1, "F19h_M10h", "0", "");
  EXPECT_FALSE(read_edac_counts({}, root.path()));
}

}  // namespace
}  // namespace memstrata
