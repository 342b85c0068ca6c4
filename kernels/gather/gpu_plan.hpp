#pragma once

#include <cstdint>
#include <vector>

#include "core/machine/machine.hpp"
#include "kernels/gather/shape.hpp"

namespace memstrata::gather {

inline constexpr int small_team = 256;

// One way to run a shape on a GPU. A team works through tiles of entities.
struct GpuPlan {
  enum class Method {
    short_rows,  // two entities a thread, since one has too few indices to keep loads in flight
    long_rows,   // one entity a thread, a batch of its indices in flight
    staged,      // the same, after the team has copied the tile's window of A and B to scratch
    banked,      // the same, with several copies of the window, so that lanes share fewer banks
  };

  Method method = Method::long_rows;
  int team_size = 0;
  std::int64_t tiles_per_team = 1;
  bool misses_cache = false;  // the window is several times the last cache

  // Thread t of a banked team reads copy t modulo `copies`. Whole windows would not fit, so the
  // tile is cut into `parts`, and copy c holds only the window of part c modulo `parts`. Both are
  // powers of two.
  int copies = 1;
  int parts = 1;

  std::int64_t tile() const {
    return std::int64_t{team_size} * (method == Method::short_rows ? 2 : 1);
  }

  // The pairs in a team's scratch.
  std::int64_t slots(std::int64_t D) const {
    if (method != Method::staged && method != Method::banked) return 0;
    return (team_size / parts + D - 1) * copies;
  }
};

// Indices in flight per thread. Complex chains take twice the registers.
constexpr int batch_size(std::int64_t scalar_bytes) { return scalar_bytes > 8 ? 4 : 8; }

// The lanes whose loads from scratch are served together: its banks deliver 128 bytes at a time.
constexpr int lanes_per_access(std::int64_t scalar_bytes) { return scalar_bytes > 4 ? 8 : 16; }

// Those worth a trial, the likeliest first. `scratch_bytes` is the most that a team may ask for.
std::vector<GpuPlan> plans_for_gpu(const Shape& shape, const Machine& machine,
                                   std::int64_t scratch_bytes);

}  // namespace memstrata::gather
