#pragma once

#include <cstring>
#include <functional>

#include "core/base/random.hpp"
#include "core/kokkos/pack.hpp"
#include "kernels/soak/loads.hpp"

// Separates each kernel from its data and its check, so that tests can put a faulty one in.
namespace memstrata::soak {
inline namespace MEMSTRATA_FORM {

using Word = std::uint64_t;

// One launch of the memory kernel. A word holds the hash of its pack's index, XORed with a key of
// its place in the pack. The kernel checks each word of a slice, and stores it with a new key.
struct Slice {
  Word* words;
  Index first;  // The slice has `count` words from here on, and as many in each further share.
  Index count;
  Index share_words;
  int shares;
  Index* wrong_words;
  Random random;
  Word old_keys[Pack<Word>::size];
  Word new_keys[Pack<Word>::size];
};

void rewrite(const Slice& slice);
KernelLoad make_memory_load(const MemoryConfig& config,
                            const std::function<void(const Slice&)>& kernel);

// One launch of the arithmetic kernel. Item i solves problem i % `problems`.
struct Batch {
  static constexpr int problems = 32;

  ArithmeticConfig config;
  Word* checksums;
  const double* operands;  // Only a CPU loads its operands. A GPU keeps them in registers.
};

// Adds a value to a checksum that is at least as wide. The factor is odd, so a change of one value
// always changes the checksum.
template <class Checksum, class T>
KOKKOS_FORCEINLINE_FUNCTION void fold(Checksum& checksum, T value) {
  std::conditional_t<sizeof(T) == 4, std::uint32_t, Word> bits = 0;
  memcpy(&bits, &value, sizeof(T));
  checksum = checksum * 0x01000193U + bits;
}

void compute(const Batch& batch);
KernelLoad make_arithmetic_load(const ArithmeticConfig& config,
                                const std::function<void(const Batch&)>& kernel);

// Returns the count that kernels have added up on the device, and clears it.
inline Index take_count(const Array<Index>& count) {
  const auto on_host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), count);
  const Index value = on_host(0);
  if (value != 0) Kokkos::deep_copy(count, 0);
  return value;
}

}  // namespace MEMSTRATA_FORM
}  // namespace memstrata::soak
