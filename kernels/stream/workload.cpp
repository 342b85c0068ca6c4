#include "kernels/stream/workload.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/random.hpp"
#include "core/base/sizes.hpp"
#include "core/kokkos/check.hpp"
#include "core/kokkos/kokkos.hpp"

namespace memstrata::stream {
inline namespace MEMSTRATA_FORM {
namespace {

template <class T>
Problem check_elements(const Arrays<T>& arrays, bool constant) {
  const Op op = arrays.stream.operation.op;
  const auto key = static_cast<std::uint32_t>(arrays.stream.seed);
  const Array<T> c = arrays.c;
  const Random a(arrays.stream.seed, 0);
  const Random b(arrays.stream.seed, 1);
  const double factor = static_cast<T>(q);
  // An element has at most two roundings, of values below 4.
  const double tolerance = op == Op::copy ? 0 : 4 * epsilon<T>;
  return check_each(
      "Stream::verify", arrays.stream.count, KOKKOS_LAMBDA(Index i) {
        double expected = a.real<T>(i);
        if (op == Op::mul) expected *= factor;
        if (op == Op::add) expected += b.real<T>(i);
        if (op == Op::triad) expected += factor * b.real<T>(i);
        if (op == Op::write) {
          const auto word = static_cast<std::int32_t>((i + key) % 0x100000000 * 0x61c88647);
          expected = constant ? factor : word * (factor * 0x1p-30);
        }
        return within(c(i), expected, tolerance);
      });
}

template <class T>
Problem check_sum(const Arrays<T>& arrays, const Kernel<T>& kernel) {
  const bool dot = arrays.stream.operation.op == Op::dot;
  const Random a(arrays.stream.seed, 0);
  const Random b(arrays.stream.seed, 1);
  double expected = 0;
  Kokkos::parallel_reduce(
      "Stream::verify", Range(0, arrays.stream.count),
      KOKKOS_LAMBDA(Index i, double& sum) {
        sum += static_cast<double>(a.real<T>(i)) * (dot ? b.real<T>(i) : 1);
      },
      expected);
  const double result = arrays.sum();

  // A term is at most 4. Signs are random, so no partial sum is beyond 16 sqrt(n), which is
  // seven deviations; each of the n additions in double rounds one such, here and in the kernel.
  const auto n = static_cast<double>(arrays.stream.count);
  // The blocks' own errors have random signs too, so they add up like a random walk.
  const double weight = std::min(2 * n, 16 * std::sqrt(n * kernel.sum_block));
  const double tolerance =
      weight * kernel.sum_roundings * epsilon<T> + 16 * n * std::sqrt(n) * epsilon<double>;
  if (within(result, expected, tolerance)) return {};
  return "the sum is " + std::to_string(result) + " and should be " + std::to_string(expected);
}

}  // namespace

template <class T>
std::unique_ptr<Workload> make_workload(const Parameters& stream, const Kernel<T>& kernel) {
  const Operation& operation = stream.operation;
  const auto placed = std::make_shared<Placed>(stream.placement);
  const auto make_array = [&](const char* label) {
    auto array = allocate_aligned<T>(label, stream.count);
    placed->place(array);
    return array;
  };
  const auto make_input = [&](const char* label, int sequence) {
    auto array = make_array(label);
    fill_random("Stream::fill", array, Random(stream.seed, sequence));
    return array;
  };
  Arrays<T> arrays{stream};
  if (operation.inputs > 0) arrays.a = make_input("Stream::a", 0);
  if (operation.inputs > 1) arrays.b = make_input("Stream::b", 1);
  if (operation.outputs > 0) arrays.c = make_array("Stream::c");
  arrays.sum = Kokkos::View<double, PinnedMemory>("Stream::sum");

  return workload_of({.work = work_of(stream, on_gpu),
                      .reset =
                          [=] {
                            Kokkos::fence();
                            arrays.sum() = poison<double>;
                            poison_array("Stream::poison", arrays.c);
                          },
                      .run = [=] { kernel.run(arrays); },
                      .verify =
                          [=] {
                            return operation.outputs > 0
                                       ? check_elements(arrays, kernel.writes_constant)
                                       : check_sum(arrays, kernel);
                          },
                      .counters =
                          [placed](const Timing&) {
                            placed->confirm();
                            return Counters();
                          }});
}

template std::unique_ptr<Workload> make_workload(const Parameters&, const Kernel<float>&);
template std::unique_ptr<Workload> make_workload(const Parameters&, const Kernel<double>&);

}  // namespace MEMSTRATA_FORM
}  // namespace memstrata::stream
