#include "core/family/workload.hpp"

#include <stdexcept>
#include <utility>

namespace memstrata {
namespace {

class StepWorkload final : public Workload {
 public:
  explicit StepWorkload(Steps steps) : steps_(std::move(steps)) {}

  void reset() override { steps_.reset(); }
  void run() override { steps_.run(); }
  std::optional<double> run_timed(std::int64_t passes) override {
    return steps_.run_timed ? std::optional(steps_.run_timed(passes)) : std::nullopt;
  }
  Work work() const override { return steps_.work; }
  Problem verify() override { return steps_.verify(); }
  Counters counters(const Timing& timing) const override {
    return steps_.counters ? steps_.counters(timing) : Counters();
  }

 private:
  Steps steps_;
};

}  // namespace

std::unique_ptr<Workload> workload_of(Steps steps) {
  if (!steps.reset || !steps.run || !steps.verify) {
    throw std::logic_error("a workload needs all of reset, run and verify");
  }
  if (!steps.starts_poisoned) steps.reset();
  return std::make_unique<StepWorkload>(std::move(steps));
}

}  // namespace memstrata
