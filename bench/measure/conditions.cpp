#include "bench/measure/conditions.hpp"

#include <algorithm>

#include "bench/measure/mpi/world.hpp"
#include "core/base/stopwatch.hpp"
#include "core/family/family.hpp"
#include "core/machine/cpu_facts.hpp"
#include "core/machine/sensors.hpp"

namespace memstrata {

Sense sense_gpu(const Nvml& nvml) {
  return [&nvml, best_link = nvml.best_link(), processes = std::optional<int>(),
          since_listing = std::optional<Stopwatch>()](const Work& work) mutable {
    if (work.uses_peer && is_mpi_job()) {
      // The other ranks then hold contexts on this GPU, so the last count before them stands.
      since_listing.reset();
    } else if (!since_listing || since_listing->seconds() > 0.2) {
      // Listing them can take longer than a short case.
      processes = nvml.processes();
      since_listing.emplace();
    }
    return Condition{nvml.throttle_reasons(), nvml.clock_hz(),
                     work.loads_link ? nvml.link() : std::nullopt, best_link,
                     processes ? std::optional(*processes - 1) : std::nullopt};
  };
}

Condition sense_cpu(const Work& work) {
  return {.clock_hz = work.least_cycles > 0 ? measure_core_hz() : std::nullopt};
}

bool is_throttled(std::uint64_t reasons, std::optional<double> clock_hz,
                  std::optional<double> full_clock_hz) {
  const bool kept_clock = clock_hz && full_clock_hz && *clock_hz >= 0.97 * *full_clock_hz;
  return (kept_clock ? reasons & ~power_cap_reason : reasons) != 0;
}

void Conditions::add(const Condition& now) {
  if (now.throttle_reasons) {
    united_.throttle_reasons = united_.throttle_reasons.value_or(0) | *now.throttle_reasons;
  }
  if (now.clock_hz) {
    clock_sum_ += *now.clock_hz;
    ++clocks_;
  }
  // A link takes a moment to wake.
  if (now.link && (!united_.link || united_.link->is_below(*now.link))) united_.link = now.link;
  united_.best_link = now.best_link;
  united_.other_processes = std::max(united_.other_processes, now.other_processes);
}

std::optional<double> Conditions::clock_hz() const {
  return clocks_ > 0 ? std::optional(clock_sum_ / clocks_) : std::nullopt;
}

Counters Conditions::counters(const Device& device) const {
  Counters counters;
  const std::optional<double> clock = clock_hz();
  if (clock) counters["running_clock_hz"] = *clock;
  if (const auto reasons = united_.throttle_reasons) {
    counters["throttled"] = is_throttled(*reasons, clock, device.clock_hz) ? 1 : 0;
    counters["throttle_reasons"] = static_cast<double>(*reasons);
  }
  if (const auto link = united_.link) {
    counters["link_generation"] = link->generation;
    counters["link_width"] = link->width;
    if (const auto best = united_.best_link)
      counters["narrow_link"] = link->is_below(*best) ? 1 : 0;
  }
  if (const auto others = united_.other_processes) counters["other_processes"] = *others;
  return counters;
}

void keep_best_link(std::optional<Link>& best, const Counters& counters) {
  if (!counters.contains("link_width")) return;
  const Link link{static_cast<unsigned>(counters.at("link_generation")),
                  static_cast<unsigned>(counters.at("link_width"))};
  if (!best || best->is_below(link)) best = link;
}

Counters link_counters(const Plan& plan, const Counters& counters, const Machine& machine,
                       const Sensors& sensors) {
  if (!plan.saturates || !counters.contains("bytes_per_second")) return {};
  std::optional<double> limit;
  if (plan.part == Part::link) {
    std::optional<Link> link;
    keep_best_link(link, counters);
    if (link) limit = link->bytes_per_second();
  } else if (plan.part == Part::peer_link && plan.device) {
    for (const Device& peer : machine.all_gpus()) {
      if (peer.ordinal != plan.device->peer) continue;
      limit = sensors.nvml(*plan.device).nvlink_bytes_per_second(sensors.nvml(peer));
    }
  }
  if (!limit) return {};
  return {{"link_fraction", counters.at("bytes_per_second") / *limit}};
}

bool shared_the_gpu(const Counters& counters) {
  const auto others = counters.find("other_processes");
  return others != counters.end() && others->second > 0;
}

}  // namespace memstrata
