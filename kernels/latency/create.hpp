#pragma once

#include <cstdint>
#include <memory>

#include "core/family/workload.hpp"

namespace memstrata::latency {

enum class Access { scratch, cached, past_l1, host };

struct Case {
  std::int64_t size = 0;
  Access access = Access::cached;
  bool fits_cache = false;  // so a lap warms it, and is quick
  std::uint64_t seed = 0;
  int line_bytes = 64;
};

std::unique_ptr<Workload> create_workload(const Case& chase);

}  // namespace memstrata::latency
