#pragma once

#include <functional>

#include "core/machine/machine.hpp"

namespace memstrata {

// A function that empties the device's caches, and waits. It owns a buffer of several caches.
std::function<void()> make_cache_flusher(const Device& device);

}  // namespace memstrata
