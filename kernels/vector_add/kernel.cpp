#include "core/kokkos/pack.hpp"
#include "kernels/vector_add/workload.hpp"

namespace memstrata::vector_add {
namespace {

static_assert(!on_gpu || Pack<float>::size == gpu_floats_per_thread);

struct Add {
  Vectors vectors;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team) const {
    const auto [a, b, c, count] = vectors;
    const Index threads = Index{team.league_size()} * team.team_size();
    const Index thread = Index{team.league_rank()} * team.team_size() + team.team_rank();
    constexpr Index width = Pack<float>::size;
    if constexpr (on_gpu) {
      // Neighbouring threads take neighbouring packs.
      Index i = thread * width;
      MEMSTRATA_NO_UNROLL
      for (; i + width <= count; i += threads * width) {
        Pack<float> sum = load_pack(a, i);
        const Pack<float> other = load_pack(b, i);
        for (int l = 0; l < width; ++l) sum.lane[l] += other.lane[l];
        store_pack(c, i, sum);
      }
      for (; i < count; ++i) c[i] = a[i] + b[i];
    } else {
      // Each thread takes one run of whole cache lines.
      const Index share = (count / width / threads + 1) * width;
      const Index end = (thread + 1) * share < count ? (thread + 1) * share : count;
      for (Index i = thread * share; i < end; ++i) c[i] = a[i] + b[i];
    }
  }
};

}  // namespace

std::unique_ptr<Workload> create_workload(const Case& sum) {
  return make_workload(sum, [](const Case& launch, const Vectors& vectors) {
    Kokkos::parallel_for("VectorAdd", Teams(launch.grid, launch.block), Add{vectors});
  });
}

}  // namespace memstrata::vector_add
