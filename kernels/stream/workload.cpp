#include "kernels/stream/workload.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/random.hpp"
#include "core/base/sizes.hpp"
#include "core/kokkos/aligned.hpp"
#include "core/kokkos/check.hpp"

namespace memstrata::stream {
namespace {

template <class T>
class StreamWorkload final : public Workload {
 public:
  StreamWorkload(const Case& stream, Kernel<T> kernel)
      : kernel_(std::move(kernel)), a_(stream.seed, 0), b_(stream.seed, 1) {
    arrays_.stream = stream;
    if (stream.operation.inputs > 0) arrays_.a = make_input("Stream::a", a_);
    if (stream.operation.inputs > 1) arrays_.b = make_input("Stream::b", b_);
    if (stream.operation.outputs > 0) arrays_.c = allocate_aligned<T>("Stream::c", stream.count);
    arrays_.sum = Kokkos::View<double, PinnedMemory>("Stream::sum");
    StreamWorkload::reset();
  }

  void reset() override {
    Kokkos::fence();
    arrays_.sum() = poison<double>;
    poison_array("Stream::poison", arrays_.c);
  }

  void run() override { kernel_.run(arrays_); }

  Problem verify() override {
    return arrays_.stream.operation.outputs > 0 ? check_elements() : check_sum();
  }

  Work work() const override {
    const Operation& operation = arrays_.stream.operation;
    const auto count = static_cast<double>(arrays_.stream.count);
    const double bytes = count * sizeof(T) * operation.arrays();
    // Such arrays are chosen to measure the memory alone, but on the fastest a fence after every
    // pass would still cost 2%.
    const bool is_large = on_gpu && count * sizeof(T) >= gib;
    return {.bytes = bytes,
            .flops = count * operation.flops,
            .items = count,
            .dram_bytes = bytes,
            .iterations_per_fence = is_large ? 8 : 1};
  }

  // The rest is public only because nvcc requires it of a function that holds a device lambda.
  Array<T> make_input(const char* label, Random random) const {
    auto array = allocate_aligned<T>(label, arrays_.stream.count);
    fill_random("Stream::fill", array, random);
    return array;
  }

  Problem check_elements() const {
    const Op op = arrays_.stream.operation.op;
    const bool constant = kernel_.writes_constant;
    const auto key = static_cast<std::uint32_t>(arrays_.stream.seed);
    const Array<T> c = arrays_.c;
    const Random a = a_;
    const Random b = b_;
    const double factor = static_cast<T>(q);
    // At most two roundings, of values below 4.
    const double tolerance = op == Op::copy ? 0 : 4 * epsilon<T>;
    return check_each(
        "Stream::verify", arrays_.stream.count, KOKKOS_LAMBDA(Index i) {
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

  Problem check_sum() const {
    const bool dot = arrays_.stream.operation.op == Op::dot;
    const Random a = a_;
    const Random b = b_;
    double expected = 0;
    Kokkos::parallel_reduce(
        "Stream::verify", Range(0, arrays_.stream.count),
        KOKKOS_LAMBDA(Index i, double& sum) {
          sum += static_cast<double>(a.real<T>(i)) * (dot ? b.real<T>(i) : 1);
        },
        expected);
    const double result = arrays_.sum();

    // A term is at most 4. Signs are random, so no partial sum is beyond 16 sqrt(n), which is
    // seven deviations; each of the n additions in double rounds one such, here and in the kernel.
    const auto n = static_cast<double>(arrays_.stream.count);
    // The blocks' own errors have random signs too, so they add up like a random walk.
    const double weight = std::min(2 * n, 16 * std::sqrt(n * kernel_.sum_block));
    const double tolerance =
        weight * kernel_.sum_roundings * epsilon<T> + 16 * n * std::sqrt(n) * epsilon<double>;
    if (within(result, expected, tolerance)) return {};
    return "the sum is " + std::to_string(result) + " and should be " + std::to_string(expected);
  }

 private:
  Kernel<T> kernel_;
  Random a_;
  Random b_;
  Arrays<T> arrays_;
};

}  // namespace

template <class T>
std::unique_ptr<Workload> make_workload(const Case& stream, Kernel<T> kernel) {
  return std::make_unique<StreamWorkload<T>>(stream, std::move(kernel));
}

template std::unique_ptr<Workload> make_workload(const Case&, Kernel<float>);
template std::unique_ptr<Workload> make_workload(const Case&, Kernel<double>);

}  // namespace memstrata::stream
