#pragma once

#include <cstdint>
#include <memory>

#include "core/family/workload.hpp"

namespace memstrata::flops {

struct Case {
  int S = 2;
  double peak_flops_per_second = 0;  // 0 if unknown
  std::uint64_t seed = 0;
};

std::unique_ptr<Workload> create_workload(const Case& flops);

}  // namespace memstrata::flops
