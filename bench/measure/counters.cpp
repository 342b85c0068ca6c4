#include "bench/measure/counters.hpp"

namespace memstrata {

Counters launch_counters(const Work& work, double pass_seconds, double floor_seconds,
                         double fences_per_pass) {
  const double overhead = floor_seconds * fences_per_pass;
  if (overhead <= 0.01 * pass_seconds) return {};
  Counters counters = {{"launch_floor_seconds", floor_seconds}};
  if (work.bytes > 0 && overhead <= 0.8 * pass_seconds) {
    counters["kernel_bytes_per_second"] = work.bytes / (pass_seconds - overhead);
  }
  return counters;
}

Counters rate_counters(const Work& work, double pass_seconds, const Device& device,
                       std::optional<double> measured_hz) {
  Counters counters = {{"seconds_per_pass", pass_seconds}};
  if (work.bytes > 0) counters["bytes_per_second"] = work.bytes / pass_seconds;
  if (work.flops > 0) counters["flops_per_second"] = work.flops / pass_seconds;
  if (work.items > 0) counters["items_per_second"] = work.items / pass_seconds;

  const auto cache = static_cast<double>(device.last_cache_bytes());
  double least_seconds = work.least_seconds;
  const auto clock = device.clock_hz || device.is_gpu ? device.clock_hz : measured_hz;
  if (clock && work.least_cycles > 0) least_seconds = work.least_cycles / *clock;
  if (device.knows_caches() && work.dram_bytes >= beyond_cache * cache) {
    counters["dram_bytes_per_second"] = work.dram_bytes / pass_seconds;
    if (device.peak_bytes_per_second)
      least_seconds = work.dram_bytes / *device.peak_bytes_per_second;
  }
  if (least_seconds > 0) {
    counters["peak_fraction"] = least_seconds / pass_seconds;
    // The peak assumes the nominal clock, which a real one can exceed: by 0.6% on an H100.
    // A CPU's is measured on one core, now and then.
    const double clock_error = device.is_gpu ? 0.01 : 0.05;
    counters["above_peak"] = least_seconds > (1 + clock_error) * pass_seconds ? 1 : 0;
  }
  return counters;
}

}  // namespace memstrata
