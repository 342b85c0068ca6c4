#pragma once

#include <cstdint>
#include <memory>

#include "core/family/workload.hpp"

namespace memstrata::vector_add {

enum class Placement { device, managed, pinned };

struct Case {
  std::int64_t count = 0;
  int grid = 1;   // teams
  int block = 1;  // threads in each
  Placement placement = Placement::device;
  std::uint64_t seed = 0;
};

// Floats that a GPU thread moves in one access.
inline constexpr int gpu_floats_per_thread = 4;

std::unique_ptr<Workload> create_workload(const Case& sum);

}  // namespace memstrata::vector_add
