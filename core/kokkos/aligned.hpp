#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "core/base/sizes.hpp"
#include "core/kokkos/kokkos.hpp"

namespace memstrata {
inline namespace MEMSTRATA_FORM {

// An array that starts on a multiple of `alignment` bytes.
template <class T>
Array<T> allocate_at_multiple(const std::string& label, Index count, Index alignment) {
  if (count == 0) return allocate<T>(label, count);
  constexpr Index bytes = sizeof(T);
  const auto padded = allocate<T>(label, count + alignment / bytes);
  const auto past = static_cast<Index>(reinterpret_cast<std::uintptr_t>(padded.data()) % alignment);
  const Index first = (alignment - past) / bytes;
  return Kokkos::subview(padded, std::pair(first, first + count));
}

// That on a GPU, and a plain array on a CPU. Kokkos' own start after a header of 128 bytes, which
// costs an H100's DRAM 1% in reads and 3% in scatters.
template <class T>
Array<T> allocate_aligned(const std::string& label, Index count, Index alignment = 4 * kib) {
  return on_gpu ? allocate_at_multiple<T>(label, count, alignment) : allocate<T>(label, count);
}

}  // namespace MEMSTRATA_FORM
}  // namespace memstrata
