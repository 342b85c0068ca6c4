#include "bench/run/session.hpp"

#include <fmt/format.h>

#include <atomic>
#include <csignal>
#include <cstdlib>

#include "bench/measure/limits.hpp"
#include "bench/measure/repetitions.hpp"
#include "bench/run/no_cuda.hpp"
#include "core/base/errors.hpp"
#include "core/base/interrupt.hpp"
#include "core/base/log.hpp"
#include "core/family/files.hpp"

namespace memstrata {

const Log bench_log{"bench", exhausted_resource};

namespace {

int backend_did_not_start() {
  return bench_log.error("Kokkos could not start; its reason is above", exit_code::usage);
}

// OpenMP's runtime calls exit(1) if it cannot start its threads, which would read as a failed case.
std::atomic<bool> backend_starting = false;

void catch_exit_at_start(int status, void* /*unused*/) {
  // Kokkos 4 exits with 0 after --kokkos-help.
  if (backend_starting && status != 0) std::_Exit(backend_did_not_start());
}

// Without --device, the ranks of a host take its visible GPUs in turn.
std::optional<int> choose_device(const Options& options, const World& world) {
  if (options.device || world.local_size() == 1 || cuda_gpus() == 0) return options.device;
  return world.local_rank() % cuda_gpus();
}

std::unique_ptr<Backend> start_backend(const Options& options, std::optional<int> device,
                                       SignalWatcher& signals) {
  const auto handler = signals.handle([](int signal) {
    return signal == SIGABRT ? backend_did_not_start() : exit_code::signal_base + signal;
  });
  on_exit(catch_exit_at_start, nullptr);
  backend_starting = true;
  const std::shared_ptr<void> started(nullptr, [](void*) { backend_starting = false; });
  require_cuda(options);
  std::unique_ptr<Backend> backend;
  try {
    backend = std::make_unique<Backend>(options.kokkos_arguments, device,
                                        options.energy.powercap_folder, options.host_peak);
  } catch (const std::exception&) {
    require_cuda(options, device.value_or(0));
    throw;
  }
  signals.unbind();
  return backend;
}

ReadFacts facts_of(const Backend& backend) {
  return [&backend, machine = backend.machine()](std::optional<Link> loaded_link) {
    return describe_facts(machine, backend.sensors(), loaded_link).dump();
  };
}

std::string trace_suffix(const World& world) {
  return world.size() > 1 ? "_rank" + std::to_string(world.rank()) : "";
}

}  // namespace

Session::Session(const World& world, Leader& leader, const Options& options)
    : world_(world),
      leader_(leader),
      options_(options),
      backend_(start_backend(options, choose_device(options, world), signals_)) {
  if (!options.kokkos_help)
    machine_ = leader.collect_ranks(backend_->machine(), facts_of(*backend_));
}

Json Session::describe() const {
  Json context = describe_context(options_, machine_, backend_->sensors());
  if (world_.size() > 1) context["ranks"] = describe_ranks(ranks());
  return context;
}

const Results& Session::measure(const std::vector<Case>& cases, Json context, Mode& mode) {
  runner_.emplace(options_, *backend_, trace_suffix(world_));
  Results results{std::move(context), machine_, cases};
  // A run that is killed outright must still say which GPUs its rows belong to.
  results.context.update(describe_health(states_in(results)));
  report_.emplace(options_, std::move(results), !mode.replaces_tables(),
                  [&mode](Json& written) { mode.edit_context(written); });
  signal_handler_ = signals_.handle([this, &mode](int signal) { return stop(signal, mode); });
  const auto add = std::bind_front(&Session::add, this);
  mode_measured_ = mode.measure(cases, backend_->sensors(), add);
  if (mode_measured_) return report_->results();
  const auto reason_to_leave_out = [&](const Case& next) {
    return mode.reason_to_leave_out(next, report_->results());
  };
  run_cases(cases, options_, machine_.binding, *runner_, leader_,
            {std::bind_front(&Report::begin, &*report_), add, reason_to_leave_out});
  return report_->results();
}

void Session::measure_more(std::vector<Case>& cases, const std::vector<Case>& more) {
  const std::size_t first = cases.size();
  report_->extend(cases, more);
  run_cases(more, options_, machine_.binding, *runner_, leader_,
            {[&](const Case& next, const std::string& step) {
               report_->begin(cases[first + next.index], step);
             },
             [&](const Case& measured, const auto& outcomes, bool finished) {
               add(cases[first + measured.index], outcomes, finished);
             }});
}

void Session::add(const Case& measured, const std::vector<Outcome>& outcomes, bool finished) {
  report_->add(rows_of(measured, outcomes, options_.tolerance), finished);
  for (const Outcome& outcome : outcomes) {
    if (outcome.status == Status::passed && !outcome.message.empty() && !unwritten_trace_) {
      unwritten_trace_ = outcome.message;
    }
  }
}

std::optional<Results> Session::measure_again(const std::vector<Case>& cases) {
  if (leader_.lost_a_rank() || mode_measured_) return {};
  Results results{Json(), machine_, cases};
  run_cases(cases, options_, machine_.binding, *runner_, leader_,
            {[](const Case& next, const std::string&) { show_progress("again: " + next.name); },
             [&](const Case& measured, const auto& outcomes, bool /*finished*/) {
               results.rows[measured.index] = rows_of(measured, outcomes, options_.tolerance);
             }});
  if (leader_.lost_a_rank()) return {};
  return results;
}

std::vector<GpuState> Session::states_in(const Results& results) const {
  return memstrata::gpu_states(
      results, [this](const Device& gpu) { return backend_->sensors().nvml(gpu).health(); });
}

std::vector<GpuState> Session::gpu_states() const {
  std::vector<GpuState> states = states_in(report_->results());
  if (world_.size() > 1 && !states.empty()) states.front().loaded_link = leader_.loaded_link();
  return states;
}

Json Session::describe_end(const std::vector<GpuState>& gpus) {
  Json context = describe_health(gpus);
  if (world_.size() > 1) {
    context["ranks"] = describe_ranks(leader_.update_ranks(facts_of(*backend_)));
  }
  return context;
}

Problem Session::finish(const Json& more_context, const std::string& closing_text) {
  const Problem unwritten = report_->finish(more_context, closing_text);
  if (!unwritten && report_->is_complete()) runner_->discard_earlier_traces();
  return unwritten ? unwritten : unwritten_trace_;
}

int Session::stop(int signal, const Mode& mode) {
  const auto stop_report = [&](const Problem& failure) {
    report_->stop(
        failure, [this](const Results& results) { return describe_health(states_in(results)); },
        mode.summary_so_far());
  };
  // Kokkos aborts on an error that the device cannot recover from.
  if (signal == SIGABRT) {
    stop_report("aborted by an unrecoverable device or library error");
    return exit_code::failed;
  }
  stop_report(Interruptible::request() ? Problem("interrupted") : Problem());
  return exit_code::signal_base + signal;
}

int run_worker(const WorkerPlace& place, Options options, const std::vector<Family>& families) {
  // The place decides the threads and the device, and only the first process writes profiles.
  options.kokkos_arguments.clear();
  std::optional<Backend> backend;
  try {
    backend.emplace(options.kokkos_arguments, place.gpu, options.energy.powercap_folder,
                    options.host_peak);
  } catch (const Unavailable& error) {
    refuse_orders({Status::skipped, error.what()});
  } catch (const std::exception& error) {
    refuse_orders({Status::failed, error.what()});
  }
  if (!backend) return exit_code::failed;
  const Machine machine = backend->machine();
  Files files;
  OrderReader reader(families, options, {machine, options.seed, files});
  CaseRunner runner(options, *backend, "");
  serve_orders(reader, runner);
  return exit_code::passed;
}

int run_follower(const World& world, const Options& options, const std::vector<Family>& families) {
  SignalWatcher signals;
  std::unique_ptr<Backend> backend;
  std::optional<CaseRunner> runner;
  Follower own;
  try {
    backend = start_backend(options, choose_device(options, world), signals);
    own.machine = backend->machine();
    own.read_facts = facts_of(*backend);
    own.runner = &runner.emplace(options, *backend, trace_suffix(world));
  } catch (const std::exception& error) {
    own = follower_without_backend(error);
  }
  const auto handler = signals.handle([&](int signal) {
    if (signal != SIGABRT) return exit_code::signal_base + signal;
    return bench_log.error(fmt::format("rank {} on {} was aborted by a device or library error",
                                       world.rank(), name_rank({identify_rank(own.machine)}, 0)),
                           exit_code::failed);
  });
  const int code = follow(world, options, families, own);
  // Only these codes tell a follower that the run was complete and saved.
  if (runner && (code == exit_code::passed || code == exit_code::regression)) {
    runner->discard_earlier_traces();
  }
  return code;
}

}  // namespace memstrata
