#include "kernels/flops/workload.hpp"

#include <cmath>

#include "core/base/sizes.hpp"
#include "core/family/family.hpp"
#include "core/kokkos/check.hpp"
#include "core/kokkos/cpu_vector.hpp"

namespace memstrata::flops {
namespace {

constexpr Axis scalar{
    .name = "S", .meaning = "scalar type: 1 float, 2 double", .only = {1, 2}, .defaults = "1,2"};

template <class T>
struct GpuKernel {
  static constexpr int team_size = 256;
  Items<T> items;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team) const {
    constexpr int unrolled = 64;  // This makes the loop's own instructions negligible.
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

// Each lane of a vector takes one item.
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

}  // namespace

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

template <class T>
std::unique_ptr<Workload> make_workload(double peak, std::uint64_t seed,
                                        const std::function<void(const Items<T>&)>& kernel) {
  const Index count = round_up(Index{Exec().concurrency()} * (on_gpu ? 8 : 1024), 256);
  const auto factor = static_cast<T>(1 - 0.7 / steps);
  const auto offset = static_cast<T>(7.3 / steps);
  const auto input = allocate<T>("Flops::input", count);
  const auto output = allocate<T>("Flops::output", count);
  const Random random(seed, 0);
  fill_random("Flops::fill", input, random);

  // A chain nears its fixed point geometrically.
  const double fixed_point = offset / (1 - static_cast<double>(factor));
  const double decay = std::pow(static_cast<double>(factor), steps);
  // Values stay below 8, and a step is at most two roundings.
  const double tolerance = chains * steps * 8 * epsilon<T>;
  const auto is_right = KOKKOS_LAMBDA(Index i) {
    const double mean_start = random.real<T>(i) + (chains - 1) / 16.0;
    return within(output(i), chains * (fixed_point + (mean_start - fixed_point) * decay),
                  tolerance);
  };
  const double flops = 2.0 * static_cast<double>(count) * chains * steps;
  return workload_of({.work = {.flops = flops,
                               .passes = on_gpu ? 4 : 1,
                               .least_cycles = peak > 0 ? flops / peak : 0},
                      .reset = [=] { poison_array("Flops::poison", output); },
                      .run =
                          [=] {
                            kernel({input.data(), output.data(), count, factor, offset});
                          },
                      .verify = [=] { return check_each("Flops::verify", count, is_right); }});
}

template void pass(const Items<float>&);
template void pass(const Items<double>&);
template std::unique_ptr<Workload> make_workload(double, std::uint64_t,
                                                 const std::function<void(const Items<float>&)>&);
template std::unique_ptr<Workload> make_workload(double, std::uint64_t,
                                                 const std::function<void(const Items<double>&)>&);

namespace {

Plan plan(Point& point, const Setup& setup) {
  const Device& device = setup.machine.device;
  const bool in_float = point.number(scalar) == 1;
  const int lanes = in_float ? device.float_lanes : device.double_lanes;
  const double peak = 2.0 * lanes * std::min(device.units, setup.machine.threads);
  return {.create = [=] {
    return in_float ? make_workload<float>(peak, setup.seed)
                    : make_workload<double>(peak, setup.seed);
  }};
}

}  // namespace

Family family() {
  return {
      .name = "Flops",
      .summary = "Peak rate of fused multiply-adds (FMA): the roofline's compute limit.",
      .axes = {scalar},
      .figure = {"flops_per_second", "GFLOP/s", 1e-9},
      .suite = [](Suite suite,
                  const Machine&) { return std::vector<Point>(suite == Suite::health ? 0 : 1); },
      .plan = plan};
}

}  // namespace memstrata::flops
