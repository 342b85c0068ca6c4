#pragma once

#include "core/base/stopwatch.hpp"
#include "core/kokkos/kokkos.hpp"

namespace memstrata {
inline namespace MEMSTRATA_FORM {

// The seconds in which the device does that many passes, launched one behind the other.
template <class Pass>
double time_passes(int passes, const Pass& pass) {
  Exec().fence();
  const Stopwatch stopwatch;
  for (int n = 0; n < passes; ++n) pass();
  Exec().fence();
  return stopwatch.seconds();
}

}  // namespace MEMSTRATA_FORM
}  // namespace memstrata
