#include "core/machine/gpu_facts.hpp"

#include <algorithm>
#include <array>

#include "core/base/sizes.hpp"

namespace memstrata {
namespace {

struct NvidiaRow {
  int capability;
  int float_lanes;
  int double_lanes;
  int l1_bytes_per_clock;
};

// The lanes are those of CUDA's table "Throughput of Native Arithmetic Instructions".
constexpr std::array nvidia_rows{
    NvidiaRow{70, 64, 32, 128},  NvidiaRow{75, 64, 2, 64},     NvidiaRow{80, 64, 32, 128},
    NvidiaRow{86, 128, 2, 128},  NvidiaRow{87, 128, 2, 128},   NvidiaRow{89, 128, 2, 128},
    NvidiaRow{90, 128, 64, 128}, NvidiaRow{100, 128, 64, 128}, NvidiaRow{103, 128, 2, 128},
    NvidiaRow{120, 128, 2, 128}, NvidiaRow{121, 128, 2, 128},
};

struct AmdRow {
  std::string_view architecture;
  std::int64_t l1;
  int units_per_l2;             // A die has at most this many. It is 0 if there is one L2.
  std::int64_t infinity_cache;  // The largest card of the architecture has this size.
};

// The sizes are from ROCm's "GPU hardware specifications". RDNA has two caches before L2, so it
// gets no level l1.
constexpr std::array amd_rows{
    AmdRow{"gfx906", 16 * kib, 0, 0},          AmdRow{"gfx908", 16 * kib, 0, 0},
    AmdRow{"gfx90a", 16 * kib, 0, 0},          AmdRow{"gfx942", 32 * kib, 38, 256 * mib},
    AmdRow{"gfx950", 32 * kib, 32, 256 * mib}, AmdRow{"gfx1030", 0, 0, 128 * mib},
    AmdRow{"gfx1031", 0, 0, 96 * mib},         AmdRow{"gfx1032", 0, 0, 32 * mib},
    AmdRow{"gfx1100", 0, 0, 96 * mib},         AmdRow{"gfx1101", 0, 0, 64 * mib},
    AmdRow{"gfx1102", 0, 0, 32 * mib},
};

}  // namespace

std::optional<double> team_starts_per_second(const Device& device) {
  // An H100 and an H200 both start 1.6e9 teams a second at 1980 MHz. One unit hands out the teams
  // of the whole GPU, so the rate is assumed to follow the clock, which only CUDA reports.
  constexpr double teams_per_clock = 0.81;
  if (!device.is_gpu || !device.clock_hz) return {};
  return teams_per_clock * *device.clock_hz;
}

std::int64_t large_team_scratch(const Machine& machine) {
  // A CUDA device's L1 is recorded as the size of its shared memory.
  return machine.backend == "cuda" ? machine.device.cache_bytes(1) - reserved_scratch
                                   : machine.team_scratch_bytes;
}

void add_nvidia_throughput(Device& device, int capability, int precision_ratio) {
  for (const NvidiaRow& row : nvidia_rows) {
    if (row.capability != capability) continue;
    device.l1_bytes_per_clock = row.l1_bytes_per_clock;
    device.float_lanes = row.float_lanes;
    // CUDA's ratio is 32 where the table's is 64, but it knows the cards whose FP64 is cut down.
    device.double_lanes =
        std::min(row.double_lanes, row.float_lanes / std::max(precision_ratio, 1));
  }
}

std::vector<Cache> amd_caches(std::string_view architecture, int units, std::int64_t l2_bytes) {
  std::vector<Cache> caches = {{2, l2_bytes, 1}};
  for (const AmdRow& row : amd_rows) {
    if (row.architecture != architecture.substr(0, architecture.find(':'))) continue;
    if (row.units_per_l2 > 0) {
      caches.front() = {2, 4 * mib, static_cast<int>(divide_up(units, row.units_per_l2))};
    }
    if (row.l1 > 0) caches.insert(caches.begin(), {1, row.l1, units});
    if (row.infinity_cache > 0) caches.push_back({3, row.infinity_cache, 1});
  }
  return caches;
}

std::optional<int> choose_peer(int own, const std::vector<PeerAccess>& gpus) {
  const auto count = static_cast<int>(gpus.size());
  std::optional<int> peer;
  PeerAccess best = PeerAccess::none;
  for (int step = 1; step < count; ++step) {
    const int other = (own + step) % count;
    if (gpus[other] <= best) continue;
    peer = other;
    best = gpus[other];
  }
  return peer;
}

}  // namespace memstrata
