#pragma once

#include "core/kokkos/atomics.hpp"
#include "core/kokkos/kokkos.hpp"
#include "kernels/pattern/arrays.hpp"

// What the kernels for GPUs and for CPUs share.
namespace memstrata::pattern {

enum class Kind { gather, scatter, both };

struct Side {
  const Index* outer;
  const Index* inner;
  Index delta;
  Index step;  // An address moves by this from one round to the next.
  // Computing this on the device would take the registers of two loads in flight.
  Index step_bytes;

  // Returns the word that an access touches in the first round.
  KOKKOS_FORCEINLINE_FUNCTION Index word(Index repetition, Index j) const {
    return outer[inner != nullptr ? inner[j] : j] + delta * repetition;
  }
};

// The steps are known only at run time, so the compiler can merge no two accesses.
struct Pass {
  const Word* source;
  Word* target;
  Side loads;
  Side stores;
  Index length;
  Index dense_words;
  Index whole_rounds;
  Index last_slots;  // The round after the whole ones has this many slots.
  Layout layout;
};

template <bool Atomic>
KOKKOS_FORCEINLINE_FUNCTION void store(Word& target, Word word) {
  if constexpr (Atomic) {
    exchange_atomically(target, word);
  } else {
    target = word;
  }
}

}  // namespace memstrata::pattern
