#include <gtest/gtest.h>

#include "bench/predict/model/gpu/launch.hpp"
#include "core/base/sizes.hpp"

namespace memstrata::model::gpu {
namespace {

constexpr double l2_latency = 100e-9;
constexpr double dram_latency = 400e-9;
constexpr double dram_rate = 1e12;
constexpr double l2_requests = 5e10;
constexpr int units = 100;

// In this GPU, a cycle takes a nanosecond and no stream is in L2.
Rates round_rates() {
  Rates rates;
  rates.machine.threads = units * 2048;
  Device& device = rates.machine.device;
  device.is_gpu = true;
  device.units = units;
  device.caches = {{1, 200 * kib, units}, {2, 32 * mib, 1}};
  device.line_bytes = 128;
  device.warp_width = device.sector_bytes = 32;
  rates.levels = {{.name = "l1", .read = {1e-9 / 128 / units}, .latency = 20e-9},
                  {.name = "l2", .capacity = 16 * mib, .read = {1 / 4e12}, .latency = l2_latency},
                  {.name = "dram", .read = {1 / dram_rate}, .latency = dram_latency}};
  rates.random.fill(Curve({{4096, 1 / l2_requests}}));
  rates.gpu = {.l2_request = 1 / l2_requests,
               .l2_addition = 2 / l2_requests,
               .far_latency = l2_latency,
               .stream_misses = {{0, 1}},
               .loaded_latency = {{0, dram_latency}}};
  return rates;
}

// Returns the trace of one load, whose lane l has the index l times `stride`.
Warp strided(std::uint32_t stride, const Target& items) {
  Warp warp(round_rates().machine.device);
  warp.load({.items = items}, warp.lanes([=](int lane) { return lane * stride; }));
  return warp;
}

// An H100 took these cycles for such loads from L1.
TEST(Trace, ALoadTakesTheCyclesOfItsBusiestBankOfDataOrOfTags) {
  const auto cycles = [](std::uint32_t stride, int bytes) {
    return strided(stride, {1, bytes, bytes}).program.at(0).count;
  };
  EXPECT_EQ(cycles(1, 4), 1);
  EXPECT_EQ(cycles(2, 4), 2);
  EXPECT_EQ(cycles(3, 4), 1);
  EXPECT_EQ(cycles(32, 4), 32);
  EXPECT_EQ(cycles(33, 4), 8);
  EXPECT_EQ(cycles(0, 8), 2);
  EXPECT_EQ(cycles(5, 8), 3);
  EXPECT_EQ(cycles(1, 16), 4);
}

TEST(Trace, LanesThatShareALineShareARequest) {
  const Warp in_order = strided(1, {2, 8, 8});
  ASSERT_EQ(in_order.requests.size(), 4);
  for (const LineRequest& request : in_order.requests) EXPECT_EQ(request.sectors, 0b1111);
  EXPECT_EQ(strided(16, {1, 8, 8}).requests.size(), 32);
  EXPECT_EQ(strided(8, {1, 8, 8}).requests.at(0).sectors, 0b0101);
}

TEST(Trace, AdditionsToOneWordTakeTurns) {
  Warp warp(round_rates().machine.device);
  warp.add(streamed(0, 8), warp.lanes([](int lane) { return lane / 4; }));
  EXPECT_EQ(warp.program.size(), 4);
  EXPECT_EQ(warp.requests.size(), 4);
}

// Each thread loads `steps` items of 16 bytes in a stream, and waits for each.
Kernel stream_kernel(std::int64_t threads, std::int64_t steps) {
  return range_kernel(threads, [=](std::int64_t first, Warp& warp) {
    for (std::int64_t at = first; at < steps * threads; at += threads) {
      warp.load(streamed(0, 16), warp.range(at, at + warp.width));
      warp.wait(0);
    }
  });
}

Pass pass_of(const std::vector<Launches>& rivals) {
  return fastest_pass(rivals, {.bytes = 1e9}, round_rates());
}

TEST(Simulation, OneWarpWaitsForEachOfItsLoads) {
  EXPECT_NEAR(pass_of({{stream_kernel(32, 100)}}).seconds / (100 * dram_latency), 1, 0.03);
}

TEST(Simulation, ASampleOfManyTeamsRunsAtTheRateOfDram) {
  constexpr std::int64_t threads = 1 << 24;
  const double bytes = threads * 4 * 16;
  const Pass pass = pass_of({{stream_kernel(threads, 4)}});
  EXPECT_NEAR(pass.seconds * dram_rate / bytes, 1, 0.02);
  EXPECT_NEAR(pass.usage.dram_bytes / bytes, 1, 1e-9);
  EXPECT_NEAR(pass.usage.l2_bytes / bytes, 1, 1e-9);
}

TEST(Simulation, ScatteredLoadsRunAtTheRateOfL2sRequestsUnlessL1KeepsThem) {
  constexpr std::int64_t threads = 1 << 22;
  const auto requests_of_a_load = [](std::uint32_t lines) {
    const Kernel kernel = range_kernel(threads, [=](std::int64_t first, Warp& warp) {
      warp.load(streamed(0, 128, Array::Use::gathered),
                warp.lanes([&](int lane) { return (first + lane) % lines; }));
      warp.wait(0);
    });
    return pass_of({{kernel}}).seconds * l2_requests / threads;
  };
  EXPECT_NEAR(requests_of_a_load(threads), 1, 0.03);
  EXPECT_LT(requests_of_a_load(64), 0.55);
}

TEST(Simulation, TheFastestRivalCountsWithAllItsLaunches) {
  const Kernel slow = stream_kernel(32, 100);
  const Kernel fast = stream_kernel(32, 30);
  const Pass pass = pass_of({{slow}, {fast, fast}, {fast, slow}});
  EXPECT_EQ(pass.launches, 2);
  EXPECT_DOUBLE_EQ(pass.seconds, 2 * pass_of({{fast}}).seconds);
}

}  // namespace
}  // namespace memstrata::model::gpu
