#include "kernels/gather/gpu_plan.hpp"

#include <algorithm>

#include "core/sizes.hpp"

namespace memstrata::gather {

GpuPlan plan_for_gpu(const Shape& shape, const Device& device, std::int64_t scratch_bytes) {
  using Method = GpuPlan::Method;
  constexpr std::int64_t largest_team = 1024;
  const std::int64_t pair_bytes = 2 * shape.scalar_bytes();
  const std::int64_t window_bytes = shape.D * pair_bytes;
  const auto fits_scratch = [&](std::int64_t team) {
    return (team + shape.D) * pair_bytes <= scratch_bytes;
  };

  // Neighbouring entities share most of a window, so a wide window wants a large team.
  std::int64_t team = window_bytes <= 8 * kib ? 256 : window_bytes <= 32 * kib ? 512 : largest_team;
  GpuPlan plan;
  if (shape.K < batch_size(shape.scalar_bytes())) {
    plan.method = Method::short_rows;
  } else if (fits_scratch(256)) {
    plan.method = Method::staged;
    // A case that is a single wave is fastest as one team per multiprocessor.
    const std::int64_t share = round_up(divide_up(shape.N, device.units), 32);
    if (share <= largest_team) team = share;
    while (!fits_scratch(team)) team -= 32;
  }
  plan.team_size = static_cast<int>(team);
  // While L2 holds much of the window, the neighbour of a sector is worth fetching too.
  plan.misses_cache = window_bytes >= beyond_cache * device.last_cache_bytes();

  // Where L1 holds one window but not two, one team a multiprocessor slides it along.
  const std::int64_t l1 = device.caches.size() > 1 ? device.caches.front().bytes : 0;
  if (plan.method != Method::staged && window_bytes > l1 / 3 && window_bytes < 3 * l1) {
    plan.tiles_per_team = divide_up(divide_up(shape.N, plan.tile()), device.units);
  }
  return plan;
}

}  // namespace memstrata::gather
