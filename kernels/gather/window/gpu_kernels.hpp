#pragma once

#include <bit>
#include <cstdint>

#include "core/base/sizes.hpp"
#include "core/kokkos/large_teams.hpp"
#include "kernels/gather/chains.hpp"
#include "kernels/gather/window/arrays.hpp"
#include "kernels/gather/window/gpu_plan.hpp"
#include "kernels/gather/window/ring_kernel.hpp"

// The GPU kernels that gather straight from A and B, and the pass that runs any plan.
namespace memstrata::gather {

template <class Source>
struct DirectPass {
  using T = typename Source::Scalar;

  const std::uint32_t* table;  // Column k starts at k N.
  Source source;
  T* output;
  std::uint32_t N, K;
  int U, F;
  std::uint32_t tile;  // A team takes this many entities.
  std::uint32_t log_lanes;

  // Adds the terms of `Batch` columns that lie `pitch` apart, in each of the rows. `Single` fixes
  // U = F = 1.
  template <int Batch, bool Single = false, int Rows, int Sums>
  KOKKOS_FORCEINLINE_FUNCTION void add_columns(const std::uint32_t*& column, std::size_t pitch,
                                               const std::uint32_t (&rows)[Rows],
                                               T (&sums)[Sums]) const {
    std::uint32_t indices[Rows * Batch];
    MEMSTRATA_UNROLL
    for (int k = 0; k < Batch; ++k, column += pitch) {
      MEMSTRATA_UNROLL
      for (int e = 0; e < Rows; ++e) indices[k * Rows + e] = column[rows[e]];
    }
    add_indexed<Rows * Batch>(indices, source, Single ? 1 : U, Single ? 1 : F, sums);
  }
};

// A thread takes an entity from each half of the tile. `Single` halves the registers of the
// memory-bound shapes.
template <class Source, bool Single>
struct ShortRowKernel {
  DirectPass<Source> pass;

  MEMSTRATA_TEAM_FUNCTION void operator()(const LargeTeam& team) const {
    const std::uint32_t first = team.number() * pass.tile;
    if (team.group() >= pass.N - first) return;
    const std::uint32_t row = first + team.group();
    // A second entity beyond the end repeats the first.
    const std::uint32_t rows[] = {row, row + (pass.tile / 2 < pass.N - row ? pass.tile / 2 : 0)};
    typename Source::Scalar sums[2] = {};
    const std::uint32_t* column = pass.table;
    MEMSTRATA_NO_UNROLL
    for (std::uint32_t k = pass.K; k > 0; --k)
      pass.template add_columns<1, Single>(column, pass.N, rows, sums);
    pass.output[rows[0]] = sums[0];
    pass.output[rows[1]] = sums[1];
  }
};

// A group of lanes takes an entity, and its lanes take turns with the indices.
template <class Source>
struct LongRowKernel {
  using T = typename Source::Scalar;
  static constexpr int batch = chain_lanes(sizeof(T));

  DirectPass<Source> pass;

  KOKKOS_FORCEINLINE_FUNCTION T add_share(std::uint32_t row, std::uint32_t lane) const {
    const std::uint32_t rows[] = {row};
    const std::size_t pitch = std::size_t{pass.N} << pass.log_lanes;
    const std::uint32_t* column = pass.table + std::size_t{pass.N} * lane;
    std::uint32_t left = (pass.K + (1U << pass.log_lanes) - 1 - lane) >> pass.log_lanes;
    T sums[2] = {};
    MEMSTRATA_NO_UNROLL
    for (; left >= batch; left -= batch)
      pass.template add_columns<batch>(column, pitch, rows, sums);
    if (batch > 4 && (left & 4U) != 0) pass.template add_columns<4>(column, pitch, rows, sums);
    if (batch > 2 && (left & 2U) != 0) pass.template add_columns<2>(column, pitch, rows, sums);
    if ((left & 1U) != 0) pass.template add_columns<1>(column, pitch, rows, sums);
    return sums[0] + sums[1];
  }

  MEMSTRATA_TEAM_FUNCTION void operator()(const LargeTeam& team) const {
    const std::uint32_t first = team.number() * pass.tile;
    const std::uint32_t row = first + team.group(pass.log_lanes);
    const bool exists = team.group(pass.log_lanes) < pass.N - first;
    team.store_sum(pass.log_lanes, exists ? pass.output + row : nullptr,
                   [&](std::uint32_t lane) { return exists ? add_share(row, lane) : T(0); });
  }
};

template <class Source>
void direct_pass(const Arrays<Source>& arrays, const GpuPlan& plan) {
  const Shape& shape = arrays.shape;
  const DirectPass<Source> pass{arrays.table.data(),
                                arrays.source,
                                arrays.output.data(),
                                narrow(shape.N),
                                narrow(shape.K),
                                shape.U,
                                shape.F,
                                narrow(plan.stretch),
                                log2_of(plan.lanes)};
  const LargeTeams teams{static_cast<int>(divide_up(shape.N, plan.stretch)), plan.team_size,
                         plan.lanes};
  if (plan.method == GpuPlan::Method::long_rows) {
    launch_large_teams<false>("Gather::tuned", teams, LongRowKernel<Source>{pass});
  } else if (shape.U == 1 && shape.F == 1) {
    launch_large_teams<!is_complex<typename Source::Scalar>>("Gather::tuned", teams,
                                                             ShortRowKernel<Source, true>{pass});
  } else {
    launch_large_teams<false>("Gather::tuned", teams, ShortRowKernel<Source, false>{pass});
  }
}

// Copies A and B to one array of pairs, so that an index takes one sector of L2 instead of two.
template <class T>
void interleave(const Split<T>& source, const Interleaved<T>& pairs) {
  Kokkos::parallel_for(
      "Gather::interleave", Range(0, static_cast<Index>(source.a.size())),
      KOKKOS_LAMBDA(Index j) { pairs.set(j, source(narrow(j))); });
}

template <class Source>
void gather_by(const Arrays<Source>& arrays, const GpuPlan& plan) {
  if (plan.method == GpuPlan::Method::ring) return ring_pass(arrays, plan);
  direct_pass(arrays, plan);
}

// Runs one pass. If the plan interleaves, `pairs` must have room for all of A and B.
template <class Source, class T>
void gpu_pass(const Arrays<Source>& arrays, const GpuPlan& plan, const Interleaved<T>& pairs) {
  if constexpr (std::is_same_v<Source, Split<T>>) {
    if (plan.interleaves) {
      interleave(arrays.source, pairs);
      return gather_by(Arrays<Interleaved<T>>{arrays.shape, arrays.table, pairs, arrays.output},
                       plan);
    }
  }
  gather_by(arrays, plan);
}

}  // namespace memstrata::gather
