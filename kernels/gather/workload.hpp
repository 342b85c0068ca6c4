#pragma once

#include <functional>
#include <utility>

#include "core/family/workload.hpp"
#include "kernels/gather/arrays.hpp"
#include "kernels/gather/reference.hpp"
#include "kernels/gather/work.hpp"

namespace memstrata::gather {

// The arrays, formulas and check that the plain, tuned and paired kernels have in common.
template <class Source>
class GatherWorkload final : public Workload {
 public:
  using Kernel = std::function<void(const Arrays<Source>&)>;

  GatherWorkload(Arrays<Source> arrays, std::uint64_t seed, Kernel kernel, Counters counters = {})
      : arrays_(std::move(arrays)),
        seed_(seed),
        kernel_(std::move(kernel)),
        counters_(std::move(counters)) {
    poison_array("Gather::poison", arrays_.output);
  }

  GatherWorkload(const Shape& shape, std::uint64_t seed, Kernel kernel)
      : GatherWorkload(make_arrays<Source>(shape, seed), seed, std::move(kernel)) {}

  void reset() override { poison_array("Gather::poison", arrays_.output); }
  void run() override { kernel_(arrays_); }
  Work work() const override { return gather_work(window_totals(arrays_.shape), arrays_.shape, 0); }
  Counters counters(const Timing& /*timing*/) const override { return counters_; }

  Problem verify() override {
    const Shape& shape = arrays_.shape;
    return check_output(arrays_.output, WindowRows(shape, seed_), shape, seed_);
  }

 private:
  Arrays<Source> arrays_;
  std::uint64_t seed_;
  Kernel kernel_;
  Counters counters_;
};

}  // namespace memstrata::gather
