#include "core/machine/nvml.hpp"

#include <gtest/gtest.h>

#include <cstdlib>

namespace memstrata {
namespace {

const char* stand_in_library() { return std::getenv("STAND_IN_LIBRARY"); }

// tests/stand_in/node.cpp lists the settings.
Nvml stand_in_gpu(const char* settings, int gpu = 0) {
  setenv("STAND_IN", settings, 1);
  return Nvml("GPU-0000000" + std::to_string(gpu) + "-0000-0000-0000-000000000000",
              stand_in_library());
}

TEST(Nvml, IdlenessIsNoThrottling) {
  const Nvml nvml = stand_in_gpu("throttle_reasons=5");
  EXPECT_EQ(nvml.driver_version(), "580.1");
  EXPECT_EQ(nvml.throttle_reasons(), 0x4U);
}

TEST(Nvml, AnotherCardGivesNoReading) {
  EXPECT_FALSE(stand_in_gpu("gpus=2", 2).throttle_reasons());
  EXPECT_EQ(Nvml::count_gpus(stand_in_library()), 2);
}

TEST(Nvml, AMissingLibraryGivesNoReading) {
  const Nvml nvml("GPU-1", "libabsent.so");
  EXPECT_FALSE(nvml.driver_version());
  EXPECT_FALSE(nvml.throttle_reasons());
  EXPECT_FALSE(nvml.health().uncorrected_errors);
  EXPECT_FALSE(nvml.health().nvlinks);
  EXPECT_FALSE(Nvml::count_gpus("libabsent.so"));
  EXPECT_THROW(nvml.reading(), std::runtime_error);
}

TEST(Nvml, AReadingHasOnlyTheSensorsThatExist) {
  const Nvml nvml = stand_in_gpu("memory_celsius=0 nvlinks=0");
  const Reading reading = nvml.reading();
  EXPECT_DOUBLE_EQ(reading.joules, 2.5);
  EXPECT_EQ(reading.celsius, 41);
  EXPECT_FALSE(reading.watts);
  EXPECT_FALSE(nvml.health().memory_celsius);
  EXPECT_EQ(nvml.health().active_nvlinks, 0);
}

TEST(Nvml, TheCardTellsItsLinksErrorsAndProcesses) {
  const Nvml nvml = stand_in_gpu(
      "link_width=8 ecc_corrected=70 ecc_uncorrected=2 earlier_ecc_corrected=1000 "
      "earlier_ecc_uncorrected_sram=6 earlier_ecc_uncorrected=10 remapped_corrected=3 "
      "remapped_uncorrected=4 remap_pending=1 "
      "power_limit=500 pcie_replays=5 nvlinks_down=6 other_processes=2");
  const GpuHealth health = nvml.health();
  EXPECT_EQ(health.best_link, (Link{5, 16}));
  EXPECT_EQ(nvml.link(), (Link{1, 8}));
  EXPECT_EQ(health.corrected_errors, 70);
  EXPECT_EQ(health.uncorrected_errors, 2);
  EXPECT_EQ(health.corrected_errors_aggregate, 1070);
  EXPECT_EQ(health.uncorrected_errors_aggregate, 12);
  EXPECT_EQ(health.uncorrected_errors_in_sram, 6U);
  EXPECT_EQ(health.remapped_rows_corrected, 3);
  EXPECT_EQ(health.remapped_rows_uncorrected, 4);
  EXPECT_EQ(health.remap_pending, true);
  EXPECT_EQ(health.remap_failed, false);
  EXPECT_EQ(health.power_limit_watts, 500);
  EXPECT_EQ(health.default_power_limit_watts, 700);
  EXPECT_EQ(health.pcie_replays, 5);
  EXPECT_EQ(health.celsius, 41);
  EXPECT_EQ(health.memory_celsius, 48);
  EXPECT_EQ(health.nvlinks, 18);
  EXPECT_EQ(health.active_nvlinks, 12);
  EXPECT_EQ(nvml.processes(), 2);
}

TEST(Nvml, APathsKindFollowsFromTheLinksEnds) {
  const auto path = [](const char* settings, int other) {
    const Nvml from = stand_in_gpu(settings);
    const Nvml to = stand_in_gpu(settings, other);
    return std::pair(from.path_kind(to), from.nvlink_bytes_per_second(to).value_or(0) / 26'562e6);
  };
  using Path = std::pair<std::string, double>;  // The number counts the NVLinks.
  EXPECT_EQ(path("gpus=8", 5), Path("NVLink", 18));
  EXPECT_EQ(path("gpus=8 nvlinks_down@5=2", 5), Path("NVLink", 16));
  EXPECT_EQ(path("gpus=4 has_nvswitch=0", 2), Path("NVLink x6", 6));
  EXPECT_EQ(path("gpus=8 nvlinks_down@1=18", 1), Path("PCIe switch", 0));
  EXPECT_EQ(path("gpus=8 nvlinks=0", 2), Path("PCIe host bridges", 0));
  EXPECT_EQ(path("gpus=8 nvlinks=0", 4), Path("PCIe across sockets", 0));
  EXPECT_EQ(path("gpus=1", 1), Path("", 0));
}

TEST(Nvml, ALinksRateIsThatOfItsGenerationAndWidth) {
  EXPECT_NEAR((Link{2, 16}.bytes_per_second()), 8e9, 1e7);
  EXPECT_NEAR((Link{3, 8}.bytes_per_second()), 7.877e9, 1e7);
  EXPECT_NEAR((Link{5, 16}.bytes_per_second()), 63.015e9, 1e7);
  EXPECT_NEAR((Link{6, 16}.bytes_per_second()), 121e9, 1e7);
}

TEST(Nvml, BesideAGraceCpuBothSensorsCoverTheModule) {
  EXPECT_FALSE(stand_in_gpu("").coverage().cpu);
  const Nvml module = stand_in_gpu("in_module=1");
  EXPECT_EQ(module.coverage().text(), "the module: GPU, CPU and their memory");
  EXPECT_EQ(module.reading().watts, 300);
  EXPECT_FALSE(module.link());
}

}  // namespace
}  // namespace memstrata
