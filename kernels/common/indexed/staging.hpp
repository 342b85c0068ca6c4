#pragma once

#include <cstddef>
#include <cstdint>

#include "core/kokkos/large_teams.hpp"

// What the GPU kernels share that copy a part of their source to their team's scratch.
namespace memstrata::indexed {

// Holds items in team scratch. An item's place is an offset in bytes. A family specializes this for
// an item that is better stored in parts.
template <class Item>
struct ScratchItems {
  static constexpr std::uint32_t slot_bytes = sizeof(Item);

  std::byte* memory;
  std::uint32_t end;  // This is the place after the last item.

  KOKKOS_FORCEINLINE_FUNCTION void set(std::uint32_t place, const Item& item) const {
    *reinterpret_cast<Item*>(memory + place) = item;
  }

  KOKKOS_FORCEINLINE_FUNCTION Item operator()(std::uint32_t place) const {
    return *reinterpret_cast<const Item*>(memory + place);
  }
};

// Returns value modulo limit, for a value below twice the limit.
KOKKOS_FORCEINLINE_FUNCTION std::uint32_t wrap(std::uint32_t value, std::uint32_t limit) {
#ifdef __CUDA_ARCH__
  return min(value, value - limit);  // This is one instruction.
#else
  return value < limit ? value : value - limit;
#endif
}

inline constexpr std::uint32_t prefetch_bytes = 64;

// Asks a GPU to start loading that many bytes around an address into L2. Only CUDA can.
KOKKOS_FORCEINLINE_FUNCTION void prefetch_on_gpu([[maybe_unused]] const void* address) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}

// Calls put(n, get(n)) for every `step`th n from `first` to below `count`, with several loads in
// flight.
template <class Get, class Put>
KOKKOS_FORCEINLINE_FUNCTION void copy_items(std::uint32_t first, std::uint32_t count,
                                            std::uint32_t step, const Get& get, const Put& put) {
  using Item = decltype(get(first));
  constexpr int in_flight = sizeof(Item) > 16 ? 2 : 4;
  MEMSTRATA_NO_UNROLL
  for (; first < count; first += in_flight * step) {
    Item items[in_flight] = {};
    MEMSTRATA_UNROLL
    for (int m = 0; m < in_flight; ++m) {
      if (first + m * step < count) items[m] = get(first + m * step);
    }
    MEMSTRATA_UNROLL
    for (int m = 0; m < in_flight; ++m) {
      if (first + m * step < count) put(first + m * step, items[m]);
    }
  }
}

}  // namespace memstrata::indexed
