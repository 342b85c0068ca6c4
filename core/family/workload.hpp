#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

namespace memstrata {

using Counters = std::map<std::string, double>;

// Why something is wrong or impossible; empty if all is well.
using Problem = std::optional<std::string>;

// What one pass does. A quantity that has no meaning for a workload stays zero and is not reported.
struct Work {
  double bytes = 0;  // what the kernel asks for
  double flops = 0;
  double items = 0;
  double dram_bytes = 0;     // the data in the device's memory that a pass touches, counted once
  double least_seconds = 0;  // that the hardware allows, if known and DRAM is not the limit
  std::int64_t passes = 1;   // per iteration
  std::int64_t iterations_per_fence = 1;
  double least_cycles = 0;  // in place of least_seconds, where the limit follows the device's clock
  bool loads_link = false;  // between the host and the GPU
};

struct Timing {
  double first_pass_seconds = 0;  // before any warm-up
  double pass_seconds = 0;        // the mean over the timed passes
};

// What the device draws while it runs a workload again and again.
struct Power {
  double watts = 0;
  double uncertainty = 0;  // the standard error of `watts`
  double pass_seconds = 0;
  std::optional<double> celsius;
};

// One case, with its buffers allocated, its inputs filled and its outputs poisoned.
class Workload {
 public:
  Workload() = default;
  Workload(const Workload&) = delete;
  Workload& operator=(const Workload&) = delete;
  virtual ~Workload() = default;

  // Poisons the outputs again. Untimed.
  virtual void reset() = 0;

  // Enqueues one pass. The caller waits for it.
  virtual void run() = 0;

  // For a workload of which only a part counts: runs passes, waits, and returns that part's
  // seconds. By default it does nothing, and the caller times `run`.
  virtual std::optional<double> run_timed(std::int64_t /*passes*/) { return {}; }

  virtual Work work() const = 0;

  // Compares the outputs with a reference that shares no code with the kernel. Untimed.
  virtual Problem verify() = 0;

  // The family's own counters.
  virtual Counters counters(const Timing& /*timing*/) const { return {}; }

  // Measures the power of a workload, or with none that of the idle device. `name` is the trace's.
  using MeasurePower = std::function<Power(const std::string& name, Workload*)>;

  // The family's own counters of energy. The case's watts and joules are of the first measurement.
  virtual Counters energy(const MeasurePower& measure) {
    measure("case", this);
    return {};
  }
};

// A workload as a few functions, each with the meaning that it has above.
struct Steps {
  Work work;
  std::function<void()> reset;
  std::function<void()> run;
  std::function<Problem()> verify;
  std::function<Counters(const Timing&)> counters;       // optional
  bool starts_poisoned = false;                          // so that no reset precedes the first pass
  std::function<double(std::int64_t passes)> run_timed;  // optional
};

std::unique_ptr<Workload> workload_of(Steps steps);

}  // namespace memstrata
