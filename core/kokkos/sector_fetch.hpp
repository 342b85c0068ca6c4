#pragma once

#include <memory>

#include "core/cuda/device.hpp"
#include "core/kokkos/kokkos.hpp"

namespace memstrata {

// A random load uses one 32-byte sector, and a miss in a CUDA GPU's L2 fetches two. While the token
// lives, it fetches one. Other backends have no such hint.
[[nodiscard]] inline std::shared_ptr<void> fetch_single_sectors([[maybe_unused]] bool wanted) {
#ifdef MEMSTRATA_BACKEND_CUDA
  if (wanted) return std::make_shared<cuda::FetchGranularity>(32);
#endif
  return nullptr;
}

}  // namespace memstrata
