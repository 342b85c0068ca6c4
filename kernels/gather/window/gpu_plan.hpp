#pragma once

#include <cstdint>
#include <vector>

#include "core/machine/machine.hpp"
#include "kernels/common/indexed/shape.hpp"

namespace memstrata::gather {

using indexed::Shape;

// Returns how many indices' chains a thread advances together. More would not fit its registers.
constexpr int chain_lanes(std::int64_t scalar_bytes) { return static_cast<int>(32 / scalar_bytes); }

// One way to run a window on a GPU.
struct GpuPlan {
  enum class Method {
    short_rows,  // A thread takes two entities, since one has too few indices to hide the latency.
    long_rows,   // A group of lanes takes an entity, each with a batch of its indices in flight.
    ring,        // A team slides a ring buffer in scratch along the windows of its entities.
  };

  // A ring's thread loads this many indices at once, or twice as many if the plan is `deep`.
  static constexpr int ring_batch = 8;
  // A multiprocessor has registers for this many of its threads.
  static constexpr int ring_threads = 1024;

  Method method = Method::long_rows;
  int team_size = 0;         // This counts all lanes of a team.
  std::int64_t stretch = 0;  // A team takes this many consecutive entities.
  int lanes = 1;             // With long_rows, this many lanes share an entity.

  // A ring holds this much of each entity's window. The other indices go to A and B themselves.
  std::int64_t covered = 0;
  int copies = 1;  // A ring has this many copies, each in banks of its own. It is a power of two.
  bool deep = false;  // This needs U = F = 1, whose threads have registers to spare.

  bool interleaves = false;   // Each pass first copies A and B to one array of pairs.
  bool misses_cache = false;  // The window is several times the last-level cache.

  // Returns the number of pairs in one copy of the ring.
  std::int64_t slots() const { return method == Method::ring ? team_size + covered - 1 : 0; }

  std::int64_t scratch_bytes(const Shape& shape) const {
    return slots() * copies * 2 * shape.scalar_bytes();
  }

  int indices_in_flight(const Shape& shape) const {
    if (method == Method::ring) return deep ? 2 * ring_batch : ring_batch;
    return method == Method::short_rows ? 2 : chain_lanes(shape.scalar_bytes());
  }

  // Returns the plan's bit of the counter tuned_method_mask.
  int method_mask() const {
    if (method == Method::ring) return interleaves ? 64 : copies > 1 ? 16 : 8;
    return interleaves ? 32 : method == Method::short_rows ? 2 : 4;
  }
};

// Returns how many lanes' loads from scratch are served together. Its banks deliver 128 bytes at a
// time.
constexpr int lanes_per_access(std::int64_t scalar_bytes) { return scalar_bytes > 4 ? 8 : 16; }

// Returns the plans that are worth a trial. With `paired`, A and B are one array already.
std::vector<GpuPlan> plans_for_gpu(const Shape& shape, const Machine& machine, bool paired);

}  // namespace memstrata::gather
