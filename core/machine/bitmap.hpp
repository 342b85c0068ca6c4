#pragma once

#include <hwloc.h>

#include <memory>

namespace memstrata {

// A set of CPUs or of NUMA nodes.
using Bitmap = std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)>;

inline Bitmap new_bitmap() { return {hwloc_bitmap_alloc(), hwloc_bitmap_free}; }

}  // namespace memstrata
