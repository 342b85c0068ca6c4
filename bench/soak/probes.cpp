#include "bench/soak/probes.hpp"

#include <stdexcept>
#include <utility>

#include "bench/measure/conditions.hpp"
#include "bench/measure/error_counts.hpp"
#include "core/base/stopwatch.hpp"
#include "core/machine/edac.hpp"
#include "core/machine/powercap.hpp"
#include "core/machine/socket_sensors.hpp"

namespace memstrata::soak {
namespace {

void add_known(Counters& counters, const char* name, std::optional<double> value) {
  if (value) counters[name] = *value;
}

// Returns the power that the meter tells, or else its mean since the last call. A meter that fails
// leaves the power unknown, which is no reason to end the load.
std::function<std::optional<double>()> power_of(const std::function<EnergyMeter()>& open) {
  return [open, meter = EnergyMeter(), joules = std::optional<double>(),
          since = Stopwatch()]() mutable -> std::optional<double> {
    try {
      if (!meter.read) meter = open();
      if (!meter.read) return {};
      const Reading reading = meter.read();
      const double seconds = std::exchange(since, {}).seconds();
      const std::optional<double> before = std::exchange(joules, reading.joules);
      return reading.watts || !before ? reading.watts : (reading.joules - *before) / seconds;
    } catch (const std::runtime_error&) {
      return {};
    }
  };
}

// Returns the rise of the counts since the last call. One that is missing from a reading is
// compared with its last known value the next time.
Probe rise_of(const Probe& read) {
  return [read, known = read()]() mutable {
    Counters now = read();
    Counters rise = counts_since(known, now);
    now.merge(known);
    known = std::move(now);
    return rise;
  };
}

Probe probe_gpu(const Device& gpu, const Sensors& sensors) {
  return [&nvml = sensors.nvml(gpu), watts = power_of([&] { return sensors.meter(gpu); }),
          errors = rise_of([&] { return read_error_counts(sensors, gpu); })] {
    Counters counters = errors();
    const GpuHealth health = nvml.health();
    add_known(counters, "watts", watts());
    add_known(counters, "celsius", health.celsius);
    add_known(counters, "memory_celsius", health.memory_celsius);
    if (const auto reasons = nvml.throttle_reasons()) {
      counters["throttle_reasons"] = static_cast<double>(*reasons);
      counters["throttled_readings"] = (*reasons & ~power_cap_reason) != 0 ? 1 : 0;
    }
    return counters;
  };
}

Probe probe_socket(int socket, int cpu, const std::string& powercap_folder) {
  const SocketSensors sensors(socket, cpu);
  const auto read_counts = [sensors, socket] {
    Counters counts;
    add_known(counts, "throttled_readings", sensors.throttle_events());
    if (const auto edac = read_edac_counts(socket)) {
      counts["ecc_corrected"] = static_cast<double>(edac->corrected);
      counts["ecc_uncorrected"] = static_cast<double>(edac->uncorrected);
    }
    return counts;
  };
  return [sensors, counts = rise_of(read_counts),
          watts = power_of([=] { return open_powercap(powercap_folder, socket); })] {
    Counters counters = counts();
    if (const auto events = counters.find("throttled_readings"); events != counters.end()) {
      events->second = events->second > 0 ? 1 : 0;
    }
    add_known(counters, "watts", watts());
    add_known(counters, "celsius", sensors.celsius());
    return counters;
  };
}

}  // namespace

Probe make_probe(const Target& target, const Sensors& sensors, const Options& options) {
  if (target.gpu) return probe_gpu(*target.gpu, sensors);
  const NumaNode& node = target.node.value();
  if (!node.socket || node.cpus.empty()) return [] { return Counters(); };
  return probe_socket(*node.socket, node.cpus.front(), options.energy.powercap_folder);
}

}  // namespace memstrata::soak
