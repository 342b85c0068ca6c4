#include "bench/fleet/examination.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "bench/fleet/outliers.hpp"
#include "core/base/statistics.hpp"

namespace memstrata::fleet {
namespace {

void find_failures(Examination& examination) {
  for (const Track& track : examination.tracks) {
    for (const auto history : track.histories) {
      const Point& last = history.back().failed() ? history.back() : last_before_now(history);
      if (!last.failed() || !examination.is_current(last)) continue;
      examination.accuse({.device = last.device,
                          .result = &track.result_of(last),
                          .test = Test::failed,
                          .time = last.time,
                          .loss = std::numeric_limits<double>::infinity(),
                          .message = track.error_of(last),
                          .track = &track,
                          .point = &last});
    }
  }
}

void set_outliers_aside(Examination& examination) {
  if (examination.findings.empty()) return;
  OutlierScreen screen(examination);
  for (Finding& finding : std::exchange(examination.findings, {})) {
    // A loss against the baseline that the peers have too is no outlier.
    const Standing* const standing = examination.standing_of(finding.point);
    const bool stands_out =
        standing != nullptr && (finding.test != Test::baseline || standing->spread);
    if (stands_out && screen.could_be_outlier(*finding.track, *finding.point)) {
      examination.doubt(Reason::unconfirmed, std::move(finding));
    } else {
      examination.findings.push_back(std::move(finding));
    }
  }
}

// Such a case involves other GPUs than its own, so any of them can spoil it.
bool involves_others(const Finding& finding) {
  return finding.point != nullptr &&
         (finding.result->part == judge::Part::peer_link ||
          (finding.test == Test::failed && finding.result->axis("traffic") != nullptr));
}

using Ends = std::pair<int, int>;

// Returns the devices at fault for each of one host's bad copies from one GPU to another. An end
// that is `broken` explains a copy by itself.
std::map<Ends, std::vector<int>> blame_for(const Examination& examination, std::string_view host,
                                           const std::vector<Finding>& findings,
                                           const std::set<std::size_t>& broken) {
  std::map<Ends, std::vector<int>> blamed;
  std::map<Ends, bool> is_bad;
  for (const Finding& finding : findings) {
    if (finding.point->peer == Reading::no_peer) continue;
    const Ends ends(finding.device, finding.point->peer);
    std::vector<int> at_fault{ends.first, ends.second};
    std::erase_if(at_fault, [&](int end) { return !broken.contains(end); });
    if (at_fault.empty()) is_bad[ends] = true;
    blamed[ends] = std::move(at_fault);
  }
  if (is_bad.empty()) return blamed;
  for (const Track& track : examination.tracks) {
    if (track.result().part != judge::Part::peer_link) continue;
    for (const auto history : track.histories) {
      const Point& last = history.back();
      if (last.peer == Reading::no_peer || examination.host_of(last) != host) continue;
      const Ends ends(last.device, last.peer);
      if (examination.is_current(last) && !blamed.contains(ends)) is_bad.try_emplace(ends, false);
    }
  }
  std::vector<judge::PeerPath> paths;
  paths.reserve(is_bad.size());
  for (const auto& [ends, bad] : is_bad) paths.push_back({ends.first, ends.second, bad});
  const std::vector<std::vector<int>> at_fault = judge::gpus_at_fault(paths);
  for (std::size_t p = 0; p < paths.size(); ++p) blamed[{paths[p].from, paths[p].to}] = at_fault[p];
  return blamed;
}

// A bad GPU also spoils the copies that its peers make to it, and those of all GPUs at once. Failed
// copies and slow ones are weighed apart, so that a slow one cannot move a hard fault.
void blame_copies(Examination& examination) {
  std::map<std::pair<std::string_view, bool>, std::vector<Finding>> copies;
  std::map<std::string_view, std::set<std::size_t>> broken;
  for (Finding& finding : std::exchange(examination.findings, {})) {
    const std::string_view host = examination.terms.attendance.host_of(finding.device);
    const bool failed = finding.test == Test::failed;
    if (involves_others(finding)) {
      copies[{host, failed}].push_back(std::move(finding));
      continue;
    }
    if (failed) broken[host].insert(finding.device);
    examination.findings.push_back(std::move(finding));
  }
  for (const auto& [key, findings] : copies) {
    const auto [host, failed] = key;
    const auto blamed = blame_for(examination, host, findings, broken[host]);
    std::set<std::size_t> culprits = failed ? broken[host] : std::set<std::size_t>();
    for (const auto& [ends, devices] : blamed) culprits.insert(devices.begin(), devices.end());
    for (const Finding& finding : findings) {
      if (finding.point->peer != Reading::no_peer) {
        for (const int device : blamed.at(Ends(finding.device, finding.point->peer)))
          examination.findings.emplace_back(finding).device = device;
      } else if (culprits.empty() || culprits.contains(finding.device)) {
        examination.findings.push_back(finding);
      }
    }
  }
}

// Disturbed devices can all be slow alike, so only a baseline can pass one.
void find_disturbed(Examination& examination) {
  std::set<std::size_t> named;
  for (const Doubt& doubt : examination.doubts) {
    if (doubt.reason == Reason::disturbed) named.insert(doubt.about.device);
  }
  for (const Track& track : examination.tracks) {
    for (const auto history : track.histories) {
      const Point& last = history.back();
      if (last.waited == 0 || !examination.is_current(last) ||
          last.time < examination.terms.attendance.last_run(last.device) ||
          examination.checked.contains({last.device, last.time}) ||
          !named.insert(last.device).second) {
        continue;
      }
      examination.doubt(
          Reason::disturbed,
          {.device = last.device, .result = &track.result_of(last), .time = last.time});
    }
  }
}

void find_unfinished(Examination& examination) {
  std::set<std::string_view> hosts;
  std::set<std::string_view> unfinished;
  for (const std::size_t device : examination.present) {
    hosts.insert(examination.terms.attendance.host_of(device));
    if (!examination.group.latest.at(device).complete)
      unfinished.insert(examination.terms.attendance.host_of(device));
  }
  const bool most_finish = 2 * unfinished.size() < hosts.size();
  for (const std::size_t device : examination.present) {
    const Visit& visit = examination.group.latest.at(device);
    if (visit.complete || visit.time < examination.terms.attendance.last_run(device)) continue;
    const std::size_t runs = examination.terms.attendance.early_ends(device);
    if (most_finish && runs >= least_runs) {
      examination.accuse({.device = device,
                          .result = &no_case(),
                          .test = Test::unfinished,
                          .time = visit.time,
                          .message = fmt::format("its last {} runs did not finish", runs)});
    } else {
      examination.doubt(Reason::cut_short, {.device = device, .time = visit.time});
    }
  }
}

// Returns the last readings of the case that are as recent as their device's last run, or as most.
std::vector<const Point*> recent_readings(const Examination& examination, const Track& track) {
  std::vector<double> times;
  times.reserve(examination.present.size());
  for (const auto history : track.histories) times.push_back(history.back().time);
  const double usual_time = median(times);
  std::vector<const Point*> recent;
  for (const auto history : track.histories) {
    const Point& last = history.back();
    const double due = std::min(examination.group.latest.at(last.device).time, usual_time) - day;
    if (last.time > due && examination.is_current(last)) recent.push_back(&last);
  }
  return recent;
}

// Returns the devices that lack a case which most of the group has run.
std::set<std::size_t> devices_lacking(const Examination& examination,
                                      const std::vector<const Point*>& readings) {
  std::set<std::size_t> lacking = examination.present;
  for (const Point* point : readings) lacking.erase(point->device);
  return 2 * lacking.size() < examination.present.size() ? lacking : std::set<std::size_t>();
}

// Only some GPUs of a host have a path of one kind. So this returns the first device of each host
// with fewer such paths than most hosts that have as many GPUs.
std::set<std::size_t> hosts_lacking(const Examination& examination,
                                    const std::vector<const Point*>& readings) {
  std::map<std::string_view, std::vector<std::size_t>> devices;
  std::map<std::string_view, double> paths;
  for (const std::size_t device : examination.present)
    devices[examination.terms.attendance.host_of(device)].push_back(device);
  for (const Point* point : readings) ++paths[examination.host_of(*point)];
  std::map<std::size_t, std::vector<double>> paths_by_gpus;
  for (const auto& [host, own] : devices) paths_by_gpus[own.size()].push_back(paths[host]);
  std::map<std::size_t, double> usual;
  for (const auto& [gpus, counts] : paths_by_gpus) usual[gpus] = quantile(counts, 0.4);
  std::set<std::size_t> lacking;
  for (const auto& [host, own] : devices) {
    if (paths[host] < usual[own.size()]) lacking.insert(own.front());
  }
  return lacking;
}

void find_lacking(Examination& examination) {
  std::set<std::size_t> named;
  for (const Track& track : examination.tracks) {
    const std::vector<const Point*> readings = recent_readings(examination, track);
    const auto find =
        track.result().part == judge::Part::peer_link ? hosts_lacking : devices_lacking;
    for (const std::size_t device : find(examination, readings)) {
      if (!named.insert(device).second) continue;
      const double time = examination.group.latest.at(device).time;
      examination.doubt(Reason::lacking,
                        {.device = device, .result = &track.result(), .time = time});
    }
  }
}

}  // namespace

const judge::CaseResult& no_case() {
  static const judge::CaseResult none;
  return none;
}

std::optional<double> Finding::change() const {
  if (!value || expected.value_or(0) == 0) return std::nullopt;
  return *value / *expected - 1;
}

Finding loss_in(const Track& track, const Point& point, Test test, double loss) {
  return {.device = point.device,
          .result = &track.result_of(point),
          .test = test,
          .time = point.time,
          .loss = loss,
          .value = point.value,
          .expected = track.value_of(track.score_of(point.value) + loss),
          .track = &track,
          .point = &point};
}

const Standing* Examination::standing_of(const Point* point) const {
  const auto found = standing_index.find(point);
  return found == standing_index.end() ? nullptr : &standings[found->second];
}

std::size_t Examination::count_hosts(const std::vector<const Point*>& points) const {
  std::set<std::string_view> hosts;
  for (const Point* point : points) hosts.insert(host_of(*point));
  return hosts.size();
}

std::map<std::string_view, std::vector<double>> Examination::scores_by_host(
    const Standing& standing) const {
  std::map<std::string_view, std::vector<double>> scores;
  for (const Point* point : standing.points) scores[host_of(*point)].push_back(point->score);
  return scores;
}

double Examination::tolerated_loss(const Track& track, double fallback) const {
  return judge::tolerated_loss(terms.tolerances.of(track.result(), fallback));
}

void Examination::accuse(Finding finding) {
  judged.insert(finding.device);
  findings.push_back(std::move(finding));
}

Examination examine(const Group& group, const std::vector<Track>& tracks, const Terms& terms) {
  Examination examination{group, tracks, terms};
  for (const auto& [device, visit] : group.latest) {
    if (!terms.attendance.is_current(device, visit.time)) continue;
    examination.present.insert(device);
    if (!group.with_other_threads.contains(device)) continue;
    const std::string threads = fmt::format("it ran with {} threads, and most with {}",
                                            visit.kind->threads, group.kind.threads);
    examination.doubt(Reason::other_setup,
                      {.device = device, .time = visit.time, .message = threads});
  }
  find_failures(examination);
  compare_with_peers(examination);
  compare_with_past(examination);
  compare_with_baseline(examination);
  set_outliers_aside(examination);
  blame_copies(examination);
  find_disturbed(examination);
  find_unfinished(examination);
  find_lacking(examination);
  return examination;
}

}  // namespace memstrata::fleet
