#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace memstrata {

class Topology;

struct Cache {
  int level = 0;
  std::int64_t bytes = 0;  // of one instance, the smallest
  int instances = 1;
  std::int64_t excess_bytes = 0;  // of the largest instance over the smallest

  std::int64_t largest_bytes() const { return bytes + excess_bytes; }
};

// A GPU, or those CPUs of the host that the threads may run on. What could not be read is empty.
struct Device {
  std::string name;
  std::string uuid;
  bool is_gpu = false;
  int units = 1;                  // multiprocessors or cores
  std::int64_t memory_bytes = 0;  // for the host, within the limits of the job and process
  std::int64_t free_bytes = 0;
  std::string limit_note;                // for messages, as HostMemory has it
  std::vector<Cache> caches;             // data caches, innermost first
  std::int64_t machine_cache_bytes = 0;  // the last level of all CPUs, usable or not
  int line_bytes = 64;                   // of the cache with the longest lines
  int warp_width = 1;                    // a GPU's threads that run in lockstep
  bool bypasses_l1 = false;              // kernels have a load that goes past a GPU's L1
  bool shares_host_memory = false;       // a GPU with no memory of its own
  std::optional<double> clock_hz;
  std::optional<double> memory_clock_hz;
  std::optional<double> peak_bytes_per_second;
  // What one unit can do in a clock; 0 if unknown.
  int l1_bytes_per_clock = 0;
  int float_lanes = 0;
  int double_lanes = 0;
  std::optional<std::string> no_energy_meter;  // why its energy cannot be read
  // Of a CUDA GPU.
  int ordinal = 0;  // among those that this process sees
  bool concurrent_managed_access = false;
  bool pageable_access = false;
  bool has_memory_pools = false;
  std::optional<int> peer;       // another GPU whose memory it can address
  std::vector<int> peers;        // all such
  std::optional<int> numa_node;  // the host memory nearest to it

  // Of one instance; 0 if unknown.
  std::int64_t cache_bytes(int level) const {
    for (const Cache& cache : caches) {
      if (cache.level == level) return cache.bytes;
    }
    return 0;
  }

  bool knows_caches() const { return !caches.empty() && caches.back().bytes > 0; }

  // What evenly divided data must exceed to overflow every instance. An unknown cache is taken to
  // be a large one.
  std::int64_t last_cache_bytes() const {
    constexpr std::int64_t assumed = std::int64_t{64} << 20;
    return knows_caches() ? caches.back().largest_bytes() * caches.back().instances : assumed;
  }

  // For default sizes beyond the caches, which thus do not change with the binding; 0 if unknown.
  std::int64_t sizing_cache_bytes() const {
    return knows_caches() ? std::max(machine_cache_bytes, last_cache_bytes()) : 0;
  }
};

struct Machine {
  std::string backend;
  int threads = 1;           // that the backend runs at once
  int max_team_size = 1;     // of a Kokkos team
  std::string binding;       // the CPUs that its threads may run on, such as "0-15"
  std::vector<int> sockets;  // that those are in
  int vector_bytes = 0;      // of the CPU registers that the kernels were compiled for
  bool has_kokkos_kernels = false;
  Device device;  // where Kokkos kernels run; a copy of `host` on a CPU backend
  Device host;
  std::string host_backend;  // what runs Kokkos kernels on the host; `backend` if that is a CPU's
  int host_threads = 1;
  std::shared_ptr<const Topology> topology;
  std::optional<Device> gpu;       // where native CUDA code runs
  std::vector<Device> other_gpus;  // that CUDA shows to this process; their free bytes are unknown
  std::optional<std::string> driver_version;  // NVIDIA's
  std::string no_gpu = "no NVIDIA GPU is visible";

  // As native CUDA code sees it, if there is a GPU for that.
  Machine native() const {
    Machine machine = *this;
    machine.device = gpu.value_or(device);
    return machine;
  }
};

// Data of this many times the last cache is taken to come from memory on every pass.
inline constexpr std::int64_t beyond_cache = 4;

}  // namespace memstrata
