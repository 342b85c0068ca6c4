#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "core/family/workload.hpp"
#include "core/machine/gpu_health.hpp"
#include "core/machine/machine.hpp"

namespace memstrata {

class Nvml;
class Sensors;
struct Plan;

// The state of a device just after it has worked. What was not read is empty.
struct Condition {
  std::optional<std::uint64_t> throttle_reasons;
  std::optional<double> clock_hz;
  std::optional<Link> link;
  std::optional<Link> best_link;
  std::optional<int> other_processes;
};

// Reads as much as bears on that work.
using Sense = std::function<Condition(const Work&)>;

Sense sense_gpu(const Nvml& nvml);
Condition sense_cpu(const Work& work);

// This is the power cap's bit among the throttle reasons.
inline constexpr std::uint64_t power_cap_reason = 0x4;

// The power cap's bit also shows while the clock hardly moves. The other reasons mean a fault.
bool is_throttled(std::uint64_t reasons, std::optional<double> clock_hz,
                  std::optional<double> full_clock_hz);

// The conditions during one repetition.
class Conditions {
 public:
  void add(const Condition& now);

  // The mean.
  std::optional<double> clock_hz() const;

  Counters counters(const Device& device) const;

 private:
  Condition united_;
  double clock_sum_ = 0;
  int clocks_ = 0;
};

// Keeps the better of `best` and the PCIe link that Conditions' counters show, if any.
void keep_best_link(std::optional<Link>& best, const Counters& counters);

// Returns the counter `link_fraction` for a case that should saturate one direction of a link whose
// rate is known. `counters` are the repetition's others.
Counters link_counters(const Plan& plan, const Counters& counters, const Machine& machine,
                       const Sensors& sensors);

// Whether Conditions' counters tell of another process on the GPU.
bool shared_the_gpu(const Counters& counters);

}  // namespace memstrata
