#pragma once

#include <string>

#include "core/family/workload.hpp"
#include "memstrata/heap/census.hpp"

namespace memstrata::alloc {

inline Problem describe_leak(const Census& census) {
  if (census.clean()) return {};
  return "the heap is not empty after the last free: " + std::to_string(census.live_blocks) +
         " live blocks, " + std::to_string(census.damaged_pages) + " damaged pages, " +
         std::to_string(census.misuse.double_frees + census.misuse.foreign_frees) +
         " refused frees";
}

}  // namespace memstrata::alloc
