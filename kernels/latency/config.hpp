#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "core/family/family.hpp"
#include "core/kokkos/placed.hpp"

namespace memstrata::latency {

enum class Access { scratch, cached, past_l1, host };

// Which words of the working set are nodes of the chase.
enum class Shape {
  dense,    // The first word of every line is a node.
  spread,   // A number of lines that is given are spread over the set, to load the TLBs alone.
  strided,  // One word in every `stride` bytes is a node.
  paired,   // Every second hop goes `stride` bytes from the one before.
};

struct ChaseConfig {
  std::int64_t size = 0;
  Access access = Access::cached;
  bool fits_cache = false;  // One lap then warms the cache, and is quick.
  std::uint64_t seed = 0;
  int line_bytes = 64;
  Placement placement;
  Shape shape = Shape::dense;
  std::int64_t stride = 0;
  std::int64_t lines = 0;
  std::optional<bool> huge_pages;  // If it is set, a CPU's nodes must lie in such pages, or not.
  bool fits_l1 = true;             // The nodes may stay in L1.
};

inline const Figure latency_figure{"latency_ns", "ns", 1, Figure::Better::lower};
inline const Column cycles_column{"latency_cycles", "cycles"};

// Returns the plan of a chase on the device, in the form that its kind needs.
Plan plan_chase(const ChaseConfig& chase, const Device& device);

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
