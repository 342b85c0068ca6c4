#pragma once

#include "core/base/sizes.hpp"
#include "core/machine/gpu_facts.hpp"
#include "core/machine/machine.hpp"
#include "core/machine/topology.hpp"

// Synthetic machines, for logic that would need the real thing.
namespace memstrata::testing {

inline Machine cpu_machine(std::int64_t memory = 24 * gib) {
  const Device host{.name = "CPU",
                    .units = 2,
                    .memory_bytes = memory,
                    .free_bytes = memory,
                    .caches = {{1, 48 * kib, 2}, {2, mib, 2}, {3, 32 * mib, 1}}};
  return {.backend = "openmp",
          .threads = 2,
          .max_team_size = 2,
          .has_kokkos_kernels = true,
          .device = host,
          .host = host,
          .host_backend = "openmp",
          .host_threads = 2,
          .topology = std::make_shared<const Topology>("pack:1 core:2 pu:1")};
}

// That machine with other CPUs, of which the threads may use those in `binding`, or all.
inline Machine with_host(Machine machine, const std::string& topology, int threads,
                         const std::string& binding = "") {
  machine.topology = std::make_shared<const Topology>(topology);
  machine.binding = binding;
  machine.host = machine.topology->describe(binding);
  machine.host.memory_bytes = machine.host.free_bytes = 512 * gib;
  machine.host_threads = threads;
  if (machine.device.is_gpu) return machine;
  machine.device = machine.host;
  machine.threads = threads;
  return machine;
}

// Kokkos gives a team this much on CUDA, and so does the emulated GPU.
inline constexpr std::int64_t team_scratch_bytes = 40'872;

inline Machine gpu_machine(std::int64_t memory = 80 * gib) {
  Machine machine = cpu_machine(128 * gib);
  machine.backend = "cuda";
  machine.threads = 132 * 2048;
  machine.max_team_size = 1024;
  machine.team_scratch_bytes = team_scratch_bytes;
  machine.device = {.name = "GPU",
                    .is_gpu = true,
                    .units = 132,
                    .memory_bytes = memory,
                    .free_bytes = memory,
                    .caches = {{1, 228 * kib, 132}, {2, 50 * mib, 1}},
                    .line_bytes = 128,
                    .sector_bytes = 32,
                    .warp_width = 32,
                    .bypasses_l1 = true,
                    .clock_hz = 2e9,
                    .peak_bytes_per_second = 3e12,
                    .concurrent_managed_access = true,
                    .has_memory_pools = true};
  machine.gpu = machine.device;
  return machine;
}

// Returns a machine whose GPUs all reach each other by NVLink. Half of them are on NUMA node 0.
inline Machine with_gpus(int count) {
  Machine machine = gpu_machine();
  for (int ordinal = count - 1; ordinal >= 0; --ordinal) {
    Device gpu = machine.device;
    gpu.ordinal = ordinal;
    gpu.numa_node = 2 * ordinal / count;
    gpu.path_kinds.assign(count, "NVLink");
    for (int step = 1; step < count; ++step) gpu.peers.push_back((ordinal + step) % count);
    if (count > 1) gpu.peer = gpu.peers.front();
    if (ordinal > 0) machine.other_gpus.insert(machine.other_gpus.begin(), gpu);
    if (ordinal == 0) machine.gpu = machine.device = gpu;
  }
  return machine;
}

inline Machine mi300x_machine() {
  Machine machine = cpu_machine(512 * gib);
  machine.backend = "hip";
  machine.threads = 304 * 2048;
  machine.max_team_size = 1024;
  machine.team_scratch_bytes = team_scratch_bytes;
  machine.device = {.name = "MI300X",
                    .is_gpu = true,
                    .units = 304,
                    .memory_bytes = 192 * gib,
                    .free_bytes = 192 * gib,
                    .caches = amd_caches("gfx942:sramecc+:xnack-", 304, 4 * mib),
                    .line_bytes = 128,
                    .warp_width = 64};
  return machine;
}

}  // namespace memstrata::testing
