#include "core/machine/nvml.hpp"

#include <gtest/gtest.h>

#include <cstdlib>

namespace memstrata {

TEST(Nvml, IdlenessIsNoThrottling) {
  const Nvml nvml("GPU-1", std::getenv("FAKE_NVML"));
  EXPECT_EQ(nvml.driver_version(), "580.1");
  EXPECT_EQ(nvml.throttle_reasons(), 0x4U);
}

TEST(Nvml, AnotherCardGivesNoReading) {
  EXPECT_FALSE(Nvml("GPU-2", std::getenv("FAKE_NVML")).throttle_reasons());
}

TEST(Nvml, AMissingLibraryGivesNoReading) {
  const Nvml nvml("GPU-1", "libabsent.so");
  EXPECT_FALSE(nvml.driver_version());
  EXPECT_FALSE(nvml.throttle_reasons());
}

TEST(Nvml, AReadingHasOnlyTheSensorsThatExist) {
  const Reading reading = Nvml("GPU-1", std::getenv("FAKE_NVML")).reading();
  EXPECT_DOUBLE_EQ(reading.joules, 2.5);
  EXPECT_EQ(reading.celsius, 41);
  EXPECT_FALSE(reading.watts);
  EXPECT_THROW(Nvml("GPU-1", "libabsent.so").reading(), std::runtime_error);
}

TEST(Nvml, TheCardTellsItsLinkErrorsAndProcesses) {
  const Nvml nvml("GPU-1", std::getenv("FAKE_NVML"));
  const GpuHealth health = nvml.health();
  EXPECT_EQ(health.best_link, (Link{5, 16}));
  EXPECT_EQ(nvml.link(), (Link{4, 8}));
  EXPECT_EQ(health.corrected_errors, 70);
  EXPECT_EQ(health.uncorrected_errors, 2);
  EXPECT_EQ(health.remap_pending, true);
  EXPECT_EQ(health.remap_failed, false);
  EXPECT_EQ(health.power_limit_watts, 500);
  EXPECT_FALSE(health.default_power_limit_watts);
  EXPECT_EQ(nvml.processes(), 2);
  EXPECT_FALSE(Nvml("GPU-module", std::getenv("FAKE_NVML")).link());
  EXPECT_FALSE(Nvml("GPU-1", "libabsent.so").health().uncorrected_errors);
}

TEST(Nvml, BesideAGraceCpuBothSensorsCoverTheModule) {
  EXPECT_FALSE(Nvml("GPU-1", std::getenv("FAKE_NVML")).coverage().cpu);
  const Nvml module("GPU-module", std::getenv("FAKE_NVML"));
  EXPECT_EQ(module.coverage().text(), "the module: GPU, CPU and their memory");
  EXPECT_EQ(module.reading().watts, 300);
}

}  // namespace memstrata
