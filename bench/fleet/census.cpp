// The test `fewer_gpus` by the GPUs that run cases, which also serves for files without a count.
#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "bench/fleet/examination.hpp"
#include "core/base/statistics.hpp"

namespace memstrata::fleet {
namespace {

// The GPUs of one model in one host.
struct GpuCensus {
  const Kind* kind = nullptr;
  std::set<std::size_t> known;     // Those that were replaced are left out.
  std::optional<double> last_job;  // It is the time of its last run on several GPUs.
  std::vector<std::size_t> gone;

  std::size_t present() const { return known.size() - gone.size(); }
};

using GpusByHost = std::map<std::string, GpuCensus>;

// A host that never ran on several GPUs at once may have been asked to test only one GPU, so it is
// compared only with others that never did.
std::vector<GpusByHost> hosts_with_like_gpus(const Fleet& fleet, const Attendance& attendance) {
  std::map<std::pair<std::string, std::string>, GpusByHost> by_model_and_cpu;
  for (const auto& [kind, group] : fleet.groups) {
    for (const auto& [index, visit] : group.latest) {
      const Device& device = fleet.devices[index];
      if (!device.has_uuid || attendance.replaced().contains(index)) continue;
      GpuCensus& census = by_model_and_cpu[{kind.model, kind.host_cpu}][device.host];
      census.kind = &group.kind;
      census.known.insert(index);
      if (visit.several_gpus)
        census.last_job = std::max(census.last_job.value_or(visit.time), visit.time);
    }
  }
  std::vector<GpusByHost> peers;
  for (const auto& [key, hosts] : by_model_and_cpu) {
    peers.resize(peers.size() + 2);
    for (const auto& entry : hosts)
      peers[peers.size() - (entry.second.last_job ? 1 : 2)].insert(entry);
  }
  return peers;
}

// A GPU has gone if it stopped reporting, or missed a job of its host that was no single retest.
void find_gone(GpusByHost& hosts, const Fleet& fleet, const Attendance& attendance,
               const std::set<std::pair<std::string, std::string>>& silent) {
  std::vector<double> jobs;
  for (const auto& [host, census] : hosts) jobs.push_back(census.last_job.value_or(0));
  const double usual_job = median(jobs);
  for (auto& [host, census] : hosts) {
    const double due = std::min(census.last_job.value_or(0), usual_job) - day / 2;
    for (const std::size_t gpu : census.known) {
      if (attendance.last_run(gpu) < due || silent.contains({host, fleet.devices[gpu].name})) {
        census.gone.push_back(gpu);
      }
    }
  }
}

// Returns how many GPUs the host's last file says that it has, or 0.
double listed_gpus(const std::string& host, const HardwareReport& report) {
  return report.hosts.at(host)->gpus.value_or(0);
}

Doubt partly_measured(const std::string& host, const GpuCensus& census, const Fleet& fleet) {
  return {Reason::other_setup,
          {.device = fleet.whole(host),
           .time = fleet.last_reports.at(host),
           .message = fmt::format("only {} of its GPUs ran cases", census.present())},
          census.kind};
}

// A host has not passed until as many of its GPUs have run as in a baseline of its model.
void doubt_unmeasured_gpus(const GpusByHost& hosts, const Fleet& fleet, const Baselines& baselines,
                           HardwareReport& report) {
  for (const auto& [host, census] : hosts) {
    const std::size_t known = census.known.size();
    const auto has_more = [known](const judge::Run* baseline) {
      std::set<std::pair<int, std::optional<int>>> measured;
      for (const judge::CaseResult& result : baseline->cases) {
        for (const judge::Rank& rank : baseline->ranks) {
          const judge::Gpu* const gpu = baseline->gpu_of(result, rank.number);
          if (gpu != nullptr && rank.host_index == 0) measured.emplace(gpu->rank, gpu->ordinal);
        }
      }
      return measured.size() > known;
    };
    const std::vector<const judge::Run*> candidates = baselines.of_model(*census.kind);
    if (listed_gpus(host, report) > static_cast<double>(known) && !candidates.empty() &&
        std::ranges::all_of(candidates, has_more)) {
      report.doubts.push_back(partly_measured(host, census, fleet));
    }
  }
}

void add_hosts_with_fewer(const GpusByHost& hosts, const Fleet& fleet, HardwareReport& report) {
  std::map<std::size_t, std::size_t> hosts_by_count;
  for (const auto& [host, census] : hosts) ++hosts_by_count[census.present()];
  const auto most = std::ranges::find_if(
      hosts_by_count, [&](const auto& entry) { return 2 * entry.second > hosts.size(); });
  if (most == hosts_by_count.end()) return;
  const std::size_t usual = most->first;
  for (const auto& [host, census] : hosts) {
    const std::size_t count = census.present();
    if (count >= usual) continue;
    const std::size_t whole = fleet.whole(host);
    Finding finding{.device = whole, .result = &no_case(), .time = fleet.last_reports.at(host)};
    // A job can be given only some of the GPUs.
    if (listed_gpus(host, report) >= static_cast<double>(usual)) {
      report.doubts.push_back(partly_measured(host, census, fleet));
      continue;
    }
    // Several hosts that never had more than half as many were built so.
    if (2 * census.known.size() <= usual && hosts_by_count[count] >= least_peers) continue;
    // This says more than check_health does, since it can name the GPU.
    std::erase_if(report.faults, [whole](const HardwareReport::Fault& fault) {
      return fault.finding.device == whole && fault.finding.cause == judge::Cause::fewer_gpus;
    });
    finding.test = Test::fewer_gpus;
    finding.loss = std::numeric_limits<double>::infinity();
    finding.message = fmt::format("it has {} of the {} GPUs that most have", count, usual);
    if (census.gone.empty()) report.faults.push_back({finding, census.kind});
    for (const std::size_t gpu : census.gone) {
      finding.device = gpu;
      report.faults.push_back({finding, census.kind});
    }
  }
}

}  // namespace

void find_missing_gpus(const Terms& terms, const Baselines& baselines,
                       const std::vector<Silence>& silent, HardwareReport& report) {
  std::set<std::pair<std::string, std::string>> silent_devices;
  for (const Silence& silence : silent) silent_devices.emplace(silence.host, silence.device);
  for (GpusByHost& hosts : hosts_with_like_gpus(terms.fleet, terms.attendance)) {
    std::erase_if(hosts, [&](const auto& entry) {
      return silent_devices.contains({entry.first, ""});
    });
    doubt_unmeasured_gpus(hosts, terms.fleet, baselines, report);
    if (hosts.size() < least_peers) continue;
    find_gone(hosts, terms.fleet, terms.attendance, silent_devices);
    add_hosts_with_fewer(hosts, terms.fleet, report);
  }
}

}  // namespace memstrata::fleet
