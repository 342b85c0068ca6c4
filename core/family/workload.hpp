#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

namespace memstrata {

using Counters = std::map<std::string, double>;

// A problem says why something is wrong or impossible, and is empty if all is well.
using Problem = std::optional<std::string>;

// This describes what one pass does. A quantity that has no meaning for a workload stays zero and
// is not reported.
struct Work {
  double bytes = 0;  // These are the bytes that the kernel loads and stores.
  double flops = 0;
  double items = 0;
  double dram_bytes = 0;     // This counts once each byte of DRAM that a pass touches.
  double least_seconds = 0;  // This is the hardware's best time, unless DRAM is the limit.
  std::int64_t passes = 1;   // One timed iteration has this many passes.
  std::int64_t iterations_per_fence = 1;
  double least_cycles = 0;  // It replaces least_seconds where the limit follows the clock.
  bool loads_link = false;  // The pass uses the PCIe or NVLink between host and GPU.
  bool uses_peer = false;   // The pass uses the memory of another GPU too.
};

struct Timing {
  double first_pass_seconds = 0;  // That pass runs before any warm-up.
  double pass_seconds = 0;        // This is the mean of the timed passes.
};

// This is what the device draws while it runs a workload again and again.
struct Power {
  double watts = 0;
  double uncertainty = 0;  // This is the standard error of `watts`.
  double pass_seconds = 0;
  std::optional<double> celsius;
};

// A workload is one case, with its buffers allocated, its inputs filled and its outputs poisoned.
class Workload {
 public:
  Workload() = default;
  Workload(const Workload&) = delete;
  Workload& operator=(const Workload&) = delete;
  virtual ~Workload() = default;

  // Poisons the outputs again. This is not timed.
  virtual void reset() = 0;

  // Enqueues one pass. The caller waits for it.
  virtual void run() = 0;

  // Override this if only a part of a pass is timed. It runs the passes, waits, and returns that
  // part's seconds. By default it does nothing, and the caller times `run`.
  virtual std::optional<double> run_timed(std::int64_t /*passes*/) { return {}; }

  virtual Work work() const = 0;

  // Compares the outputs with a reference that shares no code with the kernel. This is not timed.
  virtual Problem verify() = 0;

  // Returns the family's own counters.
  virtual Counters counters(const Timing& /*timing*/) const { return {}; }

  // Returns what no counter can hold, as the text of a JSON object whose keys join the case's row.
  virtual std::string details() const { return {}; }

  // Measures the power of a workload, or of the idle device if it is null. `name` names the trace.
  using MeasurePower = std::function<Power(const std::string& name, Workload*)>;

  // Returns the family's own counters of energy. The case's watts and joules come from the first
  // call of `measure`.
  virtual Counters energy(const MeasurePower& measure) {
    measure("case", this);
    return {};
  }
};

// These functions make a workload. Each has the meaning of Workload's member of the same name.
struct Steps {
  Work work;
  std::function<void()> reset;
  std::function<void()> run;
  std::function<Problem()> verify;
  std::function<Counters(const Timing&)> counters;       // It may be empty.
  bool starts_poisoned = false;                          // No reset then precedes the first pass.
  std::function<double(std::int64_t passes)> run_timed;  // It may be empty.
};

std::unique_ptr<Workload> workload_of(Steps steps);

}  // namespace memstrata
