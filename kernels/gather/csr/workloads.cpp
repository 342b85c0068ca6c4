#include "kernels/gather/workloads.hpp"

#include "core/base/stopwatch.hpp"
#include "core/base/trial.hpp"
#include "core/kokkos/cache_control.hpp"
#include "core/kokkos/kokkos.hpp"
#include "kernels/gather/csr/cpu_kernel.hpp"
#include "kernels/gather/csr/gpu_kernels.hpp"

namespace memstrata::gather {
namespace {

template <class T, int U>
void matrix_pass(const MatrixArrays<Split<T>>& arrays) {
  const CompressedRows rows = arrays.rows;
  const Array<T> A = arrays.source.a;
  const Array<T> B = arrays.source.b;
  const Array<T> C = arrays.output;
  const int F = arrays.shape.F;
  Kokkos::parallel_for(
      "Gather::plain", Range(0, static_cast<Index>(C.size())), KOKKOS_LAMBDA(Index i) {
        T sum(0);
        const std::uint32_t end = rows.row_offsets(i + 1);
        for (std::uint32_t entry = rows.row_offsets(i); entry < end; ++entry) {
          const std::uint32_t j = rows.column_indices(entry);
          const T b = B(j);
          sum += plain_term<U>(A(j), b, F);
        }
        C(i) = sum;
      });
}

template <class T>
std::uint32_t count_of(const Array<T>& array) {
  return static_cast<std::uint32_t>(array.size());
}

template <class Source>
void cpu_blocks(const BlockPass<Source>& pass, std::uint32_t blocks, std::uint32_t last_entry,
                bool far) {
  if (far) {
    Kokkos::parallel_for("Gather::tuned", Range(0, blocks),
                         CoreKernel<Source, true>{pass, last_entry});
  } else {
    Kokkos::parallel_for("Gather::tuned", Range(0, blocks),
                         CoreKernel<Source, false>{pass, last_entry});
  }
}

template <class Source>
std::unique_ptr<Workload> create_blocked(const RepeatedMatrix& repeated, const BlockLimits& limits,
                                         const std::vector<RowPlan>& plans, const Device& device,
                                         std::uint64_t seed) {
  using T = typename Source::Scalar;
  const Partition parts = partition(repeated, limits);
  const auto blocks = sparse::upload("Gather::blocks", parts.blocks);
  const auto split_rows = sparse::upload("Gather::split_rows", parts.split_rows);
  const auto partial_sums = allocate<T>("Gather::partial_sums", parts.pieces);
  const sparse::Totals totals = repeated.totals();
  const bool far = prefetches(repeated, device);
  const auto granularity = fetch_single_sectors(fetches_single_sectors(repeated, device));

  const auto chosen = std::make_shared<RowPlan>();
  const auto kernel = [=, hint = granularity](const MatrixArrays<Source>& arrays) {
    const BlockPass<Source> pass{blocks.data(),
                                 arrays.rows.row_offsets.data(),
                                 arrays.rows.column_indices.data(),
                                 arrays.source,
                                 arrays.output.data(),
                                 partial_sums.data(),
                                 arrays.shape.U,
                                 arrays.shape.F,
                                 limits};
    if constexpr (on_gpu) {
      gpu_rows(pass, totals, count_of(blocks), *chosen);
    } else {
      cpu_blocks(pass, count_of(blocks), narrow(totals.entries - 1), far);
    }
    indexed::launch_lanes("Gather::join", limits.warp,
                          JoinKernel<T>{split_rows.data(), partial_sums.data(),
                                        arrays.output.data(), count_of(split_rows)});
  };
  const auto tune = [&](const MatrixArrays<Source>& arrays) {
    if (!on_gpu) return Counters();
    Exec().fence();
    const Stopwatch tuning;
    const std::size_t method = fastest_of(plans.size(), [&](std::size_t candidate, int passes) {
      *chosen = plans[candidate];
      return time_passes(passes, [&] { kernel(arrays); });
    });
    *chosen = plans[method];
    return Counters{{"tuning_seconds", tuning.seconds()},
                    {"tuned_method_mask", chosen->slots > 0 ? 8 : 4}};
  };
  return matrix_workload<Source>(repeated, seed, kernel, partial_sums, tune);
}

}  // namespace

CompressedRows write_out(const indexed::MatrixRows& rows, const sparse::Totals& totals) {
  const auto row_offsets = allocate<std::uint32_t>("Gather::offsets", totals.rows + 1);
  const auto column_indices = allocate<std::uint32_t>("Gather::indices", totals.entries);
  Kokkos::parallel_for(
      "Gather::fill_entries", Range(0, totals.rows), KOKKOS_LAMBDA(Index i) {
        const Index first = rows.first(i);
        const Index end = rows.first(i + 1);
        if (i == 0) row_offsets(0) = 0;
        row_offsets(i + 1) = static_cast<std::uint32_t>(end);
        for (Index entry = first; entry < end; ++entry)
          column_indices(entry) = rows.index(i, entry - first);
      });
  return {row_offsets, column_indices};
}

std::unique_ptr<Workload> create_plain(const RepeatedMatrix& repeated, std::uint64_t seed) {
  return with_scalar(repeated.shape.S, [&]<class T>(T /*scalar*/) {
    const auto pass_of = [](auto U) { return &matrix_pass<T, decltype(U)::value>; };
    return matrix_workload<Split<T>>(repeated, seed, with_chains(repeated.shape.U, pass_of));
  });
}

std::unique_ptr<Workload> create_tuned(const RepeatedMatrix& repeated, const BlockLimits& limits,
                                       const std::vector<RowPlan>& plans, const Device& device,
                                       bool paired, std::uint64_t seed) {
  return with_scalar(repeated.shape.S, [&]<class T>(T /*scalar*/) {
    return paired ? create_blocked<Interleaved<T>>(repeated, limits, plans, device, seed)
                  : create_blocked<Split<T>>(repeated, limits, plans, device, seed);
  });
}

}  // namespace memstrata::gather
