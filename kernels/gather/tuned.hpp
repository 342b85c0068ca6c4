#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "core/base/stopwatch.hpp"
#include "core/base/trial.hpp"
#include "core/kokkos/sector_fetch.hpp"
#include "kernels/gather/plain.hpp"
#include "kernels/gather/tuned_cpu.hpp"
#include "kernels/gather/tuned_gpu.hpp"

namespace memstrata::gather {

// Which plan wins turns on a GPU's ratio of bandwidth to arithmetic and on how its caches evict,
// which no runtime tells. So each is tried on the case's own arrays, and so is the plain kernel.
template <class Source>
std::unique_ptr<Workload> create_by_trial(const Shape& shape, const Machine& machine,
                                          std::uint64_t seed) {
  using T = typename Source::Scalar;
  using Kernel = WindowKernel<Source>;
  constexpr bool has_plain = std::is_same_v<Source, Split<T>>;
  const Arrays<Source> arrays = make_arrays<Source>(shape, seed);
  const std::vector<GpuPlan> plans = plans_for_gpu(shape, machine, most_team_scratch());

  RowOrder order;
  const auto prepare = [&](std::size_t candidate) -> Kernel {
    const bool is_plain = candidate == plans.size();
    const RowOrder wanted = is_plain ? RowOrder() : row_order(plans[candidate]);
    if (std::exchange(order, wanted) != wanted) {
      fill_table(arrays.table, shape, seed, order);
    }
    if constexpr (has_plain) {
      if (is_plain) return plain_kernel<T>(shape.U);
    }
    const GpuPlan plan = plans[candidate];
    return [plan, hint = fetch_single_sectors(plan.misses_cache)](const Arrays<Source>& same) {
      gpu_pass(same, plan);
    };
  };

  Exec().fence();
  const Stopwatch tuning;
  const std::size_t fastest =
      fastest_of(plans.size() + (has_plain ? 1 : 0), [&](std::size_t candidate, int passes) {
        const Kernel kernel = prepare(candidate);
        Exec().fence();
        const Stopwatch stopwatch;
        for (int pass = 1; pass <= passes; ++pass) {
          kernel(arrays);
          // As often as the case will, since a launch after a fence costs teams more than a range.
          if (pass % shape.R == 0 || pass == passes) Exec().fence();
        }
        return stopwatch.seconds();
      });
  const Kernel kernel = prepare(fastest);
  Exec().fence();
  const int method = fastest == plans.size() ? 0 : 1 + static_cast<int>(plans[fastest].method);
  return window_workload<Source>(
      arrays, seed, kernel,
      {{"tuning_seconds", tuning.seconds()}, {"tuned_method_mask", 1 << method}});
}

// The fastest kernel for the shape and backend, over either layout of A and B.
template <template <class> class Layout>
std::unique_ptr<Workload> create_fastest(const Shape& shape, const Machine& machine,
                                         std::uint64_t seed) {
  return with_scalar(shape.S, [&]<class T>(T /*scalar*/) -> std::unique_ptr<Workload> {
    if constexpr (on_gpu) {
      return create_by_trial<Layout<T>>(shape, machine, seed);
    } else {
      return window_workload<Layout<T>>(make_arrays<Layout<T>>(shape, seed), seed,
                                        cpu_kernel<Layout<T>>(shape, machine.device));
    }
  });
}

}  // namespace memstrata::gather
