#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "core/base/sizes.hpp"
#include "core/kokkos/kokkos.hpp"

namespace memstrata {
inline namespace MEMSTRATA_FORM {

// On a GPU, an array that starts on a multiple of `alignment` bytes; on a CPU, a plain one. Kokkos'
// own start after a header of 128 bytes, which costs an H100's DRAM 1% in reads and 3% in scatters.
template <class T>
Array<T> allocate_aligned(const std::string& label, Index count, Index alignment = 4 * kib) {
  if (!on_gpu || count == 0) return allocate<T>(label, count);
  constexpr Index bytes = sizeof(T);
  const auto padded = allocate<T>(label, count + alignment / bytes);
  const auto past = static_cast<Index>(reinterpret_cast<std::uintptr_t>(padded.data()) % alignment);
  const Index first = (alignment - past) / bytes;
  return Kokkos::subview(padded, std::pair(first, first + count));
}

}  // namespace MEMSTRATA_FORM
}  // namespace memstrata
