#include "core/machine/powercap.hpp"

#include <gmock/gmock.h>

#include "tests/support/scratch_folder.hpp"

namespace memstrata {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class PowercapTest : public ::testing::Test {
 protected:
  void set(const std::string& zone, const std::string& name, int joules) const {
    folder.write(zone + "/name", name + "\n");
    folder.write(zone + "/max_energy_range_uj", "100000000\n");
    folder.write(zone + "/energy_uj", std::to_string(joules) + "000000\n");
  }
  testing::ScratchFolder folder;
};

TEST_F(PowercapTest, OverlappingZonesCountOnce) {
  const auto set_all = [this](int joules) {
    set("intel-rapl:0", "package-0", joules);
    set("intel-rapl:1", "package-1", joules);
    set("intel-rapl:0:1", "dram", joules);
    set("intel-rapl:0:0", "core", joules);
    set("intel-rapl:2", "psys", joules);
    set("intel-rapl-mmio:0", "package-0", joules);
  };
  set_all(10);
  const EnergyMeter meter = open_powercap(folder.path());
  set_all(15);
  EXPECT_DOUBLE_EQ(meter.read().joules, 15);
}

TEST_F(PowercapTest, ASocketHasItsOwnPackageAndDram) {
  const auto set_all = [this](int step) {
    set("intel-rapl:0", "package-1", step);
    set("intel-rapl:0:0", "dram", 2 * step);
    set("intel-rapl:1", "package-0", 4 * step);
    set("intel-rapl:1:0", "dram", 8 * step);
  };
  set_all(0);
  const EnergyMeter meter = open_powercap(folder.path(), 1);
  set_all(1);
  EXPECT_DOUBLE_EQ(meter.read().joules, 3);
}

TEST_F(PowercapTest, ACounterWraps) {
  set("intel-rapl:0", "package-0", 90);
  const EnergyMeter meter = open_powercap(folder.path());
  set("intel-rapl:0", "package-0", 5);
  EXPECT_DOUBLE_EQ(meter.read().joules, 15);
  set("intel-rapl:0", "package-0", 1);
  EXPECT_DOUBLE_EQ(meter.read().joules, 111);
}

TEST_F(PowercapTest, TheReasonForNoMeterIsNamed) {
  const auto open = [this] { open_powercap(folder.path()); };
  EXPECT_THAT(open, ThrowsMessage<std::runtime_error>(HasSubstr("no CPU package")));
  set("intel-rapl:0", "package-0", 90);
  std::filesystem::remove(folder.path() / "intel-rapl:0/energy_uj");
  EXPECT_THAT(open, ThrowsMessage<std::runtime_error>(HasSubstr("energy_uj")));
}

TEST_F(PowercapTest, TheMeterSaysWhetherItCoversDram) {
  set("intel-rapl:0", "package-0", 1);
  EXPECT_EQ(open_powercap(folder.path()).coverage.text(), "the CPU packages, without DRAM");
  set("intel-rapl:0:0", "dram", 1);
  EXPECT_EQ(open_powercap(folder.path()).coverage.text(), "the CPU packages and their DRAM");
}

}  // namespace memstrata
