#pragma once

#include <cstdint>

#include "core/machine.hpp"
#include "kernels/gather/shape.hpp"

namespace memstrata::gather {

// How the tuned kernel runs a shape on a GPU. A team works through tiles of entities.
struct GpuPlan {
  enum class Method {
    short_rows,  // two entities a thread, since one has too few indices to keep loads in flight
    long_rows,   // one entity a thread, a batch of its indices in flight
    staged,      // the same, after the team has copied the tile's window of A and B to scratch
  };

  Method method = Method::long_rows;
  int team_size = 0;
  std::int64_t tiles_per_team = 1;
  bool misses_cache = false;  // the window is several times the last cache

  std::int64_t tile() const {
    return std::int64_t{team_size} * (method == Method::short_rows ? 2 : 1);
  }
};

// Indices in flight per thread. Complex chains take twice the registers.
constexpr int batch_size(std::int64_t scalar_bytes) { return scalar_bytes > 8 ? 4 : 8; }

// `scratch_bytes` is the most that a team may ask for.
GpuPlan plan_for_gpu(const Shape& shape, const Device& device, std::int64_t scratch_bytes);

}  // namespace memstrata::gather
