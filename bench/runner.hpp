#pragma once

#include <vector>

#include "bench/case.hpp"
#include "bench/measurement.hpp"
#include "bench/options.hpp"
#include "bench/report.hpp"
#include "bench/sensors.hpp"
#include "core/backend.hpp"

namespace memstrata {

// Hands Google Benchmark its flags. Throws UsageError if it refuses one.
void start_google_benchmark(const Options& options);

// Runs cases under Google Benchmark, which orders their repetitions and computes the statistics.
class Runner {
 public:
  Runner(const Options& options, const Backend& backend, const Sensors& sensors);

  void run(const std::vector<Case>& cases, Report& report);

 private:
  const Instruments& instruments(const Case& one) const {
    return one.native ? native_instruments_ : backend_instruments_;
  }

  const Options& options_;
  const Backend& backend_;
  const Sensors& sensors_;
  Instruments backend_instruments_;
  Instruments native_instruments_;
};

}  // namespace memstrata
