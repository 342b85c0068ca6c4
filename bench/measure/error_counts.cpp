#include "bench/measure/error_counts.hpp"

#include <fmt/format.h>

#include "bench/judge/hardware.hpp"
#include "core/machine/edac.hpp"
#include "core/machine/sensors.hpp"

namespace memstrata {

Counters read_error_counts(const Sensors& sensors, const Device& device) {
  Counters counts;
  const auto add = [&counts](const char* name, const auto& count) {
    if (count) counts[name] += static_cast<double>(*count);
  };
  if (device.is_gpu) {
    const GpuHealth health = sensors.nvml(device).health();
    add("ecc_corrected", health.corrected_errors);
    add("ecc_uncorrected", health.uncorrected_errors);
    add("remapped_rows", health.remapped_rows_corrected);
    add("remapped_rows", health.remapped_rows_uncorrected);
    add("pcie_replays", health.pcie_replays);
  } else if (const auto edac = read_edac_counts()) {
    counts["ecc_corrected"] = static_cast<double>(edac->corrected);
    counts["ecc_uncorrected"] = static_cast<double>(edac->uncorrected);
  }
  return counts;
}

Counters counts_since(const Counters& before, const Counters& now) {
  Counters rise;
  for (const auto& [name, count] : now) {
    const auto earlier = before.find(name);
    if (earlier != before.end() && count >= earlier->second) rise[name] = count - earlier->second;
  }
  return rise;
}

Problem fault_in(const Counters& rise) {
  const auto count = [&rise](const char* name) { return rise.contains(name) ? rise.at(name) : 0; };
  if (const auto errors = count("ecc_uncorrected"); errors > 0) {
    return fmt::format("uncorrected ECC errors during the test: {:.0f}", errors);
  }
  if (const auto errors = count("ecc_corrected"); judge::is_corrected_ecc_flood(errors)) {
    return fmt::format("a flood of corrected ECC errors during the test: {:.0f}", errors);
  }
  return {};
}

}  // namespace memstrata
