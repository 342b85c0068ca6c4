#pragma once

#include <functional>

#include "core/family/workload.hpp"
#include "kernels/pattern/arrays.hpp"

namespace memstrata::pattern {

class PatternWorkload final : public Workload {
 public:
  using Kernel = std::function<void(const Arrays&)>;

  PatternWorkload(const Config& config, const Layout& layout, std::uint64_t seed, Kernel kernel);

  void reset() override;
  void run() override { kernel_(arrays_); }
  Work work() const override { return work_; }
  Problem verify() override;
  Counters counters(const Timing& timing) const override;

 private:
  Random random_;
  Arrays arrays_;
  Work work_;
  double reuse_;
  Kernel kernel_;
};

}  // namespace memstrata::pattern
