#pragma once

#include <cstdint>

#include "core/base/sizes.hpp"
#include "core/machine/machine.hpp"
#include "kernels/common/indexed/shape.hpp"

namespace memstrata::gather {

// Says how the tuned kernel over a window runs on a CPU. It needs no Kokkos, so that the model of
// bench-predict can follow the same choices.
struct CpuPlan {
  // A core prefetches the values, since the window exceeds its own caches.
  bool prefetches = false;
  // A core copies the window into pairs, so that one load brings an a and its b.
  bool stages = false;
  // A core writes the output with non-temporal stores.
  bool bypasses_cache = false;
};

// With `paired`, A and B are one array of pairs already.
inline CpuPlan plan_for_cpu(const indexed::Shape& shape, bool paired, const Machine& machine) {
  const Device& device = machine.device;
  const std::int64_t own_cache = device.cache_bytes(2) > 0 ? device.cache_bytes(2) : mib;
  const bool is_far = 2 * shape.D * shape.scalar_bytes() > own_cache;

  // A thread copies its share of the entities and one window more. That pays if each pair is then
  // loaded several times, and sooner for floats, whose copy is half as large. A complex pair would
  // take two loads anyway.
  const std::int64_t least_half_uses = shape.S == 1 ? 3 : 6;
  const std::int64_t share = shape.N / machine.threads;
  const bool is_reused = 2 * share * shape.K >= least_half_uses * (share + shape.D);
  const bool is_complex = shape.S == 4;

  return {.prefetches = is_far,
          .stages = !paired && !is_complex && !is_far && is_reused,
          .bypasses_cache = shape.array_bytes() > 2 * device.last_cache_bytes()};
}

}  // namespace memstrata::gather
