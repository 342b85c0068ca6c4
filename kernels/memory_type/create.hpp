#pragma once

#include <cstdint>
#include <memory>

#include "core/family/workload.hpp"
#include "kernels/memory_type/types.hpp"

namespace memstrata::memory_type {

struct Case {
  Type type;
  std::int64_t count = 0;  // floats in each of the three buffers
  std::int64_t side = 0;   // of the matrices; 0 for an addition
  bool concurrent_managed_access = true;
  std::uint64_t seed = 0;
};

std::unique_ptr<Workload> create_workload(const Case& trip);

}  // namespace memstrata::memory_type
