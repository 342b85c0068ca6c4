#pragma once

#include "core/kokkos/kokkos.hpp"

namespace memstrata {

// Teams of at most `Threads`, with so few registers that a multiprocessor holds all the threads it
// can. A kernel that waits on memory needs them. Other GPUs refuse the bound or read it otherwise.
#if defined(KOKKOS_ARCH_VOLTA) || defined(KOKKOS_ARCH_AMPERE80) || defined(KOKKOS_ARCH_HOPPER) || \
    defined(KOKKOS_ARCH_BLACKWELL100)
template <int Threads>
using LeanTeams = BoundedTeams<Threads, 2048 / Threads>;
#else
template <int Threads>
using LeanTeams = BoundedTeams<Threads>;
#endif

}  // namespace memstrata
