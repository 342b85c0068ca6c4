#include "bench/measure/measurement.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <stdexcept>
#include <utility>

#include "bench/measure/counters.hpp"
#include "bench/measure/error_counts.hpp"
#include "bench/measure/outcome.hpp"
#include "core/base/statistics.hpp"
#include "core/base/stopwatch.hpp"

namespace memstrata {

Measurement::Measurement(std::unique_ptr<Workload> workload, const DeviceAccess& access,
                         const TimingOptions& timing)
    : workload_(std::move(workload)), access_(access), options_(timing), work_(workload_->work()) {
  const auto sample = [this](std::int64_t passes) {
    const Stopwatch wall;
    timing_.pass_seconds = time_passes(passes) / static_cast<double>(passes);
    wall_seconds_per_pass_ = wall.seconds() / static_cast<double>(passes);
  };
  access_.fence();
  if (is_fault_test()) return;
  sample(1);
  timing_.first_pass_seconds = timing_.pass_seconds;

  // The first pass pays for loading code and moving pages, so it predicts the others badly. It has
  // to do where a second would take long.
  constexpr double long_pass_seconds = 2;
  if (timing_.first_pass_seconds > std::max(long_pass_seconds, timing.warm_up_seconds)) return;
  const Stopwatch warming;
  std::int64_t passes = 1;
  do {
    sample(passes);
    passes = std::min(2 * passes, work_.passes);
  } while (warming.seconds() < timing.warm_up_seconds);
}

std::int64_t Measurement::planned_iterations() const {
  if (options_.iterations) return *options_.iterations;
  if (is_fault_test()) return 1;
  // As in Google Benchmark, untimed work may stretch a case to five times its minimum.
  const double pass_seconds = std::max({timing_.pass_seconds, wall_seconds_per_pass_ / 5, 1e-9});
  const double iterations =
      options_.min_seconds / (pass_seconds * static_cast<double>(work_.passes));
  return static_cast<std::int64_t>(std::clamp(std::ceil(iterations), 1.0, 1e9));
}

void Measurement::prepare() {
  workload_->reset();
  access_.fence();
  conditions_ = {};
  if (is_fault_test()) errors_before_ = access_.count_errors();
}

double Measurement::time(std::int64_t iterations) {
  constexpr double sensor_period = 0.05;
  double seconds = 0;
  Stopwatch since_reading;
  passes_ = iterations * work_.passes;
  fences_ = 0;
  for (std::int64_t left = iterations; left > 0;) {
    const std::int64_t together = std::min(left, work_.iterations_per_fence);
    left -= together;
    seconds += time_passes(together * work_.passes);
    if (left > 0 && since_reading.seconds() < sensor_period) continue;
    conditions_.add(access_.sense(work_));
    since_reading.restart();
  }
  timing_.pass_seconds = seconds / static_cast<double>(passes_);
  return seconds;
}

double Measurement::time_passes(std::int64_t passes) {
  const std::int64_t between_fences = access_.flush_cache ? 1 : passes;
  double seconds = 0;
  for (std::int64_t done = 0; done < passes; done += between_fences) {
    if (access_.flush_cache) access_.flush_cache();
    if (const auto counted = workload_->run_timed(between_fences)) {
      seconds += *counted;
      continue;
    }
    const Stopwatch stopwatch;
    for (std::int64_t pass = 0; pass < between_fences; ++pass) workload_->run();
    access_.fence();
    seconds += stopwatch.seconds();
    ++fences_;
  }
  return seconds;
}

double Measurement::time_empty_launch() const {
  std::vector<double> seconds(15);
  for (double& sample : seconds) {
    const Stopwatch stopwatch;
    access_.launch_nothing();
    access_.fence();
    sample = stopwatch.seconds();
  }
  return median(seconds);
}

void Measurement::verify(Workload& workload) const {
  const Problem problem = workload.verify();
  access_.fence();
  if (problem) throw std::runtime_error("verification failed: " + *problem);
}

Counters Measurement::energy(EnergyProbe probe) {
  std::set<Workload*> traced;
  probe.trace = [&, trace = probe.trace](Workload* workload) {
    if (workload != nullptr && traced.insert(workload).second) {
      workload->reset();
      access_.fence();
    }
    return trace(workload);
  };
  Counters counters = probe.measure(*workload_);
  for (Workload* workload : traced) verify(*workload);
  return counters;
}

Counters Measurement::finish_fault_test() {
  work_ = workload_->work();
  Counters counters = counts_since(errors_before_, access_.count_errors());
  Problem fault = workload_->verify();
  if (const Problem counted = fault_in(counters)) {
    fault = fault ? *fault + "; " + *counted : counted;
  }
  counters.merge(workload_->counters(timing_));
  if (fault) throw FaultFound(*fault, counters, details());
  return counters;
}

Counters Measurement::finish() {
  if (!is_fault_test()) verify(*workload_);
  Counters counters = is_fault_test() ? finish_fault_test() : workload_->counters(timing_);
  counters.merge(
      rate_counters(work_, timing_.pass_seconds, access_.device, conditions_.clock_hz()));
  counters.merge(conditions_.counters(access_.device));
  // Beside another process, an empty kernel waits for that one's turn on the GPU to end.
  if (access_.launch_nothing && fences_ > 0 && !shared_the_gpu(counters)) {
    counters.merge(launch_counters(work_, timing_.pass_seconds, time_empty_launch(),
                                   static_cast<double>(fences_) / static_cast<double>(passes_)));
  }
  counters["verified"] = 1;
  return counters;
}

}  // namespace memstrata
