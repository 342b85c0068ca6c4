#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "core/machine/machine.hpp"

// What a GPU's runtime does not tell, or tells wrongly.
namespace memstrata {

// Sets what a multiprocessor does in a clock. `capability` is 86 for 8.6, and `precision_ratio` is
// CUDA's cudaDevAttrSingleToDoublePrecisionPerfRatio. An unknown capability sets nothing.
void add_nvidia_throughput(Device& device, int capability, int precision_ratio);

// `architecture` is HIP's, such as "gfx942:sramecc+:xnack-", and `l2_bytes` the size that it gives.
std::vector<Cache> amd_caches(std::string_view architecture, int units, std::int64_t l2_bytes);

// How this GPU stands to another. Later ones are better.
enum class PeerAccess {
  none,
  exclusive,  // it serves one process at a time, so may be taken
  shared,
};

// The first after `own`, going round, of the GPUs with the best access.
std::optional<int> choose_peer(int own, const std::vector<PeerAccess>& gpus);

}  // namespace memstrata
