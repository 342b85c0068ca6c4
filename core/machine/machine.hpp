#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace memstrata {

class Topology;

// One level of data cache. Its instances can differ in size, as on a CPU with two kinds of core.
struct Cache {
  int level = 0;
  std::int64_t bytes = 0;  // This is the size of the smallest instance.
  int instances = 1;
  std::int64_t excess_bytes = 0;        // The largest instance exceeds the smallest by this much.
  std::int64_t total_excess_bytes = 0;  // This sums that difference over all instances.

  std::int64_t largest_bytes() const { return bytes + excess_bytes; }
  std::int64_t total_bytes() const { return bytes * instances + total_excess_bytes; }
};

// Describes a GPU, or the host's CPUs that the threads may run on. A fact that could not be read is
// empty or 0.
struct Device {
  std::string name;
  std::string uuid;
  bool is_gpu = false;
  int units = 1;                  // A unit is a multiprocessor or a core.
  std::int64_t memory_bytes = 0;  // The host's is capped by the limits of the job and process.
  std::int64_t free_bytes = 0;
  std::string limit_note;                // Messages append this to name the limit on memory.
  std::vector<Cache> caches;             // The innermost level comes first.
  std::int64_t machine_cache_bytes = 0;  // This sums the last-level caches of unusable CPUs too.
  int line_bytes = 64;                   // If the levels' lines differ, this is the longest.
  int sector_bytes = 0;                  // A GPU's caches can fetch this part of a line alone.
  int warp_width = 1;                    // This many threads of a GPU run in lockstep.
  bool bypasses_l1 = false;              // Kernels have a load that goes past the GPU's L1.
  bool shares_host_memory = false;       // The GPU has no memory of its own.
  std::optional<double> clock_hz;
  std::optional<double> memory_clock_hz;
  std::optional<double> peak_bytes_per_second;
  // These three say what one unit can do in a clock cycle.
  int l1_bytes_per_clock = 0;
  int float_lanes = 0;
  int double_lanes = 0;
  std::optional<std::string> no_energy_meter;  // It says why the energy cannot be read.
  // Only a CUDA GPU has the remaining facts.
  int ordinal = 0;  // It counts the GPUs that this process sees.
  bool concurrent_managed_access = false;
  bool pageable_access = false;
  bool has_memory_pools = false;
  std::optional<int> peer;       // Cases that need a second GPU use this one of `peers`.
  std::vector<int> peers;        // This GPU can address the memory of these others.
  std::optional<int> numa_node;  // This node's host memory is nearest to the GPU.
  // By ordinal, this names the kind of path to each visible GPU, such as "NVLink". Paths of one
  // kind should be equally fast. It is empty where the driver does not tell. The GPU's own entry
  // describes its path to the host, by the number of GPUs that share it.
  std::vector<std::string> path_kinds;

  // Returns the size of the level's smallest instance, or 0 if it is unknown.
  std::int64_t cache_bytes(int level) const {
    for (const Cache& cache : caches) {
      if (cache.level == level) return cache.bytes;
    }
    return 0;
  }

  bool knows_caches() const { return !caches.empty() && caches.back().bytes > 0; }

  // Returns the size of all instances of the last-level cache. An unknown one is assumed to be
  // large.
  std::int64_t last_cache_bytes() const {
    constexpr std::int64_t assumed = std::int64_t{64} << 20;
    return knows_caches() ? caches.back().total_bytes() : assumed;
  }

  // Returns the cache size that default sizes must exceed, or 0 if it is unknown. It covers the
  // whole host, so that default sizes do not change with the binding.
  std::int64_t sizing_cache_bytes() const {
    return knows_caches() ? std::max(machine_cache_bytes, last_cache_bytes()) : 0;
  }
};

// Describes the node as the Kokkos backend and native CUDA code see it.
struct Machine {
  std::string backend;
  int threads = 1;                      // The backend runs this many at once.
  int max_team_size = 1;                // No Kokkos team may have more threads.
  std::int64_t team_scratch_bytes = 0;  // A team on a GPU may ask for this much level-0 scratch.
  std::string binding;                  // The threads may run on these CPUs, such as "0-15".
  std::vector<int> sockets;             // These sockets hold the CPUs of `binding`.
  int vector_bytes = 0;                 // The CPU kernels were compiled for registers this wide.
  bool has_kokkos_kernels = false;
  Device device;  // Kokkos kernels run here. On a CPU backend it is a copy of `host`.
  Device host;
  std::string host_backend;  // It runs Kokkos kernels on the host. On a CPU it equals `backend`.
  int host_threads = 1;
  std::shared_ptr<const Topology> topology;
  std::optional<Device> gpu;                  // Native CUDA code runs here.
  std::vector<Device> other_gpus;             // CUDA shows these too. Their free bytes are unknown.
  std::optional<std::string> driver_version;  // Only NVIDIA's driver tells it.
  std::string no_gpu = "no NVIDIA GPU is visible";  // It says why `gpu` is empty.

  // Returns `gpu` and `other_gpus` in the order of their ordinals.
  std::vector<Device> all_gpus() const {
    std::vector<Device> gpus = other_gpus;
    if (gpu) gpus.push_back(*gpu);
    std::ranges::sort(gpus, {}, &Device::ordinal);
    return gpus;
  }

  // Returns the machine with `gpu` as its device, if it has one.
  Machine native() const {
    Machine machine = *this;
    machine.device = gpu.value_or(device);
    return machine;
  }
};

// Data of this many times the last-level cache is assumed to come from memory on every pass.
inline constexpr std::int64_t beyond_cache = 4;

}  // namespace memstrata
