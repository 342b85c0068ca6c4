#pragma once

#include "core/kokkos/pack.hpp"
#include "kernels/gather/matrix/lane_kernels.hpp"

// A GPU's kernel for short rows. A thread adds up a row alone, which saves the reduction over
// lanes, and loads its indices in aligned packs. A large team keeps neighbouring rows in one L1.
namespace memstrata::gather {

template <class Source>
struct PackedKernel {
  using T = typename Source::Scalar;
  static constexpr std::uint32_t batch = Pack<std::uint32_t>::size;

  BlockPass<Source> pass;
  std::uint32_t count;  // of rows

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team) const {
    const std::uint32_t row = sum_number(team);
    if (row >= count) return;
    const std::uint32_t first = pass.offsets[row];
    const std::uint32_t end = pass.offsets[row + 1];
    T sum(0);
    MEMSTRATA_NO_UNROLL
    for (std::uint32_t entry = first / batch * batch; entry < end; entry += batch) {
      const Pack<std::uint32_t> indices = load_pack(pass.indices, entry);
      Pair<T> pairs[batch];
      MEMSTRATA_UNROLL
      for (std::uint32_t m = 0; m < batch; ++m) {
        const bool is_own = entry + m - first < end - first;
        pairs[m] = is_own ? pass.source(indices.lane[m]) : Pair<T>{T(0), T(0)};
      }
      MEMSTRATA_UNROLL
      for (std::uint32_t m = 0; m < batch; ++m) sum += step(pairs[m].a, pairs[m].b);
    }
    pass.output[row] = sum;
  }
};

template <class Source>
void run_packed(const BlockPass<Source>& pass, std::uint32_t rows, int team_size) {
  Kokkos::parallel_for("Gather::tuned",
                       LeanTeams<1024>(static_cast<int>(divide_up(rows, team_size)), team_size),
                       PackedKernel<Source>{pass, rows});
}

}  // namespace memstrata::gather
