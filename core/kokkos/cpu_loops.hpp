#pragma once

#include <string>

#include "core/kokkos/kokkos.hpp"

// These functions control how a CPU runs a kernel's loops.
namespace memstrata {
inline namespace MEMSTRATA_FORM {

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

// Calls task(0) to task(count - 1), of which each thread gets an equal, consecutive share. With a
// positive `stolen_chunk`, a thread that has finished its share takes chunks of that many tasks
// from the others'. That evens out cores of unequal speed, such as those that share a physical
// core. It costs a barrier, and moves data away from the core that has it in its cache, so it suits
// only long launches.
template <class Task>
void share_out(const std::string& label, Index count, int stolen_chunk, const Task& task) {
  using StolenRange =
      Kokkos::RangePolicy<Exec, Kokkos::Schedule<Kokkos::Dynamic>, Kokkos::IndexType<Index>>;
  if (stolen_chunk == 0) return Kokkos::parallel_for(label, Range(0, count), task);
  Kokkos::parallel_for(label, StolenRange(0, count, Kokkos::ChunkSize(stolen_chunk)), task);
}

}  // namespace MEMSTRATA_FORM
}  // namespace memstrata
