#include "core/base/trial.hpp"
#include "core/kokkos/sector_fetch.hpp"
#include "core/kokkos/time_passes.hpp"
#include "kernels/gather/matrix/core_kernel.hpp"
#include "kernels/gather/matrix/packed_kernel.hpp"
#include "kernels/gather/matrix/workload.hpp"
#include "kernels/gather/variants.hpp"

namespace memstrata::gather {
namespace {

template <class T>
std::uint32_t count_of(const Array<T>& array) {
  return static_cast<std::uint32_t>(array.size());
}

template <class Source>
void run_blocks(const BlockPass<Source>& pass, std::uint32_t rows, std::uint32_t blocks,
                [[maybe_unused]] std::uint32_t last_entry, [[maybe_unused]] bool far) {
  if (pass.limits.lanes > 0) {
    if (pass.U == 1 && pass.F == 1) return run_lanes<true>(pass, rows, blocks);
    run_lanes<false>(pass, rows, blocks);
  } else if constexpr (!on_gpu) {
    if (far) {
      Kokkos::parallel_for("Gather::tuned", Range(0, blocks),
                           CoreKernel<Source, true>{pass, last_entry});
    } else {
      Kokkos::parallel_for("Gather::tuned", Range(0, blocks),
                           CoreKernel<Source, false>{pass, last_entry});
    }
  }
}

template <class Source>
std::unique_ptr<Workload> create_blocked(const MatrixCase& one, const BlockLimits& limits,
                                         const std::vector<int>& packed_teams, const Device& device,
                                         std::uint64_t seed) {
  using T = typename Source::Scalar;
  const Partition parts = partition(one, limits);
  const auto blocks = upload("Gather::blocks", parts.blocks);
  const auto split_rows = upload("Gather::split_rows", parts.split_rows);
  const auto partial_sums = allocate<T>("Gather::partial_sums", parts.pieces);
  const auto last_entry = static_cast<std::uint32_t>(one.totals().entries - 1);

  // A window of D has a mean distance of D / 4. L2 is the last cache that is a core's own.
  const double window_bytes = 4 * one.matrix->mean_distance * sizeof(Pair<T>);
  const std::int64_t l2 = device.cache_bytes(2) > 0 ? device.cache_bytes(2) : mib;
  const bool far = window_bytes > static_cast<double>(l2);
  const auto granularity = fetch_single_sectors(
      window_bytes >= static_cast<double>(beyond_cache * device.last_cache_bytes()));

  const auto chosen = std::make_shared<int>();
  const auto kernel = [blocks, split_rows, partial_sums, limits, last_entry, far, granularity,
                       chosen](const MatrixArrays<Source>& arrays) {
    const BlockPass<Source> pass{blocks.data(),
                                 arrays.rows.offsets.data(),
                                 arrays.rows.indices.data(),
                                 arrays.source,
                                 arrays.output.data(),
                                 partial_sums.data(),
                                 arrays.shape.U,
                                 arrays.shape.F,
                                 limits};
    if constexpr (on_gpu && !is_complex<T>) {
      if (*chosen > 0) return run_packed(pass, count_of(arrays.output), *chosen);
    }
    run_blocks(pass, count_of(arrays.output), count_of(blocks), last_entry, far);
    launch_lanes<false>("Gather::join", limits.warp,
                        JoinKernel<T>{split_rows.data(), partial_sums.data(), arrays.output.data(),
                                      count_of(split_rows)});
  };
  const auto tune = [&](const MatrixArrays<Source>& arrays) {
    const std::size_t method =
        fastest_of(packed_teams.size(), [&](std::size_t candidate, int passes) {
          *chosen = packed_teams[candidate];
          return time_passes(passes, [&] { kernel(arrays); });
        });
    *chosen = packed_teams[method];
    return packed_teams.size() > 1 ? Counters{{"tuned_method_mask", 1 << method}} : Counters();
  };
  return matrix_workload<Source>(one, seed, kernel, partial_sums, tune);
}

}  // namespace

std::unique_ptr<Workload> create_tuned(const MatrixCase& one, const BlockLimits& limits,
                                       const std::vector<int>& packed_teams, const Device& device,
                                       std::uint64_t seed) {
  return with_scalar(one.shape.S, [&]<class T>(T /*scalar*/) {
    return create_blocked<Split<T>>(one, limits, packed_teams, device, seed);
  });
}

std::unique_ptr<Workload> create_paired(const MatrixCase& one, const BlockLimits& limits,
                                        const std::vector<int>& packed_teams, const Device& device,
                                        std::uint64_t seed) {
  return with_scalar(one.shape.S, [&]<class T>(T /*scalar*/) {
    return create_blocked<Interleaved<T>>(one, limits, packed_teams, device, seed);
  });
}

}  // namespace memstrata::gather
