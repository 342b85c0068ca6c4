#include "bench/measure/energy/probe.hpp"

#include <cmath>

namespace memstrata {
namespace {

struct Measured : Window {
  Work work;
  double pass_seconds = 0;
};

Measured measure_kernel(const EnergyProbe& probe, const std::string& kernel, Workload* workload) {
  for (int attempt = 1;; ++attempt) {
    probe.show_progress(kernel, attempt);
    const Trace trace = probe.trace(workload);
    const Window window = analyse(trace, probe.tolerance);
    if (!window.steady && attempt < EnergyProbe::max_attempts) continue;
    Work work;
    Counters facts;
    if (workload != nullptr) {
      work = workload->work();
      facts = workload->counters({trace.pass_seconds, trace.pass_seconds});
      facts.insert({{"seconds_per_pass", trace.pass_seconds}, {"bytes_per_pass", work.bytes}});
    }
    probe.save(kernel, trace, window, facts);
    return {window, work, trace.pass_seconds};
  }
}

// A difference that noise has made negative is no figure.
void add_picojoules(Counters& counters, const std::string& name, double joules, double uncertainty,
                    double bytes) {
  counters["below_noise"] = joules <= uncertainty ? 1 : counters["below_noise"];
  if (joules <= 0) return;
  counters[name] = joules / bytes * 1e12;
  counters[name + "_uncertainty"] = uncertainty / bytes * 1e12;
}

void add_byte_costs(Counters& counters, const Measured& all, const Measured& half,
                    const Measured& idle) {
  const auto above_idle = [&idle](const Measured& kernel) {
    return (kernel.watts - idle.watts) * kernel.pass_seconds;
  };
  counters["idle_watts"] = idle.watts;
  add_picojoules(counters, "pj_per_byte", above_idle(all),
                 std::hypot(all.uncertainty, idle.uncertainty) * all.pass_seconds, all.work.bytes);
  add_picojoules(
      counters, "marginal_pj_per_byte", above_idle(all) - above_idle(half),
      std::hypot(all.uncertainty * all.pass_seconds, half.uncertainty * half.pass_seconds,
                 idle.uncertainty * (all.pass_seconds - half.pass_seconds)),
      all.work.bytes - half.work.bytes);
}

}  // namespace

Counters EnergyProbe::measure(Workload& workload, Workload* twin) const {
  std::vector<Measured> kernels = {
      measure_kernel(*this, twin != nullptr ? "all_loads" : "case", &workload)};
  Counters counters;
  if (twin != nullptr) {
    kernels.push_back(measure_kernel(*this, "half_loads", twin));
    // Last, while the chip is still warm and leaks as it did under load.
    kernels.push_back(measure_kernel(*this, "idle", nullptr));
    add_byte_costs(counters, kernels[0], kernels[1], kernels[2]);
  }

  const Measured& main = kernels.front();
  const double pass_joules = main.watts * main.pass_seconds;
  counters["meter_covers_gpu"] = coverage.gpu ? 1 : 0;
  counters["meter_covers_cpu"] = coverage.cpu ? 1 : 0;
  counters["meter_covers_dram"] = coverage.dram ? 1 : 0;
  counters["watts"] = main.watts;
  counters["watts_uncertainty"] = main.uncertainty;
  counters["joules"] = pass_joules * static_cast<double>(main.work.passes);
  if (main.work.items > 0) counters["joules_per_item"] = pass_joules / main.work.items;
  if (main.work.flops > 0) counters["joules_per_flop"] = pass_joules / main.work.flops;
  if (main.sampled_watts) counters["sampled_watts"] = *main.sampled_watts;
  if (main.celsius) counters["celsius"] = *main.celsius;
  if (main.clock_hz) counters["clock_hz"] = *main.clock_hz;

  const auto flag = [&counters](const char* name, bool raised) {
    counters[name] = raised ? 1 : counters[name];
  };
  std::uint64_t reasons = 0;
  for (const Measured& kernel : kernels) {
    flag("unsteady", !kernel.steady);
    if (kernel.sampled_watts) {
      flag("meters_disagree", std::abs(*kernel.sampled_watts / kernel.watts - 1) > tolerance);
    }
    if (kernel.throttle_reasons) {
      reasons |= *kernel.throttle_reasons;
      flag("energy_throttled", reasons != 0);
      counters["energy_throttle_reasons"] = static_cast<double>(reasons);
    }
  }
  return counters;
}

}  // namespace memstrata
