#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <vector>

#include "bench/measure/energy/trace_files.hpp"
#include "bench/measure/measurement.hpp"
#include "bench/measure/outcome.hpp"
#include "bench/plan/plan.hpp"
#include "core/kokkos/backend.hpp"

namespace memstrata {

// Runs this process's part of each repetition: `prepare`, `time`, `finish`. It holds the buffers
// of one case at a time. A failure or a skip stands for all later repetitions, and nothing throws.
class CaseRunner {
 public:
  using Progress = std::function<void(const std::string& step)>;

  // `trace_suffix` tells this process's energy traces from those of other ranks.
  CaseRunner(const Options& options, const Backend& backend, std::string trace_suffix);

  // Returns the iterations that it would like, or 0 if it will not run the case. Unless `afresh`, a
  // case that ran last keeps its buffers.
  std::int64_t prepare(const Case& next, bool afresh);
  void time(std::int64_t iterations);
  Outcome finish(const Progress& show_progress);

  // Frees the buffers of the case that ran last.
  void release();

  // Call this once the run is complete and saved.
  void discard_earlier_traces() { traces_.discard_earlier(); }

 private:
  struct History {
    std::optional<Outcome> stopped;
    int repetitions = 0;
  };

  template <class Step>
  void attempt(const Step& step);
  void create_workload();
  DeviceAccess access_for(const Plan& plan);

  const Options& options_;
  const Backend& backend_;
  std::string trace_suffix_;
  Machine machine_;
  TraceFiles traces_;
  std::function<void()> flush_cache_;
  std::map<std::string, Sense> gpu_senses_;  // The key is the GPU's UUID.
  std::vector<pid_t> workers_;  // These are the host backend's threads, once a GPU was measured.

  std::map<std::string, History> histories_;
  Case case_;
  DeviceAccess access_;
  std::shared_ptr<void> placement_;
  std::unique_ptr<Measurement> measurement_;
  double seconds_ = 0;
  std::optional<double> waiting_;  // This share of the timing was spent waiting for a core.
};

}  // namespace memstrata
