#pragma once

#include <atomic>

#include "core/kokkos/kokkos.hpp"

// These are atomic instructions on every backend. Kokkos' own become plain loads and stores in a
// build that has only the Serial backend.
namespace memstrata {

template <class T>
KOKKOS_FORCEINLINE_FUNCTION void add_atomically(T& target, T value) {
#ifdef MEMSTRATA_DEVICE_CODE
  Kokkos::atomic_add(&target, value);
#else
  std::atomic_ref(target).fetch_add(value, std::memory_order_relaxed);
#endif
}

// Returns the target's value before the addition.
template <class T>
KOKKOS_FORCEINLINE_FUNCTION T fetch_and_add(T& target, T value) {
#ifdef MEMSTRATA_DEVICE_CODE
  return Kokkos::atomic_fetch_add(&target, value);
#else
  return std::atomic_ref(target).fetch_add(value, std::memory_order_relaxed);
#endif
}

// Returns the target's value before the exchange.
template <class T>
KOKKOS_FORCEINLINE_FUNCTION T exchange_atomically(T& target, T value) {
#ifdef MEMSTRATA_DEVICE_CODE
  return Kokkos::atomic_exchange(&target, value);
#else
  return std::atomic_ref(target).exchange(value, std::memory_order_relaxed);
#endif
}

}  // namespace memstrata
