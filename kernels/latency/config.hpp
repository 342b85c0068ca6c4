#pragma once

#include <cstdint>
#include <memory>

#include "core/family/workload.hpp"
#include "core/kokkos/placed.hpp"

namespace memstrata::latency {

enum class Access { scratch, cached, past_l1, host };

struct ChaseConfig {
  std::int64_t size = 0;
  Access access = Access::cached;
  bool fits_cache = false;  // One lap then warms the cache, and is quick.
  std::uint64_t seed = 0;
  int line_bytes = 64;
  Placement placement;
};

// The other workers read this much while the first chases the pointers.
struct Load {
  std::int64_t bytes = 0;
  double share = 1;  // They are paced to this share of their full rate.
};

// A reader keeps its pace block by block.
inline constexpr std::int64_t block_words = 512;

// Gives the sum of one block, modulo 2^64.
using ReadBlock = std::uint64_t (*)(const std::uint64_t*);
std::uint64_t sum_block(const std::uint64_t* block);

// Creates the pointer chase under load on the host's CPUs.
std::unique_ptr<Workload> create_loaded(const ChaseConfig& chase, const Load& load,
                                        ReadBlock read = sum_block);

// Creates the pointer chase under load on a GPU. Each of the `units` multiprocessors gets a team,
// and the first chases the pointers. A test can make the readers load the wrong words with
// `offset`.
std::unique_ptr<Workload> create_loaded_gpu(const ChaseConfig& chase, const Load& load, int units,
                                            int team_size, int offset = 0);

// This function exists in each form; see core/kokkos/form.hpp.
inline namespace for_cpu {
std::unique_ptr<Workload> create_workload(const ChaseConfig& chase);
}
inline namespace for_gpu {
std::unique_ptr<Workload> create_workload(const ChaseConfig& chase);
}

}  // namespace memstrata::latency
