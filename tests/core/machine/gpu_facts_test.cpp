#include "core/machine/gpu_facts.hpp"

#include <gtest/gtest.h>

#include "core/base/sizes.hpp"

namespace memstrata {
namespace {

double peak_teraflops(int capability, int ratio, int units, double gigahertz) {
  Device device;
  add_nvidia_throughput(device, capability, ratio);
  return 2e-3 * device.double_lanes * units * gigahertz;
}

TEST(GpuFacts, TheDoublePeakIsTheDataSheets) {
  EXPECT_NEAR(peak_teraflops(70, 2, 80, 1.53), 7.8, 0.1) << "V100";
  EXPECT_NEAR(peak_teraflops(75, 32, 40, 1.59), 0.254, 0.001) << "T4";
  EXPECT_NEAR(peak_teraflops(80, 2, 108, 1.41), 9.7, 0.1) << "A100";
  EXPECT_NEAR(peak_teraflops(86, 32, 84, 1.74), 0.585, 0.001) << "A40";
  EXPECT_NEAR(peak_teraflops(90, 2, 132, 1.98), 33.5, 0.1) << "H100";
}

TEST(GpuFacts, ACutDownCardKeepsItsRatioAndAnUnknownOneHasNoPeak) {
  Device device;
  add_nvidia_throughput(device, 130, 2);
  EXPECT_EQ(device.float_lanes, 0);
  add_nvidia_throughput(device, 90, 64);
  EXPECT_EQ(device.double_lanes, 2);
}

TEST(GpuFacts, AmdsLastCacheIsTheInfinityCacheWhereThereIsOne) {
  const Device mi300a{.caches = amd_caches("gfx942:sramecc+:xnack+", 228, 4 * mib)};
  EXPECT_EQ(mi300a.last_cache_bytes(), 256 * mib);
  EXPECT_EQ(mi300a.caches.at(1).instances, 6);
  const Device mi250x{.caches = amd_caches("gfx90a:sramecc+:xnack-", 110, 8 * mib)};
  EXPECT_EQ(mi250x.last_cache_bytes(), 8 * mib);
  EXPECT_EQ(mi250x.cache_bytes(1), 16 * kib);
  EXPECT_EQ(amd_caches("gfx1100", 48, 6 * mib).back().bytes, 96 * mib);
  EXPECT_EQ(amd_caches("gfx9999", 48, 6 * mib).size(), 1U);
}

TEST(GpuFacts, APeerThatMayBeTakenIsTheLastResort) {
  using enum PeerAccess;
  EXPECT_EQ(choose_peer(2, {shared, shared, none, shared}), 3);
  EXPECT_EQ(choose_peer(2, {exclusive, shared, none, exclusive}), 1);
  EXPECT_EQ(choose_peer(0, {none, exclusive}), 1);
  EXPECT_EQ(choose_peer(0, {none, none}), std::nullopt);
}

}  // namespace
}  // namespace memstrata
