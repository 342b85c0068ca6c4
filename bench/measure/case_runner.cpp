#include "bench/measure/case_runner.hpp"

#include <cmath>
#include <stdexcept>
#include <utility>

#include "bench/measure/energy/probe.hpp"
#include "bench/measure/error_counts.hpp"
#include "bench/measure/limits.hpp"
#include "core/base/errors.hpp"
#include "core/base/sizes.hpp"
#include "core/base/stopwatch.hpp"
#include "core/kokkos/cache_control.hpp"
#include "core/kokkos/placed.hpp"
#include "core/machine/core_wait.hpp"
#include "core/machine/host.hpp"

namespace memstrata {
namespace {

// Else a family that misspells its figure would pass with nothing to compare. A figure of energy
// comes later, and may be lost in the noise.
void require_figure(const Case& measured, const Counters& counters) {
  const std::string& figure = measured.family->figure.counter;
  if (measured.plan.measures_energy || counters.contains(figure)) return;
  std::string names;
  for (const auto& counter : counters) names += ' ' + counter.first;
  throw std::logic_error("the family's metric, " + figure + ", is none of its counters:" + names);
}

}  // namespace

CaseRunner::CaseRunner(const Options& options, const Backend& backend, std::string trace_suffix)
    : options_(options),
      backend_(backend),
      trace_suffix_(std::move(trace_suffix)),
      machine_(backend.machine()),
      traces_(options) {
  if (options.flush_cache) flush_cache_ = make_cache_flusher(machine_.device);
}

template <class Step>
void CaseRunner::attempt(const Step& step) {
  std::optional<Outcome>& stopped = histories_[case_.name].stopped;
  if (stopped) return;
  try {
    step();
  } catch (const Unavailable& error) {
    stopped = {Status::skipped, error.what()};
  } catch (const FaultFound& fault) {
    stopped = {.status = Status::failed,
               .message = fault.what(),
               .counters = fault.counters,
               .details = fault.details};
  } catch (const std::exception& error) {
    const Problem exhausted = exhausted_resource(error);
    stopped = {exhausted ? Status::skipped : Status::failed, exhausted.value_or(error.what())};
    stopped->skip_cause = SkipCause::process_limit;
  }
}

DeviceAccess CaseRunner::access_for(const Plan& plan) {
  const Device device = plan.device.value_or(plan.target(machine_).device);
  void (*wait)() = plan.native ? fence_native : device.is_gpu ? fence : fence_host;
  Sense& sense = gpu_senses_[device.uuid];
  if (device.is_gpu && !sense) sense = sense_gpu(backend_.sensors().nvml(device));
  DeviceAccess access{device, wait, flush_cache_,
                      device.is_gpu ? Sense(std::ref(sense)) : sense_cpu,
                      device.is_gpu && !plan.native ? launch_nothing : nullptr};
  if (plan.is_fault_test) {
    access.count_errors = [this, device] { return read_error_counts(backend_.sensors(), device); };
  }
  return access;
}

void CaseRunner::create_workload() {
  const auto skips = [this](const Problem& obstacle, SkipCause cause) {
    if (obstacle)
      histories_[case_.name].stopped = {
          .status = Status::skipped, .message = *obstacle, .skip_cause = cause};
    return obstacle.has_value();
  };
  if (skips(case_.obstacle, case_.skip_cause)) return;
  // Other jobs may have taken memory since the plan was made. Asking takes longer than a tiny case.
  const Plan& plan = case_.plan;
  std::int64_t free_bytes = 0;
  if (plan.footprint.total() >= mib || plan.create_in_free_memory) {
    const Machine machine = plan.target(backend_.machine());
    free_bytes = machine.device.free_bytes;
    const Footprint& footprint = case_.plan.footprint;
    if (skips(memory_shortage(footprint, machine), cause_of_shortage(footprint, machine))) return;
  }
  access_ = access_for(case_.plan);
  if (plan.create_in_free_memory && access_.sense({}).other_processes > 0) {
    skips("another process uses the GPU, and could fail if all of the free memory were taken",
          SkipCause::memory);
    return;
  }
  placement_ = prefer_numa_node(access_.device.numa_node);
  TimingOptions timing = options_.timing;
  timing.min_seconds *= case_.effort.time_share;
  timing.warm_up_seconds *= case_.effort.time_share;
  measurement_ = std::make_unique<Measurement>(
      plan.create_in_free_memory ? plan.create_in_free_memory(free_bytes) : plan.create(), access_,
      timing);
  // A GPU's driver starts some of its threads only in the warm-up. On the launching thread's core,
  // they would take turns with it.
  if (access_.device.is_gpu) {
    if (workers_.empty()) workers_ = host_thread_ids();
    unbind_helpers(workers_);
  }
}

void CaseRunner::release() {
  measurement_.reset();
  placement_.reset();
  release_freed_memory();
  case_ = {};
}

std::int64_t CaseRunner::prepare(const Case& next, bool afresh) {
  if (afresh || next.name != case_.name) {
    release();
    case_ = next;
    attempt([this] { create_workload(); });
  }
  std::int64_t iterations = 0;
  attempt([&] {
    measurement_->prepare();
    iterations = measurement_->planned_iterations();
  });
  return iterations;
}

void CaseRunner::time(std::int64_t iterations) {
  attempt([&] {
    const Stopwatch wall;
    // Of a GPU's case, only the launches need a core.
    const CoreWait wait(!access_.device.is_gpu && machine_.host_threads > 1);
    seconds_ = measurement_->time(iterations);
    const auto waited = wait.seconds();
    waiting_ = waited ? std::optional(*waited / wall.seconds()) : std::nullopt;
  });
}

Outcome CaseRunner::finish(const Progress& show_progress) {
  History& history = histories_[case_.name];
  Outcome outcome{.seconds = seconds_};
  attempt([&] {
    outcome.counters = measurement_->finish();
    outcome.details = measurement_->details();
    require_figure(case_, outcome.counters);
    outcome.counters.merge(
        link_counters(case_.plan, outcome.counters, machine_, backend_.sensors()));
    if (waiting_) {
      // A workload that times a part of itself may know how long that part waited.
      const double waited = outcome.counters.emplace("core_wait_fraction", *waiting_).first->second;
      outcome.counters["disturbed"] = waited > judge::disturbing_share ? 1 : 0;
    }
    if (shared_the_gpu(outcome.counters)) outcome.counters["disturbed"] = 1;
    if (options_.energy.every_case || case_.plan.measures_energy) {
      std::string name = case_.name + trace_suffix_;
      if (options_.repetitions > 1) name += "_run" + std::to_string(++history.repetitions);
      EnergyProbe probe = make_energy_probe(backend_.sensors().meter(access_.device),
                                            options_.energy, access_.fence, show_progress);
      probe.save = traces_.saver(name, outcome.message);
      probe.full_clock_hz = access_.device.clock_hz;
      outcome.counters.merge(measurement_->energy(probe));
    }
    std::erase_if(outcome.counters,
                  [](const auto& counter) { return !std::isfinite(counter.second); });
  });
  if (!history.stopped) return outcome;
  outcome = *history.stopped;
  if (outcome.status == Status::skipped && case_.plan.is_fault_test) {
    outcome.message = not_tested(outcome.message);
  }
  return outcome;
}

}  // namespace memstrata
