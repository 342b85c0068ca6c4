#pragma once

#include <vector>

#include "bench/cli/options.hpp"
#include "bench/measure/mpi/protocol.hpp"
#include "bench/plan/case.hpp"
#include "bench/report/report.hpp"

namespace memstrata {

// Hands Google Benchmark its flags. Throws UsageError if it refuses one.
void start_google_benchmark(const Options& options);

// Runs cases under Google Benchmark, which orders their repetitions and computes the statistics.
// Returns early if a rank is lost.
void run_cases(const std::vector<Case>& cases, const Options& options, Performer& performer,
               Leader& leader, Report& report);

}  // namespace memstrata
