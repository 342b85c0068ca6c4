#pragma once

#include "core/kokkos/kokkos.hpp"

namespace memstrata {

// Returns an integer or a pointer, and hides from a CPU's compiler how it was computed. A loop of
// scalar accesses then stays as it is written. Otherwise the compiler may join them into vector
// gathers, compute each address anew from its parts, or reorder a sum until the registers run out.
template <class T>
KOKKOS_FORCEINLINE_FUNCTION T in_register(T value) {
#ifndef MEMSTRATA_DEVICE_CODE
  asm("" : "+r"(value));
#endif
  return value;
}

}  // namespace memstrata
