#include "kernels/flops/workload.hpp"

#include <cmath>
#include <utility>

#include "core/base/random.hpp"
#include "core/base/sizes.hpp"
#include "core/kokkos/check.hpp"

namespace memstrata::flops {
namespace {

template <class T>
class FlopsWorkload final : public Workload {
 public:
  FlopsWorkload(const Case& flops, Kernel<T> kernel)
      : case_(flops),
        kernel_(std::move(kernel)),
        input_(allocate<T>("Flops::input", count_)),
        output_(allocate<T>("Flops::output", count_)) {
    fill_random("Flops::fill", input_, Random(flops.seed, 0));
    FlopsWorkload::reset();
  }

  void reset() override { poison_array("Flops::poison", output_); }
  void run() override { kernel_({input_.data(), output_.data(), count_, factor_, offset_}); }

  // A chain nears its fixed point geometrically.
  Problem verify() override {
    const double fixed_point = offset_ / (1 - static_cast<double>(factor_));
    const double decay = std::pow(static_cast<double>(factor_), steps);
    // Values stay below 8, and a step is at most two roundings.
    const double tolerance = chains * steps * 8 * epsilon<T>;
    const Random random(case_.seed, 0);
    const Array<T> output = output_;
    return check_each(
        "Flops::verify", count_, KOKKOS_LAMBDA(Index i) {
          const double mean_start = random.real<T>(i) + (chains - 1) / 16.0;
          return within(output(i), chains * (fixed_point + (mean_start - fixed_point) * decay),
                        tolerance);
        });
  }

  Work work() const override {
    const double flops = 2.0 * static_cast<double>(count_) * chains * steps;
    const double peak = case_.peak_flops_per_second;
    return {.flops = flops, .least_seconds = peak > 0 ? flops / peak : 0, .passes = on_gpu ? 4 : 1};
  }

 private:
  Case case_;
  Kernel<T> kernel_;
  Index count_ = round_up(Index{Exec().concurrency()} * (on_gpu ? 8 : 1024), 256);
  T factor_ = static_cast<T>(1 - 0.7 / steps);
  T offset_ = static_cast<T>(7.3 / steps);
  Array<T> input_;
  Array<T> output_;
};

}  // namespace

template <class T>
std::unique_ptr<Workload> make_workload(const Case& flops, Kernel<T> kernel) {
  return std::make_unique<FlopsWorkload<T>>(flops, std::move(kernel));
}

template std::unique_ptr<Workload> make_workload(const Case&, Kernel<float>);
template std::unique_ptr<Workload> make_workload(const Case&, Kernel<double>);

}  // namespace memstrata::flops
