#pragma once

#include "kernels/gather/matrix/lane_kernels.hpp"

// A GPU's kernel for short rows. Lanes that each follow a row read indices far apart. Here a team
// takes its rows' entries in order and leaves their terms in scratch, and a thread adds each row
// up.
namespace memstrata::gather {

template <class Source>
struct StagedKernel {
  using T = typename Source::Scalar;
  static constexpr int batch = 4;

  BlockPass<Source> pass;
  Staging staging;
  std::uint32_t count;  // of rows

  KOKKOS_FORCEINLINE_FUNCTION void stage(T* terms, std::uint32_t first, std::uint32_t entries,
                                         std::uint32_t rank) const {
    MEMSTRATA_NO_UNROLL
    for (std::uint32_t e = rank; e < entries; e += batch * staging.threads) {
      const auto place = [&](int m) { return e + m * staging.threads; };
      std::uint32_t indices[batch];
      MEMSTRATA_UNROLL
      for (int m = 0; m < batch; ++m)
        indices[m] = pass.indices[first + (place(m) < entries ? place(m) : entries - 1)];
      Pair<T> pairs[batch];
      MEMSTRATA_UNROLL
      for (int m = 0; m < batch; ++m) pairs[m] = pass.source(indices[m]);
      MEMSTRATA_UNROLL
      for (int m = 0; m < batch; ++m) terms[place(m)] = step(pairs[m].a, pairs[m].b);
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team) const {
    const auto least = [](std::uint32_t a, std::uint32_t b) { return a < b ? a : b; };
    T* const terms = team_scratch<T>(team, staging.entries);
    const std::uint32_t rank = team.team_rank();
    const std::uint32_t first_row = static_cast<std::uint32_t>(team.league_rank()) * staging.rows;
    const std::uint32_t end_row = least(first_row + staging.rows, count);
    const std::uint32_t row = least(first_row + rank, end_row);
    const std::uint32_t end = pass.offsets[end_row];
    const std::uint32_t own_end = pass.offsets[least(row + 1, end_row)];
    std::uint32_t own = pass.offsets[row];
    T sum(0);
    for (std::uint32_t first = pass.offsets[first_row];; team.team_barrier()) {
      const std::uint32_t entries = least(end - first, staging.entries);
      stage(terms, first, entries, rank);
      team.team_barrier();
      for (const std::uint32_t stop = least(own_end, first + entries); own < stop; ++own) {
        sum += terms[own - first];
      }
      first += entries;
      if (first == end) break;
    }
    if (row < end_row) pass.output[row] = sum;
  }
};

template <class Source>
void run_staged(const BlockPass<Source>& pass, std::uint32_t rows, const Staging& staging) {
  LeanTeams<Staging::most_threads> teams(static_cast<int>(divide_up(rows, staging.rows)),
                                         static_cast<int>(staging.threads));
  const std::size_t bytes = team_scratch_bytes<typename Source::Scalar>(staging.entries);
  teams.set_scratch_size(0, Kokkos::PerTeam(static_cast<int>(bytes)));
  Kokkos::parallel_for("Gather::tuned", teams, StagedKernel<Source>{pass, staging, rows});
}

}  // namespace memstrata::gather
