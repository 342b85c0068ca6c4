#pragma once

#include "core/family/workload.hpp"

namespace memstrata {

// A workload of whose pass only a part counts.
class SelfTimed : public Workload {
 public:
  void run() final { timed_pass(); }

  std::optional<double> run_timed(std::int64_t passes) final {
    double seconds = 0;
    for (; passes > 0; --passes) seconds += timed_pass();
    return seconds;
  }

 private:
  // Runs a pass, waits for it, and returns that part's seconds.
  virtual double timed_pass() = 0;
};

}  // namespace memstrata
