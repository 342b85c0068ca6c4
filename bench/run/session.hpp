#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "bench/measure/mpi/protocol.hpp"
#include "bench/measure/workers.hpp"
#include "bench/report/report.hpp"
#include "bench/results/gpu_state.hpp"
#include "bench/run/mode.hpp"
#include "bench/run/signals.hpp"
#include "core/base/log.hpp"

namespace memstrata {

extern const Log bench_log;

// Measures cases on rank 0, which leads the other ranks. It starts the backend, and saves what has
// been measured if a signal ends the process.
class Session {
 public:
  Session(const World& world, Leader& leader, const Options& options);

  const Machine& machine() const { return machine_; }
  const std::vector<Rank>& ranks() const { return *leader_.rank_list(); }
  Json describe() const;

  // Runs the cases, and writes their tables and the output file as they finish. Call it once.
  const Results& measure(const std::vector<Case>& cases, Json context, Mode& mode);

  // Appends `more` to the cases that `measure` was given, and runs them likewise.
  void measure_more(std::vector<Case>& cases, const std::vector<Case>& more);

  // Runs cases on new buffers, and writes nothing. Returns nothing once a rank has been lost,
  // or if the mode ran the loads by itself.
  std::optional<Results> measure_again(const std::vector<Case>& cases);

  std::vector<GpuState> gpu_states() const;

  // Returns the context's keys for these GPUs, and for every rank as it is now.
  Json describe_end(const std::vector<GpuState>& gpus);

  // Lets `edit` change the results that have been measured, and returns its text.
  std::string edit_results(const std::function<std::string(Results&)>& edit) {
    return report_->edit_results(edit);
  }

  // Completes the outputs with more context and a closing text. Returns why some output could not
  // be written, if so.
  [[nodiscard]] Problem finish(const Json& more_context, const std::string& closing_text);

 private:
  void add(const Case& measured, const std::vector<Outcome>& outcomes, bool finished);
  std::vector<GpuState> states_in(const Results& results) const;
  int stop(int signal, const Mode& mode);

  const World& world_;
  Leader& leader_;
  const Options& options_;
  SignalWatcher signals_;
  std::unique_ptr<Backend> backend_;
  Machine machine_;
  std::optional<CaseRunner> runner_;
  std::optional<Report> report_;
  std::shared_ptr<void> signal_handler_;
  Problem unwritten_trace_;
  bool mode_measured_ = false;
};

// Measures the cases that the first process sends, in a worker. Returns the exit code.
int run_worker(const WorkerPlace& place, Options options, const std::vector<Family>& families);

// Runs the cases that rank 0 announces, on any other rank. Returns the job's exit code.
int run_follower(const World& world, const Options& options, const std::vector<Family>& families);

}  // namespace memstrata
