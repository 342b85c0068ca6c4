#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

#include "bench/cli/options.hpp"
#include "bench/measure/conditions.hpp"
#include "bench/measure/energy/probe.hpp"
#include "core/family/workload.hpp"
#include "core/machine/machine.hpp"

namespace memstrata {

// What a measurement needs of the machine.
struct DeviceAccess {
  Device device;
  std::function<void()> fence;
  std::function<void()> flush_cache;  // empty unless passes are to start cold
  Sense sense;
  std::function<void()> launch_nothing;  // empty unless the cost of a launch is to be told apart
  // This is set for a fault test alone, and returns what read_error_counts does.
  std::function<Counters()> count_errors;
};

// A fault test has found a fault. Its row keeps the evidence.
struct FaultFound : std::runtime_error {
  FaultFound(const std::string& message, Counters found, std::string text)
      : std::runtime_error(message), counters(std::move(found)), details(std::move(text)) {}

  Counters counters;
  std::string details;
};

// The life of one workload: a warm-up, then for each repetition `prepare`, `time` and `finish`.
class Measurement {
 public:
  // Warms up, unless the workload is a fault test.
  Measurement(std::unique_ptr<Workload> workload, const DeviceAccess& access,
              const TimingOptions& timing);

  // How many iterations fill the time that was asked for.
  std::int64_t planned_iterations() const;

  void prepare();

  // Returns the timed seconds of all iterations together.
  double time(std::int64_t iterations);

  // Verifies, and returns the counters. Throws if the output is wrong.
  Counters finish();

  std::string details() const { return workload_->details(); }

  // Throws if an output is wrong.
  Counters energy(EnergyProbe probe);

 private:
  double time_passes(std::int64_t passes);
  double time_empty_launch() const;
  void verify(Workload& workload) const;
  bool is_fault_test() const { return access_.count_errors != nullptr; }
  Counters finish_fault_test();

  std::unique_ptr<Workload> workload_;
  const DeviceAccess& access_;
  TimingOptions options_;
  Work work_;
  Timing timing_;
  double wall_seconds_per_pass_ = 0;  // flushing included
  Conditions conditions_;
  Counters errors_before_;
  // Of the last timing. A workload that times itself has no fences.
  std::int64_t passes_ = 0;
  std::int64_t fences_ = 0;
};

}  // namespace memstrata
