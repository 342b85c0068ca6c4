#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace memstrata {

struct Cache {
  int level = 0;
  std::int64_t bytes = 0;  // of one instance
  int instances = 1;
};

// A GPU, or the CPUs of the host. What could not be read is empty.
struct Device {
  std::string name;
  std::string uuid;
  bool is_gpu = false;
  int units = 1;                  // multiprocessors or cores
  std::int64_t memory_bytes = 0;  // for the host, within the limits of the job and process
  std::int64_t free_bytes = 0;
  std::string limit_note;           // for messages, as HostMemory has it
  std::vector<Cache> caches;        // data caches, innermost first
  int line_bytes = 64;              // of the cache with the longest lines
  int warp_width = 1;               // a GPU's threads that run in lockstep
  bool bypasses_l1 = false;         // kernels have a load that goes past a GPU's L1
  bool shares_host_memory = false;  // a GPU with no memory of its own
  std::optional<double> clock_hz;
  std::optional<double> memory_clock_hz;
  std::optional<double> peak_bytes_per_second;
  // What one unit can do in a clock; 0 if unknown.
  int l1_bytes_per_clock = 0;
  int float_lanes = 0;
  int double_lanes = 0;
  std::optional<std::string> no_energy_meter;  // why its energy cannot be read
  // Of a CUDA GPU.
  bool concurrent_managed_access = false;
  bool pageable_access = false;
  bool has_memory_pools = false;
  std::optional<int> peer;       // another GPU whose memory it can address
  std::optional<int> numa_node;  // the host memory nearest to it

  // Of one instance; 0 if unknown.
  std::int64_t cache_bytes(int level) const {
    for (const Cache& cache : caches) {
      if (cache.level == level) return cache.bytes;
    }
    return 0;
  }

  // All instances together; 0 if unknown.
  std::int64_t last_cache_bytes() const {
    return caches.empty() ? 0 : caches.back().bytes * caches.back().instances;
  }
};

struct Machine {
  std::string backend;
  int threads = 1;        // that the backend runs at once
  int max_team_size = 1;  // of a Kokkos team
  std::string binding;    // the CPUs that its threads may run on, such as "0-15"
  int vector_bytes = 0;   // of the CPU registers that the kernels were compiled for
  bool has_kokkos_kernels = false;
  Device device;  // where Kokkos kernels run; a copy of `host` on a CPU backend
  Device host;
  std::optional<Device> gpu;  // where native CUDA code runs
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
