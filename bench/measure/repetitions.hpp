#pragma once

#include <functional>
#include <vector>

#include "bench/measure/mpi/protocol.hpp"

namespace memstrata {

// Hands Google Benchmark its flags. Throws UsageError if it refuses one.
void start_google_benchmark(const Options& options);

struct Listener {
  std::function<void(const Case&, const std::string& step)> started;
  // With each repetition's outcome. One that did not pass is the last, and stands for them all.
  std::function<void(const Case&, const std::vector<Outcome>&)> finished;
};

// Google Benchmark orders the repetitions, and reads the performance counters that it was asked
// for. Cases are left unfinished if a rank is lost.
void run_cases(const std::vector<Case>& cases, const Options& options, CaseRunner& runner,
               Leader& leader, const Listener& listener);

}  // namespace memstrata
