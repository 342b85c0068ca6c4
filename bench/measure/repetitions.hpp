#pragma once

#include <functional>
#include <vector>

#include "bench/measure/mpi/protocol.hpp"

namespace memstrata {

// Hands Google Benchmark its flags. Throws UsageError if it refuses one.
void start_google_benchmark(const Options& options);

struct Listener {
  std::function<void(const Case&, const std::string& step)> started;
  // After each round, with the outcome of every repetition so far. One that did not pass is the
  // last, and stands for them all. `finished` says that no more will come.
  std::function<void(const Case&, const std::vector<Outcome>&, bool finished)> measured;
  // If this is set, it is asked before a case's first repetition, and a reason skips the case.
  std::function<Problem(const Case&)> reason_to_leave_out;
};

// Times the prepared case, and returns the CPU time that the launching thread spent on it.
double time_with_cpu_seconds(CaseRunner& runner, std::int64_t iterations);

// Google Benchmark orders a round's repetitions, and reads the performance counters that it was
// asked for. Cases with more rounds run first. Cases are left unfinished if a rank is lost. Workers
// may use the CPUs of `binding`.
void run_cases(const std::vector<Case>& cases, const Options& options, const std::string& binding,
               CaseRunner& runner, Leader& leader, const Listener& listener);

}  // namespace memstrata
