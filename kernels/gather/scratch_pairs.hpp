#pragma once

#include <cstdint>

#include "core/kokkos/large_teams.hpp"
#include "kernels/gather/sources.hpp"

// What the GPU kernels share that copy a part of A and B to their team's scratch.
namespace memstrata::gather {

// Holds pairs in team scratch. Real pairs lie side by side, so that one load fetches a and b. A
// complex pair takes two loads, and each would find its values in only half of the banks, so there
// all a come before all b. A pair's place is an offset in bytes.
template <class T>
struct ScratchPairs {
  static constexpr std::uint32_t slot_bytes = is_complex<T> ? sizeof(T) : sizeof(Pair<T>);

  std::byte* memory;
  std::uint32_t end;  // This is the place after the last pair.

  KOKKOS_FORCEINLINE_FUNCTION void set(std::uint32_t place, const Pair<T>& pair) const {
    if constexpr (is_complex<T>) {
      *reinterpret_cast<T*>(memory + place) = pair.a;
      *reinterpret_cast<T*>(memory + end + place) = pair.b;
    } else {
      *reinterpret_cast<Pair<T>*>(memory + place) = pair;
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION Pair<T> operator()(std::uint32_t place) const {
    if constexpr (is_complex<T>) {
      return {*reinterpret_cast<const T*>(memory + place),
              *reinterpret_cast<const T*>(memory + end + place)};
    } else {
      return *reinterpret_cast<const Pair<T>*>(memory + place);
    }
  }
};

// Calls put(n, get(n)) for every `step`th n from `first` to below `count`, with several loads in
// flight.
template <class Get, class Put>
KOKKOS_FORCEINLINE_FUNCTION void copy_pairs(std::uint32_t first, std::uint32_t count,
                                            std::uint32_t step, const Get& get, const Put& put) {
  using Item = decltype(get(first));
  constexpr int in_flight = sizeof(Item) > 16 ? 2 : 4;
  MEMSTRATA_NO_UNROLL
  for (; first < count; first += in_flight * step) {
    Item pairs[in_flight] = {};
    MEMSTRATA_UNROLL
    for (int m = 0; m < in_flight; ++m) {
      if (first + m * step < count) pairs[m] = get(first + m * step);
    }
    MEMSTRATA_UNROLL
    for (int m = 0; m < in_flight; ++m) {
      if (first + m * step < count) put(first + m * step, pairs[m]);
    }
  }
}

// Reads either layout of A and B, so that a kernel which only copies them is compiled once.
template <class T>
struct EitherSource {
  explicit EitherSource(const Split<T>& source) : a(source.a.data()), b(source.b.data()) {}
  explicit EitherSource(const Interleaved<T>& source)
      : a(reinterpret_cast<const T*>(source.pairs.data())), b(a + 1), stride(2) {}

  KOKKOS_FORCEINLINE_FUNCTION Pair<T> operator()(std::uint32_t j) const {
    return {a[std::size_t{j} * stride], b[std::size_t{j} * stride]};
  }

  // This takes a single load where it can, since scattered loads each cost L1 a lookup.
  KOKKOS_FORCEINLINE_FUNCTION Pair<T> scattered(std::uint32_t j) const {
    return stride == 2 ? reinterpret_cast<const Pair<T>*>(a)[j] : Pair<T>{a[j], b[j]};
  }

  const T* a;
  const T* b;
  std::uint32_t stride = 1;
};

}  // namespace memstrata::gather
