#pragma once

#include <functional>
#include <utility>

#include "core/workload.hpp"
#include "kernels/gather/arrays.hpp"
#include "kernels/gather/reference.hpp"

namespace memstrata::gather {

// The arrays, formulas and check that the plain, tuned and paired kernels have in common.
template <class Source>
class GatherWorkload final : public Workload {
 public:
  using Kernel = std::function<void(const Arrays<Source>&)>;

  GatherWorkload(const Shape& shape, std::uint64_t seed, Kernel kernel)
      : arrays_(make_arrays<Source>(shape, seed)), seed_(seed), kernel_(std::move(kernel)) {
    poison_array("Gather::poison", arrays_.output);
  }

  void reset() override { poison_array("Gather::poison", arrays_.output); }
  void run() override { kernel_(arrays_); }
  Problem verify() override { return check_output(arrays_.output, arrays_.shape, seed_); }

  Work work() const override {
    const Shape& shape = arrays_.shape;
    const auto N = static_cast<double>(shape.N);
    const auto K = static_cast<double>(shape.K);
    const auto s = static_cast<double>(shape.scalar_bytes());
    return {.bytes = N * (K * (2 * s + 4) + s),
            .flops = N * K * (2 * shape.F * shape.U + 2 * (shape.U - 1)),
            .items = 2 * N * K,
            .dram_bytes = N * (4 * K + s + 2 * s * shape.touched_share()),
            .passes = shape.R};
  }

 private:
  Arrays<Source> arrays_;
  std::uint64_t seed_;
  Kernel kernel_;
};

}  // namespace memstrata::gather
