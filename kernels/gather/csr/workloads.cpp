#include "kernels/gather/workloads.hpp"

#include "core/base/stopwatch.hpp"
#include "core/kokkos/cache_control.hpp"
#include "core/kokkos/kokkos.hpp"
#include "kernels/gather/csr/cpu_kernel.hpp"
#include "kernels/gather/scratch_pairs.hpp"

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

// The terms of indexed::RowKernel. `Single` fixes U = F = 1.
template <class Source, bool Single>
struct ChainTerms {
  using Scalar = typename Source::Scalar;
  using Item = Pair<Scalar>;
  static constexpr int batch = row_batch(is_complex<Scalar>, Single);
  static constexpr bool is_lean = gather::is_lean(is_complex<Scalar>, Single);

  Source source;
  int U, F;

  KOKKOS_FORCEINLINE_FUNCTION Item operator()(std::uint32_t j) const { return source(j); }

  KOKKOS_FORCEINLINE_FUNCTION void prefetch(std::uint32_t j) const {
    if constexpr (std::is_same_v<Source, Split<Scalar>>) {
      indexed::prefetch_on_gpu(source.a.data() + j);
      indexed::prefetch_on_gpu(source.b.data() + j);
    } else {
      indexed::prefetch_on_gpu(source.pairs.data() + j);
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void add(const Item (&items)[batch], Scalar& sum) const {
    Scalar a[batch];
    Scalar b[batch];
    for_each_of<batch>([&](int m) {
      a[m] = items[m].a;
      b[m] = items[m].b;
    });
    Scalar sums[] = {sum};
    add_chains(a, b, Single ? 1 : U, Single ? 1 : F, sums);
    sum = sums[0];
  }
};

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
  const indexed::RowBlocks<T> blocks(
      "Gather", indexed::partition(repeated.matrix->row_offsets, repeated.copies, limits),
      repeated.totals());
  const bool far = prefetches(repeated, device);
  const auto granularity = fetch_single_sectors(fetches_single_sectors(repeated, device));

  const auto run = [=, hint = granularity](const MatrixArrays<Source>& arrays,
                                           const RowPlan& plan) {
    const indexed::RowPass<T> pass = blocks.pass(
        arrays.rows.row_offsets.data(), arrays.rows.column_indices.data(), arrays.output.data());
    const int U = arrays.shape.U;
    const int F = arrays.shape.F;
    if constexpr (!on_gpu) {
      cpu_blocks<Source>({pass, arrays.source, U, F}, blocks.blocks.extent_int(0),
                         narrow(blocks.totals.entries - 1), far);
    } else if (U == 1 && F == 1) {
      blocks.sum("Gather::tuned", pass, ChainTerms<Source, true>{arrays.source, U, F}, plan);
    } else {
      blocks.sum("Gather::tuned", pass, ChainTerms<Source, false>{arrays.source, U, F}, plan);
    }
    blocks.join(pass.output);
  };
  const auto chosen = std::make_shared<RowPlan>();
  const auto tune = [&](const MatrixArrays<Source>& arrays) {
    if (!on_gpu) return Counters();
    Exec().fence();
    const Stopwatch tuning;
    *chosen = indexed::fastest_plan(plans, [&](const RowPlan& plan) { run(arrays, plan); });
    return Counters{{"tuning_seconds", tuning.seconds()},
                    {"tuned_method_mask", chosen->slots > 0 ? 8 : 4}};
  };
  return matrix_workload<Source>(
      repeated, seed, [=](const MatrixArrays<Source>& arrays) { run(arrays, *chosen); },
      blocks.partial_sums, tune);
}

}  // namespace

CompressedRows write_out(const indexed::MatrixRows& rows, const sparse::Totals& totals) {
  const auto row_offsets = allocate_aligned<std::uint32_t>("Gather::offsets", totals.rows + 1);
  const auto column_indices = allocate_aligned<std::uint32_t>(
      "Gather::indices", round_up(totals.entries, indexed::index_pack));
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
