#pragma once

#include "memstrata/heap/atomics.hpp"

// A page holds blocks of one size class. Classes are numbered from 1. There is one for every 16
// bytes up to 128, and then four for each doubling, up to a whole page.
namespace memstrata::heap_detail {

inline constexpr unsigned granule = 16;
inline constexpr unsigned page_bytes = 65536;
inline constexpr unsigned last_class = 44;

// Returns the smallest size class that holds `bytes`, which must be from 1 to page_bytes.
MEMSTRATA_HEAP_FUNCTION unsigned class_of(unsigned bytes) {
  const unsigned below = (bytes - 1) / granule;
  if (below < 8) return below + 1;
  const unsigned shift = highest_bit(below) - 2;
  return 4 * shift + (below >> shift) + 1;
}

MEMSTRATA_HEAP_FUNCTION unsigned bytes_of(unsigned size_class) {
  if (size_class <= 8) return granule * size_class;
  return granule * ((size_class - 1) % 4 + 5) << ((size_class - 1) / 4 - 1);
}

MEMSTRATA_HEAP_FUNCTION unsigned blocks_per_page(unsigned size_class) {
  return quotient(page_bytes, bytes_of(size_class));
}

}  // namespace memstrata::heap_detail
