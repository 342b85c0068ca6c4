#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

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
};

// The life of one workload: a warm-up, then for each repetition `prepare`, `time` and `finish`.
class Measurement {
 public:
  // Warms up.
  Measurement(std::unique_ptr<Workload> workload, const DeviceAccess& access,
              const TimingOptions& timing);

  // How many iterations fill the time that was asked for.
  std::int64_t planned_iterations() const;

  void prepare();

  // Returns the timed seconds of all iterations together.
  double time(std::int64_t iterations);

  // Verifies, and returns the counters. Throws if the output is wrong.
  Counters finish();

  // Throws if an output is wrong.
  Counters energy(EnergyProbe probe);

 private:
  double time_passes(std::int64_t passes);
  double time_empty_launch() const;
  void verify(Workload& workload) const;

  std::unique_ptr<Workload> workload_;
  const DeviceAccess& access_;
  TimingOptions options_;
  Work work_;
  Timing timing_;
  double wall_seconds_per_pass_ = 0;  // flushing included
  Conditions conditions_;
  // Of the last timing. A workload that times itself has no fences.
  std::int64_t passes_ = 0;
  std::int64_t fences_ = 0;
};

}  // namespace memstrata
