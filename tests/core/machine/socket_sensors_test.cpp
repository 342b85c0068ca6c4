#include "core/machine/socket_sensors.hpp"

#include <gtest/gtest.h>

#include "tests/support/scratch_folder.hpp"

namespace memstrata {

class SocketSensorsTest : public ::testing::Test {
 protected:
  void add_chip(const std::string& chip, const std::string& driver, const std::string& label,
                const std::string& millidegrees, const std::string& device) const {
    const std::string start = "class/hwmon/" + chip + '/';
    sys.write(start + "name", driver + '\n');
    sys.write(start + "temp1_label", label + '\n');
    sys.write(start + "temp1_input", millidegrees + '\n');
    std::filesystem::create_symlink("../../../" + device, sys.path() / start / "device");
  }

  testing::ScratchFolder sys;
};

TEST_F(SocketSensorsTest, IntelNamesItsPackages) {
  add_chip("hwmon0", "nvme", "Composite", "30000", "nvme0");
  add_chip("hwmon1", "coretemp", "Package id 1", "71500", "coretemp.1");
  add_chip("hwmon2", "coretemp", "Package id 0", "60000", "coretemp.0");
  sys.write("devices/system/cpu/cpu24/thermal_throttle/package_throttle_count", "7\n");
  EXPECT_EQ(SocketSensors(1, 24, sys.path()).celsius(), 71.5);
  EXPECT_EQ(SocketSensors(1, 24, sys.path()).throttle_events(), 7);
  EXPECT_EQ(SocketSensors(0, 0, sys.path()).celsius(), 60);
}

TEST_F(SocketSensorsTest, AmdsDevicesAreInTheOrderOfTheSockets) {
  add_chip("hwmon0", "k10temp", "Tctl", "80000", "0000:00:19.3");
  add_chip("hwmon1", "k10temp", "Tctl", "50000", "0000:00:18.3");
  EXPECT_EQ(SocketSensors(0, 0, sys.path()).celsius(), 50);
  EXPECT_EQ(SocketSensors(1, 0, sys.path()).celsius(), 80);
  EXPECT_EQ(SocketSensors(2, 0, sys.path()).celsius(), std::nullopt);
}

TEST_F(SocketSensorsTest, WhatIsNotThereIsUnknown) {
  EXPECT_EQ(SocketSensors(0, 0, sys.path()).celsius(), std::nullopt);
  EXPECT_EQ(SocketSensors(0, 0, sys.path()).throttle_events(), std::nullopt);
}

}  // namespace memstrata
