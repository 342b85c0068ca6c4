#pragma once

#include <algorithm>
#include <atomic>
#include <string>
#include <vector>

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
// core. It moves data away from the core that has it in its cache, so it suits only long launches.
template <class Task>
void share_out(const std::string& label, Index count, int stolen_chunk, const Task& task) {
  if (stolen_chunk == 0) return Kokkos::parallel_for(label, Range(0, count), task);

  // Kokkos' dynamic schedule begins with a barrier in which threads sleep. That took 300 us on 16
  // cores of a virtual machine.
  struct alignas(128) Share {
    std::atomic<Index> taken;
  };
  const Index threads = Exec().concurrency();
  std::vector<Share> shares(threads);
  Kokkos::parallel_for(label, Range(0, threads), [&, task](Index thread) {
    for (Index turn = 0; turn < threads; ++turn) {
      const Index owner = (thread + turn) % threads;
      const Index start = count * owner / threads;
      const Index end = count * (owner + 1) / threads;
      std::atomic<Index>& taken = shares[owner].taken;
      while (start + taken.load(std::memory_order_relaxed) < end) {
        const Index first = start + taken.fetch_add(stolen_chunk, std::memory_order_relaxed);
        for (Index n = first; n < std::min(first + stolen_chunk, end); ++n) task(n);
      }
    }
  });
}

}  // namespace MEMSTRATA_FORM
}  // namespace memstrata
