#pragma once

#include <memory>

#include "core/family/workload.hpp"
#include "core/kokkos/backend.hpp"

namespace memstrata::testing {

// The machine that the tests run on.
Machine this_machine();

// Whether one pass gives an output that its check accepts.
inline bool passes(const std::unique_ptr<Workload>& workload) {
  workload->reset();
  workload->run();
  fence();
  return !workload->verify();
}

}  // namespace memstrata::testing
