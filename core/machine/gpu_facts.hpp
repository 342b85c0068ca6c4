#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "core/machine/machine.hpp"

// These are the facts of a GPU that its runtime does not tell, or tells wrongly.
namespace memstrata {

// Kokkos runs a range policy on a GPU in teams of this many threads.
inline constexpr int range_team_size = 128;

// Returns how many teams the GPU can start in a second, whatever their size, if that is known.
std::optional<double> team_starts_per_second(const Device& device);

// Returns the most scratch that a team of core/kokkos/large_teams.hpp may have. A multiprocessor's
// teams share it, and each one after the first also takes `reserved_scratch`.
std::int64_t large_team_scratch(const Machine& machine);
inline constexpr std::int64_t reserved_scratch = 1024;

// Sets what a multiprocessor does in a clock. `capability` is 86 for 8.6, and `precision_ratio` is
// CUDA's cudaDevAttrSingleToDoublePrecisionPerfRatio. An unknown capability sets nothing.
void add_nvidia_throughput(Device& device, int capability, int precision_ratio);

// Returns an AMD GPU's caches. `architecture` and `l2_bytes` are as HIP reports them, such as
// "gfx942:sramecc+:xnack-".
std::vector<Cache> amd_caches(std::string_view architecture, int units, std::int64_t l2_bytes);

// Says whether this GPU can use another as its peer. Later values are better.
enum class PeerAccess {
  none,
  exclusive,  // The other serves one process at a time, so it may be busy.
  shared,
};

// Of the GPUs with the best access, returns the first after `own`, wrapping around at the end.
std::optional<int> choose_peer(int own, const std::vector<PeerAccess>& gpus);

}  // namespace memstrata
