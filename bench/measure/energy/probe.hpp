#pragma once

#include <functional>
#include <string>

#include "bench/measure/energy/trace.hpp"
#include "core/family/workload.hpp"

namespace memstrata {

// Measures a workload's energy, in windows of its own.
struct EnergyProbe {
  // A kernel that stays unsteady for this many traces is reported as such.
  static constexpr int max_attempts = 4;

  double tolerance = 0.1;
  MeterCoverage coverage;

  // Traces the workload, or the idle device if there is none.
  std::function<Trace(Workload*)> trace;

  // Both get the kernel's name: all_loads, half_loads, idle, or for any other family case.
  std::function<void(const std::string& kernel, int attempt)> show_progress;
  std::function<void(const std::string& kernel, const Trace&, const Window&, const Counters& facts)>
      save;

  // Watts and joules. With a twin, also the energy of a byte above idle, and at the margin.
  Counters measure(Workload& workload, Workload* twin) const;
};

}  // namespace memstrata
