#pragma once

#include <functional>
#include <memory>

#include "core/base/random.hpp"
#include "core/family/workload.hpp"
#include "core/kokkos/kokkos.hpp"

namespace memstrata::random_access {

enum class Op { load, update, atomic, atomic_double };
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

  KOKKOS_FORCEINLINE_FUNCTION Index word(Index walker, Word x) const {
    return walker * stride + static_cast<Index>(x >> shift);
  }
  // Returns the table as op=atomic_double sees it.
  KOKKOS_FORCEINLINE_FUNCTION double* reals() const { return reinterpret_cast<double*>(table); }
};

struct Accesses {
  Op kind;
  Index words;  // This is a power of two.
  Index walkers;
  int steps;
  bool huge_pages;
  std::uint64_t seed;
  bool own_tables = false;
  bool takes_any_pages = false;

  Index all_words() const { return words * (own_tables ? walkers : 1); }
};

// Launches one pass.
void pass(Op kind, const Walk& walk);

std::unique_ptr<Workload> make_workload(const Accesses& accesses,
                                        const std::function<void(Op, const Walk&)>& kernel = pass);

}  // namespace memstrata::random_access
