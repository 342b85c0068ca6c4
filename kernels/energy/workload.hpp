#pragma once

#include <memory>
#include <utility>

#include "core/family/workload.hpp"

namespace memstrata::energy {

// Compares a kernel's energy with that of the idle device, and with that of a second kernel. The
// second issues half of the loads, and then waits until as much time has passed.
class ByteCost final : public Workload {
 public:
  ByteCost(std::unique_ptr<Workload> all, std::unique_ptr<Workload> half,
           std::unique_ptr<Workload> waiting)
      : all_(std::move(all)), half_(std::move(half)), waiting_(std::move(waiting)) {}

  void reset() override { all_->reset(); }
  void run() override { all_->run(); }
  Work work() const override { return all_->work(); }
  Problem verify() override { return all_->verify(); }
  Counters counters(const Timing& timing) const override { return all_->counters(timing); }

  Counters energy(const MeasurePower& measure) override;

 private:
  std::unique_ptr<Workload> all_;
  std::unique_ptr<Workload> half_;
  std::unique_ptr<Workload> waiting_;
};

}  // namespace memstrata::energy
