#pragma once

#include <vector>

#include "bench/case.hpp"
#include "bench/measurement.hpp"
#include "bench/options.hpp"
#include "bench/report.hpp"
#include "core/backend.hpp"
#include "core/nvml.hpp"

namespace memstrata {

// Hands Google Benchmark its flags. Throws UsageError if it refuses one.
void start_google_benchmark(const Options& options);

// Runs cases under Google Benchmark, which orders their repetitions and computes the statistics.
class Runner {
 public:
  Runner(const Options& options, const Backend& backend, const Nvml& nvml, EnergyMeter meter);

  void run(const std::vector<Case>& cases, Report& report);

 private:
  const Options& options_;
  const Backend& backend_;
  Instruments instruments_;
  EnergyMeter meter_;
};

}  // namespace memstrata
