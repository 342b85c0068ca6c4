// The test `recorded`: what check_health finds in each file, once the peers are known, and what
// each file's own verdict says.
#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "bench/fleet/equipment.hpp"
#include "bench/fleet/examination.hpp"
#include "bench/fleet/outliers.hpp"
#include "bench/judge/text.hpp"

namespace memstrata::fleet {
namespace {

using judge::Cause;

// A fault that no later run has cleared.
struct OpenFault {
  Finding finding;
  const Kind* kind = nullptr;
  judge::HealthFinding health;  // Only `answer` counts for an entry of a verdict.
  std::size_t gpus = 0;         // Its run described this many on its host.
  bool differs_from_peers = false;
  std::optional<judge::Source> source;  // It is set for an entry of a verdict.
};

bool is_memory_error(const Finding& finding) {
  return finding.cause == Cause::uncorrected_ecc || finding.cause == Cause::corrected_ecc_flood ||
         finding.cause == Cause::remap_failed || finding.cause == Cause::remap_pending;
}

bool rests_on_speed(const OpenFault& fault) {
  if (fault.finding.cause) return judge::is_loss_of_speed(*fault.finding.cause);
  return fault.source != judge::Source::failed && fault.source != judge::Source::topology;
}

std::size_t gpus_on(const std::string& host, const HealthRecord& record) {
  return std::ranges::count(record.evidence.gpus, host, &judge::Gpu::host);
}

// The host has as many GPUs as before, and the faulty one is not among them.
bool was_swapped(const OpenFault& fault, const HealthRecord& later) {
  return fault.gpus > 1 && !fault.health.gpu_uuid.empty() &&
         gpus_on(fault.health.host, later) >= fault.gpus &&
         std::ranges::count(later.evidence.gpus, fault.health.gpu_uuid, &judge::Gpu::uuid) == 0;
}

std::size_t device_of(const judge::HealthFinding& finding, const HealthRecord& record,
                      const Fleet& fleet) {
  const std::vector<judge::Gpu>& gpus = record.evidence.gpus;
  const auto gpu = std::ranges::find_if(gpus, [&](const judge::Gpu& candidate) {
    return candidate.rank == finding.rank && candidate.uuid == finding.gpu_uuid &&
           candidate.ordinal == finding.gpu;
  });
  const bool of_host =
      finding.part == judge::Part::host || finding.part == judge::Part::socket_memory;
  return of_host || gpu == gpus.end() ? fleet.whole(finding.host)
                                      : record.gpu_devices[gpu - gpus.begin()];
}

// Even where all hosts have less than the baseline, one can have less than the rest.
bool differs_from_peers(const judge::HealthFinding& finding, const HostFindings& found) {
  return finding.cause != Cause::cuda_error && finding.cause != Cause::throttled &&
         std::ranges::any_of(found.without_baseline, [&](const judge::HealthFinding& other) {
           return std::tie(other.cause, other.gpu_uuid, other.gpu) ==
                  std::tie(finding.cause, finding.gpu_uuid, finding.gpu);
         });
}

// Goes through the runs by their dates.
std::vector<OpenFault> health_faults(const Fleet& fleet, const Baselines& baselines,
                                     Equipment& equipment) {
  std::map<std::string, std::vector<OpenFault>> by_host;
  for (const HealthRecord* record : equipment.records()) {
    const auto findings = equipment.check_next(*record, baselines);
    for (std::size_t h = 0; h < findings.size(); ++h) {
      const std::string& host = record->evidence.hosts[h].name;
      std::vector<OpenFault>& open = by_host[host];
      // Of two runs of the same second, a fault stays.
      std::erase_if(open, [&](const OpenFault& fault) {
        return can_clear(record->time, fault.finding.time) &&
               (judge::could_show(record->evidence, fault.health) || was_swapped(fault, *record));
      });
      for (const judge::HealthFinding& health : findings[h].all) {
        const Finding finding{
            .device = device_of(health, *record, fleet),
            .result = &no_case(),
            .test = health.cause == Cause::fewer_gpus ? Test::fewer_gpus : Test::recorded,
            .time = record->time,
            .message = health.message,
            .part = health.part,
            .cause = health.cause};
        std::erase_if(open, [&](const OpenFault& fault) {
          return fault.finding.device == finding.device && fault.finding.cause == finding.cause &&
                 fault.finding.part == finding.part && fault.health.answer <= health.answer;
        });
        open.push_back({finding, record->host_kinds[h], health, gpus_on(host, *record),
                        differs_from_peers(health, findings[h])});
      }
    }
  }
  std::vector<OpenFault> faults;
  for (const auto& [host, open] : by_host) faults.insert(faults.end(), open.begin(), open.end());
  return faults;
}

// A verdict rests on the cases of its run, so it ends once all of them have run again.
void add_verdict_faults(const Terms& terms, const std::vector<Examination>& examinations,
                        std::vector<OpenFault>& faults) {
  DevicesAndTimes last_measured;
  for (const Examination& examination : examinations) {
    for (const Track& track : examination.tracks) {
      for (const auto history : track.histories) {
        for (const Point* last : {&history.back(), &last_before_now(history)})
          last_measured.emplace(last->device, last->time);
      }
    }
  }
  for (const auto& [topic, record] : terms.fleet.verdicts) {
    if (record.fault.empty() || !last_measured.contains({record.witness, record.time})) continue;
    // The run compared a slot with the others of its host. The test `group` knows better.
    if (record.source == judge::Source::comparable_parts &&
        terms.slow_slots.loss_of(*record.kind, topic.part, record.slot) > 0) {
      continue;
    }
    const auto answer = topic.undecided ? judge::Answer::cannot_tell : judge::Answer::regression;
    faults.push_back({.finding = {.device = topic.device,
                                  .result = &no_case(),
                                  .test = Test::recorded,
                                  .time = record.time,
                                  .message = record.fault,
                                  .part = topic.part},
                      .kind = record.kind,
                      .health = {.answer = answer},
                      .source = record.source});
  }
}

// check_health knows only one run, and the fleet knows how far the noise of a case can reach.
void doubt_outliers(const Examination& examination, std::vector<OpenFault>& faults) {
  std::map<std::tuple<std::size_t, double, std::string_view>, std::vector<OpenFault*>> by_reading;
  for (OpenFault& fault : faults) {
    if (!rests_on_speed(fault) || fault.health.answer != judge::Answer::regression) continue;
    by_reading[{fault.finding.device, fault.finding.time, fault.health.case_name}].push_back(
        &fault);
  }
  if (by_reading.empty()) return;
  OutlierScreen screen(examination);
  for (const Standing& standing : examination.standings) {
    if (!standing.spread) continue;
    for (const Point* point : standing.points) {
      const auto found =
          by_reading.find({point->device, point->time, standing.track->result_of(*point).name});
      if (found == by_reading.end() || !screen.could_be_outlier(*standing.track, *point)) continue;
      for (OpenFault* fault : found->second) {
        fault->health.answer = judge::Answer::cannot_tell;
        fault->finding.message += "; but it could be an outlier";
      }
    }
  }
}

// Returns the devices that the fleet's own comparisons put behind their peers.
std::set<std::size_t> devices_behind(const std::vector<Examination>& examinations) {
  std::set<std::size_t> behind;
  for (const Examination& examination : examinations) {
    std::set<const Point*> outliers;
    for (const Doubt& doubt : examination.doubts) {
      if (doubt.reason != Reason::baseline) outliers.insert(doubt.about.point);
    }
    for (const Finding& finding : examination.findings) behind.insert(finding.device);
    for (const Standing& standing : examination.standings) {
      for (const Point* point : standing.points) {
        if (standing.spread && !standing.is_typical(*point) && !outliers.contains(point) &&
            point->peer == Reading::no_peer) {
          behind.insert(point->device);
        }
      }
    }
  }
  return behind;
}

// The faults have one cause and part, on hosts of one model. What many hosts share is seldom the
// fault of each, and must not take them all out of service.
void weigh(std::vector<OpenFault>& faults, const Fleet& fleet, const Equipment& equipment,
           const std::set<std::size_t>& behind, HardwareReport& report) {
  const OpenFault first = faults.front();
  std::set<std::string> hosts;
  for (const OpenFault& fault : faults) hosts.insert(fleet.devices[fault.finding.device].host);
  const std::size_t all = first.finding.cause == Cause::cuda_error
                              ? equipment.gpu_hosts()
                              : equipment.hosts_like(*first.kind);
  const bool on_speed = rests_on_speed(first);
  const bool is_widespread = (hosts.size() >= least_hosts_in_common && 10 * hosts.size() >= all) ||
                             (on_speed && hosts.size() >= least_peers && hosts.size() >= all);
  const bool is_everywhere = is_widespread && 10 * hosts.size() >= 9 * all;
  const bool is_broken = is_memory_error(first.finding) || first.source == judge::Source::failed;
  std::set<std::string> excused;
  for (OpenFault& fault : faults) {
    Finding& finding = fault.finding;
    const std::string& host = fleet.devices[finding.device].host;
    if (on_speed ? is_widespread && !behind.contains(finding.device)
                 : is_everywhere && !is_broken && !fault.differs_from_peers) {
      excused.insert(host);
    } else if (finding.cause && equipment.may_be_built_so(host, *finding.cause)) {
      finding.message += "; if it was built so, give a baseline of its kind";
      report.doubts.push_back({Reason::recorded, finding, fault.kind});
    } else {
      const bool is_unusable =
          is_broken || finding.cause == Cause::cuda_error || finding.cause == Cause::fewer_gpus;
      if (is_unusable || (!on_speed && !is_widespread))
        finding.loss = std::numeric_limits<double>::infinity();
      report.faults.push_back({finding, fault.kind});
    }
  }
  if (excused.empty()) return;
  report.common_losses.emplace_back(
      first.kind,
      fmt::format(
          "{} of {} ({}) have the same finding, so it makes none of them a suspect. On {}, {}.",
          hosts.size(), judge::counted(all, "host"), first.kind->describe(),
          fleet.devices[first.finding.device].host,
          (first.finding.cause ? first.health.part_name() + ": " : "") + first.finding.message));
}

}  // namespace

HardwareReport recorded_faults(const Terms& terms, const Baselines& baselines,
                               const std::vector<Examination>& examinations) {
  const Fleet& fleet = terms.fleet;
  Equipment equipment(fleet, terms.attendance);
  std::vector<OpenFault> open = health_faults(fleet, baselines, equipment);
  for (const Examination& examination : examinations) doubt_outliers(examination, open);
  add_verdict_faults(terms, examinations, open);

  HardwareReport report{.gpus = equipment.monitored_gpus(), .hosts = equipment.last_hosts()};
  using Likeness = std::tuple<HostModel, std::optional<Cause>, std::optional<judge::Source>,
                              std::optional<judge::Part>>;
  std::map<Likeness, std::vector<OpenFault>> alike;
  for (OpenFault& fault : open) {
    const Finding& finding = fault.finding;
    if (terms.attendance.replaced().contains(finding.device) ||
        is_long_before(finding.time, fleet.last_reports.at(fleet.devices[finding.device].host))) {
      continue;
    }
    if (fault.health.answer == judge::Answer::cannot_tell) {
      report.doubts.push_back({Reason::recorded, finding, fault.kind});
    } else {
      alike[{model_of(*fault.kind), finding.cause, fault.source, finding.part}].push_back(
          std::move(fault));
    }
  }
  for (const std::string& host : terms.attendance.hosts_ahead()) {
    const double time = fleet.last_reports.at(host);
    const std::string message = fmt::format("a run is dated {}, in the future", day_of(time));
    report.doubts.push_back({Reason::recorded,
                             {.device = fleet.whole(host), .time = time, .message = message},
                             equipment.records().back()->host_kinds.front()});
  }
  const std::set<std::size_t> behind = devices_behind(examinations);
  for (auto& [likeness, faults] : alike) weigh(faults, fleet, equipment, behind, report);
  return report;
}

}  // namespace memstrata::fleet
