#pragma once

#include <cstdint>

#include "kernels/common/indexed/staging.hpp"
#include "kernels/gather/sources.hpp"

// What the GPU kernels share that copy a part of A and B to their team's scratch.
namespace memstrata::indexed {

// Real pairs lie side by side, so that one load fetches a and b. A complex pair takes two loads,
// and each would find its values in only half of the banks, so there all a come before all b.
template <>
struct ScratchItems<gather::Pair<gather::Complex>> {
  using T = gather::Complex;
  static constexpr std::uint32_t slot_bytes = sizeof(T);

  std::byte* memory;
  std::uint32_t end;

  KOKKOS_FORCEINLINE_FUNCTION void set(std::uint32_t place, const gather::Pair<T>& pair) const {
    *reinterpret_cast<T*>(memory + place) = pair.a;
    *reinterpret_cast<T*>(memory + end + place) = pair.b;
  }

  KOKKOS_FORCEINLINE_FUNCTION gather::Pair<T> operator()(std::uint32_t place) const {
    return {*reinterpret_cast<const T*>(memory + place),
            *reinterpret_cast<const T*>(memory + end + place)};
  }
};

}  // namespace memstrata::indexed

namespace memstrata::gather {

template <class T>
using ScratchPairs = indexed::ScratchItems<Pair<T>>;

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
