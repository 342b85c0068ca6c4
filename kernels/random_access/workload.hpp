#pragma once

#include <functional>
#include <memory>

#include "core/base/random.hpp"
#include "core/kokkos/kokkos.hpp"
#include "kernels/random_access/config.hpp"

namespace memstrata::random_access {

using Word = std::uint64_t;

// Holds the arguments of one pass of all walkers over the table.
struct Walk {
  Word* table;
  Word* sums;  // Each walker stores the sum of the upper bits that it loaded.
  Random starts;
  Index walkers;
  int steps;
  int shift;  // A generator's state, shifted by this, is an index.
  Word tag;
  Index stride;  // The walkers' tables lie this far apart. It is 0 if they share one.
  // A phase makes only the accesses to `phase_words` words, from `first_word` on. If that count is
  // 0, the pass has no phases.
  Word first_word = 0;
  Word phase_words = 0;

  KOKKOS_FORCEINLINE_FUNCTION bool is_in_phase(Word x) const {
    return (x >> shift) - first_word < phase_words;
  }
  // Returns the table as op=atomic_double sees it.
  KOKKOS_FORCEINLINE_FUNCTION double* reals() const { return reinterpret_cast<double*>(table); }
};

// Launches one pass, or one phase of it.
void pass(Op kind, const Walk& walk);

std::unique_ptr<Workload> make_workload(const Accesses& accesses,
                                        const std::function<void(Op, const Walk&)>& kernel);

}  // namespace memstrata::random_access
