#pragma once

#include <functional>
#include <memory>

#include "core/machine/machine.hpp"

namespace memstrata {

// Returns a function that empties the device's caches and waits until that is done. The function
// owns a buffer of several times the last-level cache.
std::function<void()> make_cache_flusher(const Device& device);

// A random load uses one 32-byte sector, but a miss in a CUDA GPU's L2 fetches two. If `wanted`, a
// miss fetches one sector while the returned token lives. Other backends have no such hint.
[[nodiscard]] std::shared_ptr<void> fetch_single_sectors(bool wanted);

}  // namespace memstrata
