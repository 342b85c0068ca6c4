// Writes gauges for node_exporter's folder of text files.
#include <fmt/format.h>

#include <algorithm>

#include "bench/fleet/formats.hpp"

namespace memstrata::fleet {
namespace {

// Each case adds a time series for each device, so a full suite must not be exported whole.
constexpr std::size_t most_cases_exported = 16;

std::string prometheus_label(std::string_view key, std::string_view value) {
  std::string escaped;
  for (const char letter : value) {
    if (letter == '\\' || letter == '"') escaped += '\\';
    escaped += letter;
  }
  return fmt::format("{}=\"{}\"", key, escaped);
}

// Each sample has its labels and its value.
using Samples = std::vector<std::pair<std::string, double>>;

std::string gauge(std::string_view name, std::string_view meaning, const Samples& samples) {
  std::string text = fmt::format(
      "# HELP memstrata_fleet_{0} {1}\n# TYPE memstrata_fleet_{0} gauge\n", name, meaning);
  for (const auto& [labels, value] : samples) {
    text += fmt::format("memstrata_fleet_{}{{{}}} {:.15g}\n", name, labels, value);
  }
  return text;
}

std::string device_labels(const Device& device) {
  return prometheus_label("host", device.host) + ',' + prometheus_label("device", device.name);
}

// Returns the bandwidths and latencies that the most devices have measured.
std::vector<const Track*> cases_exported(const JudgedGroup& group) {
  std::map<const Track*, std::set<std::size_t>> devices;
  for (const Standing& standing : group.standings) {
    for (const Point* point : standing.points) devices[standing.track].insert(point->device);
  }
  std::vector<const Track*> tracks;
  for (const auto& [track, own] : devices) {
    const std::string& counter = track->result().metric.counter;
    if (counter == "bytes_per_second" || counter == "latency_ns") tracks.push_back(track);
  }
  std::ranges::stable_sort(tracks, std::greater(), [&](const Track* track) {
    return std::pair(devices[track].size(), track->points.size());
  });
  tracks.resize(std::min(tracks.size(), most_cases_exported));
  return tracks;
}

// A device can run a case in several groups and to several peers. Its last run counts, and of that
// the worst reading.
Samples last_readings(const Verdict& verdict, std::string_view counter, double to_base_unit) {
  std::map<std::string, const Point*> last;
  for (const JudgedGroup& group : verdict.groups) {
    const std::vector<const Track*> exported = cases_exported(group);
    for (const Standing& standing : group.standings) {
      const Track& track = *standing.track;
      if (track.result().metric.counter != counter || std::ranges::count(exported, &track) == 0)
        continue;
      const std::string of_case = prometheus_label("part", judge::name_of(track.result().part)) +
                                  ',' + prometheus_label("case", track.series().key);
      for (const Point* point : standing.points) {
        const Device& device = verdict.device(point->device);
        if (point->time < verdict.fleet->last_reports.at(device.host) - long_ago) continue;
        const Point*& kept =
            last.try_emplace(device_labels(device) + ',' + of_case, point).first->second;
        if (std::pair(point->time, -point->score) > std::pair(kept->time, -kept->score))
          kept = point;
      }
    }
  }
  Samples samples;
  for (const auto& [labels, point] : last)
    samples.emplace_back(labels, point->value * to_base_unit);
  return samples;
}

using GpuReadings = std::vector<std::pair<const char*, judge::Reading judge::Gpu::*>>;

// Each reading comes with the labels that tell it from the others.
Samples gpu_readings(const Verdict& verdict, const GpuReadings& readings) {
  Samples samples;
  for (const auto& [device, gpu] : verdict.gpus) {
    for (const auto& [labels, member] : readings) {
      if (const judge::Reading value = gpu->*member)
        samples.emplace_back(device_labels(verdict.device(device)) + ',' + labels, *value);
    }
  }
  return samples;
}

std::string measurements(const Verdict& verdict) {
  using judge::Gpu;
  return gauge("bandwidth_bytes_per_second", "What the device last measured in a case.",
               last_readings(verdict, "bytes_per_second", 1)) +
         gauge("latency_seconds", "What the device last measured in a case.",
               last_readings(verdict, "latency_ns", 1e-9)) +
         gauge(
             "gpu_ecc_errors", "The GPU's ECC errors at the end of its last run.",
             gpu_readings(
                 verdict,
                 {{R"(type="corrected",period="volatile")", &Gpu::ecc_corrected},
                  {R"(type="uncorrected",period="volatile")", &Gpu::ecc_uncorrected},
                  {R"(type="corrected",period="aggregate")", &Gpu::ecc_corrected_aggregate},
                  {R"(type="uncorrected",period="aggregate")", &Gpu::ecc_uncorrected_aggregate}})) +
         gauge("gpu_temperature_celsius", "The GPU's temperature at the end of its last run.",
               gpu_readings(verdict, {{R"(sensor="gpu")", &Gpu::celsius},
                                      {R"(sensor="memory")", &Gpu::memory_celsius}}));
}

}  // namespace

std::string to_prometheus(const Verdict& verdict) {
  const auto by_host = [&verdict](const std::set<std::string>& chosen) {
    Samples samples;
    for (const auto& [host, time] : verdict.fleet->last_reports) {
      samples.emplace_back(prometheus_label("host", host), chosen.contains(host) ? 1 : 0);
    }
    return samples;
  };
  std::set<std::string> suspects;
  std::map<std::string, double> losses;
  for (const Suspect& suspect : verdict.suspects) {
    suspects.insert(suspect.device->host);
    // A device can be a suspect in two groups, and a set of labels may come only once.
    losses.try_emplace(
        device_labels(*suspect.device) + ',' + prometheus_label("part", suspect.part.key),
        -std::expm1(-suspect.findings.front().loss));
  }
  Samples reports;
  for (const auto& [host, time] : verdict.fleet->last_reports) {
    reports.emplace_back(prometheus_label("host", host), time);
  }
  return gauge("suspect", "1 if the host is a suspect.", by_host(suspects)) +
         gauge("judged", "1 if a test could decide on the host.", by_host(verdict.judged_hosts)) +
         gauge("undecided", "1 if a device of the host neither passes nor is a suspect.",
               by_host(verdict.undecided_hosts())) +
         gauge("silent", "1 if the host, or a GPU of it, has stopped reporting.",
               by_host(verdict.silent_hosts())) +
         gauge("loss_ratio",
               "The share of its speed that a suspect lost in its worst case; 1 for a hard fault.",
               {losses.begin(), losses.end()}) +
         gauge("slower_groups", "The groups with a loss or fault that many of their hosts share.",
               {{"", verdict.groups_with_common_loss}}) +
         gauge("last_report_timestamp_seconds", "When the host's newest result was measured.",
               reports) +
         gauge("files", "The result files.",
               {{prometheus_label("state", "read"), verdict.fleet->files},
                {prometheus_label("state", "left_out"), verdict.fleet->left_out.size()}}) +
         measurements(verdict);
}

}  // namespace memstrata::fleet
