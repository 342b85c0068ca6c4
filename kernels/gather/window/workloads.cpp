#include "kernels/gather/workloads.hpp"

#include <algorithm>
#include <memory>
#include <vector>

#include "core/base/stopwatch.hpp"
#include "core/base/trial.hpp"
#include "core/kokkos/cache_control.hpp"
#include "kernels/gather/window/cpu_kernel.hpp"
#include "kernels/gather/window/gpu_kernels.hpp"

namespace memstrata::gather {
namespace {

template <class T, int U>
void plain_pass(const Arrays<Split<T>>& arrays) {
  const Table table = arrays.table;
  const Array<T> A = arrays.source.a;
  const Array<T> B = arrays.source.b;
  const Array<T> C = arrays.output;
  const int K = static_cast<int>(arrays.shape.K);
  const int F = arrays.shape.F;
  Kokkos::parallel_for(
      "Gather::plain", Range(0, arrays.shape.N), KOKKOS_LAMBDA(Index i) {
        T sum(0);
        for (int k = 0; k < K; ++k) {
          const std::uint32_t j = table(i, k);
          const T b = B(j);
          sum += plain_term<U>(A(j), b, F);
        }
        C(i) = sum;
      });
}

template <class T>
auto plain_kernel(int chains) {
  return with_chains(chains, [](auto U) { return &plain_pass<T, decltype(U)::value>; });
}

// Which plan wins depends on a GPU's ratio of bandwidth to arithmetic and on how its caches evict,
// which no runtime tells. So each is tried on the case's own arrays, and so is the plain kernel.
template <class Source>
std::unique_ptr<Workload> create_by_trial(const Shape& shape, const Machine& machine,
                                          std::uint64_t seed) {
  using T = typename Source::Scalar;
  using Kernel = WindowKernel<Source>;
  constexpr bool has_plain = std::is_same_v<Source, Split<T>>;
  const Arrays<Source> arrays = make_arrays<Source>(shape, seed);
  const std::vector<GpuPlan> plans = plans_for_gpu(shape, machine, !has_plain);
  Interleaved<T> pairs(std::ranges::any_of(plans, &GpuPlan::interleaves) ? shape.N : 0);

  const auto prepare = [&](std::size_t candidate) -> Kernel {
    if constexpr (has_plain) {
      if (candidate == plans.size()) return plain_kernel<T>(shape.U);
    }
    const GpuPlan plan = plans[candidate];
    return [plan, pairs, hint = fetch_single_sectors(plan.misses_cache)](
               const Arrays<Source>& same) { gpu_pass(same, plan, pairs); };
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
          // Fence as often as the case will, since a launch after a fence costs teams more than a
          // range.
          if (pass % shape.R == 0 || pass == passes) Exec().fence();
        }
        return stopwatch.seconds();
      });
  if (fastest == plans.size() || !plans[fastest].interleaves) pairs = Interleaved<T>(0);
  const Kernel kernel = prepare(fastest);
  Exec().fence();
  const int method = fastest == plans.size() ? 1 : plans[fastest].method_mask();
  return window_workload<Source>(
      arrays, seed, kernel, {{"tuning_seconds", tuning.seconds()}, {"tuned_method_mask", method}},
      pairs.pairs);
}

// Chooses the fastest kernel for the shape and the backend, over either layout of A and B.
template <template <class> class Layout>
std::unique_ptr<Workload> create_fastest(const Shape& shape, const Machine& machine,
                                         std::uint64_t seed) {
  return with_scalar(shape.S, [&]<class T>(T /*scalar*/) -> std::unique_ptr<Workload> {
    if constexpr (on_gpu) {
      return create_by_trial<Layout<T>>(shape, machine, seed);
    } else {
      const auto arrays = make_arrays<Layout<T>>(shape, seed);
      return window_workload<Layout<T>>(arrays, seed, cpu_kernel(arrays, machine));
    }
  });
}

}  // namespace

std::unique_ptr<Workload> create_plain(const Shape& shape, std::uint64_t seed) {
  return with_scalar(shape.S, [&]<class T>(T /*scalar*/) {
    return window_workload<Split<T>>(make_arrays<Split<T>>(shape, seed), seed,
                                     plain_kernel<T>(shape.U));
  });
}

std::unique_ptr<Workload> create_tuned(const Shape& shape, const Machine& machine,
                                       std::uint64_t seed) {
  return create_fastest<Split>(shape, machine, seed);
}

std::unique_ptr<Workload> create_paired(const Shape& shape, const Machine& machine,
                                        std::uint64_t seed) {
  return create_fastest<Interleaved>(shape, machine, seed);
}

}  // namespace memstrata::gather
