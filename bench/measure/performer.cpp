#include "bench/measure/performer.hpp"

#include <cmath>
#include <utility>

#include "bench/measure/energy/setup.hpp"
#include "core/base/errors.hpp"
#include "core/kokkos/cache_flusher.hpp"
#include "core/machine/host.hpp"

namespace memstrata {

Performer::Performer(const Options& options, const Backend& backend, const Sensors& sensors,
                     std::string trace_suffix)
    : options_(options),
      backend_(backend),
      sensors_(sensors),
      trace_suffix_(std::move(trace_suffix)) {
  prepare_trace_folder(options.energy);
  const Machine machine = backend.machine();
  const auto flush = options.flush_cache ? make_cache_flusher(machine.device) : nullptr;
  const auto equip = [&](const Device& device, void (*wait)()) -> Instruments {
    return {device, wait, flush, [&sensors, is_gpu = device.is_gpu] {
              return is_gpu ? sensors.nvml().throttle_reasons() : std::nullopt;
            }};
  };
  backend_instruments_ = equip(machine.device, fence);
  native_instruments_ = equip(machine.native().device, fence_native);
}

template <class Step>
void Performer::attempt(const Step& step) {
  std::optional<Outcome>& verdict = histories_[case_.name].verdict;
  if (verdict) return;
  try {
    step();
  } catch (const Unavailable& error) {
    verdict = {Status::skipped, error.what()};
  } catch (const std::exception& error) {
    verdict = {Status::failed, error.what()};
  }
}

const Instruments& Performer::instruments() const {
  return case_.native ? native_instruments_ : backend_instruments_;
}

void Performer::take_over() {
  const auto skips = [this](const Problem& obstacle) {
    if (obstacle) histories_[case_.name].verdict = {Status::skipped, *obstacle};
    return obstacle.has_value();
  };
  if (skips(case_.obstacle)) return;
  // Other jobs may have taken memory since the plan was made.
  const Machine machine = case_.native ? backend_.machine().native() : backend_.machine();
  if (skips(memory_shortage(case_.family->footprint(case_.point), machine))) return;
  placement_ = prefer_numa_node(machine.device.numa_node);
  measurement_ = std::make_unique<Measurement>(
      case_.family->create(case_.point, machine, options_.seed), instruments(), options_.effort);
}

std::int64_t Performer::prepare(const Case& next) {
  if (next.name != case_.name) {
    measurement_.reset();
    placement_.reset();
    case_ = next;
    attempt([this] { take_over(); });
  }
  std::int64_t iterations = 0;
  attempt([&] {
    measurement_->prepare();
    iterations = measurement_->planned_iterations();
  });
  return iterations;
}

void Performer::time(std::int64_t iterations) {
  attempt([&] { seconds_ = measurement_->time(iterations); });
}

Outcome Performer::conclude(const Progress& show_progress) {
  History& history = histories_[case_.name];
  Outcome outcome{.seconds = seconds_};
  attempt([&] {
    std::string name = case_.name + trace_suffix_;
    if (options_.repetitions > 1) name += "_run" + std::to_string(++history.repetitions);
    const EnergyProbe probe =
        make_energy_probe(sensors_.meter(instruments().device), options_.energy,
                          instruments().fence, name, show_progress);
    outcome.counters = measurement_->conclude();
    outcome.counters.merge(measurement_->energy(probe, options_.energy.every_case));
    std::erase_if(outcome.counters, [](const auto& one) { return !std::isfinite(one.second); });
  });
  return history.verdict.value_or(outcome);
}

}  // namespace memstrata
