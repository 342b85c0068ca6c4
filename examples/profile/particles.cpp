// Moves particles on springs, with two planted faults for bench-profile to find: a strided access
// and a needless copy. It uses only Kokkos. docs/profile.md shows its profile.
//   particles [PARTICLES [STEPS]]

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>

namespace {

using Array = Kokkos::View<double*>;
constexpr std::int64_t fields = 8;  // Each particle has this many properties.

// Tells a profiler what the next kernel needs to move and compute. Without one it does nothing.
void declare(std::int64_t bytes, std::int64_t flops) {
  Kokkos::Profiling::markEvent("memstrata: bytes=" + std::to_string(bytes) +
                               " flops=" + std::to_string(flops));
}

double simulate(std::int64_t n, std::int64_t steps) {
  const Array x("x", n);
  const Array v("v", n);
  const Array force("force", n);
  const Array properties("properties", n * fields);
  const Array stiffness("stiffness", n);
  const auto host_stiffness = Kokkos::create_mirror(stiffness);
  for (std::int64_t i = 0; i < n; ++i) host_stiffness(i) = 1 + static_cast<double>(i % 7);
  Kokkos::parallel_for(
      "setup", n, KOKKOS_LAMBDA(std::int64_t i) {
        x(i) = static_cast<double>(i % 11);
        properties(i * fields) = 0.01 / static_cast<double>(1 + i % 3);
      });

  Kokkos::Profiling::pushRegion("step");
  for (std::int64_t step = 0; step < steps; ++step) {
    // The first fault: the stiffness never changes, yet it is copied in every step.
    Kokkos::deep_copy(stiffness, host_stiffness);

    declare(24 * n, n);
    Kokkos::parallel_for(
        "spring", n, KOKKOS_LAMBDA(std::int64_t i) { force(i) = -stiffness(i) * x(i); });

    // The second fault: this needs one property in eight, but memory delivers whole lines.
    declare(24 * n, n);
    Kokkos::parallel_for(
        "weigh", n, KOKKOS_LAMBDA(std::int64_t i) { force(i) *= properties(i * fields); });

    declare(40 * n, 3 * n);
    Kokkos::parallel_for(
        "move", n, KOKKOS_LAMBDA(std::int64_t i) {
          v(i) += force(i);
          x(i) += 0.01 * v(i);
        });
  }
  Kokkos::Profiling::popRegion();

  double squares = 0;
  Kokkos::parallel_reduce(
      "speed", n, KOKKOS_LAMBDA(std::int64_t i, double& sum) { sum += v(i) * v(i); }, squares);
  return squares / static_cast<double>(n);
}

}  // namespace

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  const std::int64_t n = argc > 1 ? std::strtoll(argv[1], nullptr, 10) : 8'000'000;
  const std::int64_t steps = argc > 2 ? std::strtoll(argv[2], nullptr, 10) : 50;
  if (n < 1 || steps < 1) {
    std::fputs("usage: particles [PARTICLES [STEPS]]\n", stderr);
    return 2;
  }
  std::printf("mean square speed %.6g\n", simulate(n, steps));
}
