#include <gtest/gtest.h>

#include "core/machine/cpu_facts.hpp"
#include "core/machine/dimms.hpp"
#include "tests/support/scratch_folder.hpp"

namespace memstrata {
namespace {

TEST(CpuFacts, OnlyAKnownCoreHasALimit) {
  const auto limits = [](const char* maker, int family, int model) {
    Device device;
    add_cpu_throughput(device, maker, family, model);
    return std::tuple(device.l1_bytes_per_clock, device.double_lanes, device.float_lanes);
  };
  EXPECT_EQ(limits("GenuineIntel", 6, 143), std::tuple(128, 16, 32));
  EXPECT_EQ(limits("AuthenticAMD", 25, 17), std::tuple(64, 8, 16));
  EXPECT_EQ(limits("0x41", 0, 0xd4f), std::tuple(48, 8, 16));
  EXPECT_EQ(limits("GenuineIntel", 6, 151), std::tuple(0, 0, 0));  // two sizes of core
  EXPECT_EQ(limits("AuthenticAMD", 23, 1), std::tuple(0, 0, 0));
}

struct Slot {
  std::string bank;
  std::string locator;
  std::string speed = "4800";
  std::string size = "34359738368";
};

std::optional<double> peak_of(const std::vector<Slot>& slots) {
  std::string text = "I:1\nE:MEMORY_ARRAY_NUM_DEVICES=24\n";
  for (int number = 9; const Slot& slot : slots) {
    const std::string start = "E:MEMORY_DEVICE_" + std::to_string(number++) + '_';
    for (const std::string& line : {"BANK_LOCATOR=" + slot.bank, "LOCATOR=" + slot.locator,
                                    "SIZE=" + slot.size, "CONFIGURED_SPEED_MTS=" + slot.speed,
                                    std::string("SPEED_MTS=5600"), std::string("DATA_WIDTH=64")}) {
      text.append(start).append(line).append("\n");
    }
  }
  const testing::ScratchFolder root;
  root.write("run/udev/data/+dmi:id", text);
  return read_dimm_peak(root.path());
}

TEST(Dimms, EachChannelCountsOnceAtItsConfiguredSpeed) {
  EXPECT_EQ(peak_of({{"P0 CHANNEL A", "DIMM 0"},
                     {"P0 CHANNEL A", "DIMM 1"},
                     {"P0 CHANNEL B", "DIMM 0", "", "0"},
                     {"P1 CHANNEL A", "DIMM 0"}}),
            2 * 38.4e9);
  EXPECT_EQ(peak_of({{"P0_Node0_Channel1_Dimm0", "B1"},
                     {"P0_Node0_Channel1_Dimm1", "B2"},
                     {"P0_Node0_Channel10_Dimm0", "K1"}}),
            2 * 38.4e9);
  EXPECT_EQ(peak_of({{"BANK 0", "Controller0-ChannelA-DIMM0", "3200"}}), 25.6e9);
}

TEST(Dimms, WhatCannotBeCountedIsUnknown) {
  EXPECT_FALSE(peak_of({}));
  EXPECT_FALSE(peak_of({{"P0 CHANNEL A", "DIMM 0"}, {"Not Specified", "A1"}}));
  EXPECT_FALSE(peak_of({{"P0 CHANNEL A", "DIMM 0", "Unknown"}}));
  EXPECT_FALSE(peak_of({{"CHANNEL A", "DIMM 0"}, {"CHANNEL A", "DIMM 0"}}));
  EXPECT_FALSE(read_dimm_peak(testing::ScratchFolder().path()));
}

}  // namespace
}  // namespace memstrata
