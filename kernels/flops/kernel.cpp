#include "kernels/flops/workload.hpp"

namespace memstrata::flops {
namespace {

template <class T>
struct GpuKernel {
  static constexpr int team_size = 256;
  Items<T> items;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team) const {
    constexpr int unrolled = 64;  // so that the loop's own instructions are few
    const Index i = Index{team.league_rank()} * team_size + team.team_rank();
    T x[chains];
    MEMSTRATA_UNROLL
    for (int c = 0; c < chains; ++c) x[c] = items.input[i] + static_cast<T>(c) / 8;
    MEMSTRATA_NO_UNROLL
    for (int left = steps / unrolled; left > 0; --left) {
      MEMSTRATA_UNROLL
      for (int n = 0; n < unrolled * chains; ++n)
        x[n % chains] = items.factor * x[n % chains] + items.offset;
    }
    MEMSTRATA_UNROLL
    for (int c = 1; c < chains; ++c) x[0] += x[c];
    items.output[i] = x[0];
  }
};

// One item a vector lane.
template <class T>
struct CpuKernel {
  Items<T> items;

  __attribute__((flatten)) void operator()(const Team& team) const {
    const Index share = items.count / team.league_size();
    const T factor = items.factor;
    const T offset = items.offset;
    for (Index i = team.league_rank() * share; i < (team.league_rank() + 1) * share;
         i += cpu_vector_bytes / sizeof(T)) {
      CpuVector<T> x[chains];
      for_each_index<chains>(
          [&](int c) { x[c] = load_vector(items.input + i) + static_cast<T>(c) / 8; });
      for (int step = 0; step < steps; ++step) {
        for_each_index<chains>([&](int c) { x[c] = factor * x[c] + offset; });
      }
      for_each_index<chains - 1>([&](int c) { x[0] += x[c + 1]; });
      store_vector(items.output + i, x[0]);
    }
  }
};

template <class T>
void pass(const Items<T>& items) {
  if constexpr (on_gpu) {
    constexpr int size = GpuKernel<T>::team_size;
    Kokkos::parallel_for("Flops", Teams(static_cast<int>(items.count / size), size),
                         GpuKernel<T>{items});
  } else {
    Kokkos::parallel_for("Flops", Teams(Exec().concurrency(), 1), CpuKernel<T>{items});
  }
}

}  // namespace

std::unique_ptr<Workload> create_workload(const Case& flops) {
  if (flops.S == 1) return make_workload<float>(flops, pass<float>);
  return make_workload<double>(flops, pass<double>);
}

}  // namespace memstrata::flops
