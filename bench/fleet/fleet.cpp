#include "bench/fleet/fleet.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <utility>

#include "bench/judge/matching.hpp"
#include "bench/judge/text.hpp"

namespace memstrata::fleet {
namespace {

void add_visit(const Visit& visit, const MemberChecks& checks, Group& group) {
  if (group.latest.try_emplace(visit.device, visit).first->second.time <= visit.time) {
    group.latest[visit.device] = visit;
  }
  if (!checks.obstacle.empty()) {
    const std::pair obstacle(visit.time, checks.obstacle);
    auto& first = group.baseline_obstacles.try_emplace(visit.device, obstacle).first->second;
    first = std::min(first, obstacle);
  }
  if (checks.baseline != nullptr) group.baselines[checks.baseline] = checks.same_ranks;
  if (checks.baseline != nullptr && checks.cases.empty()) {
    double& last = group.beyond_baseline.try_emplace(visit.device, visit.time).first->second;
    last = std::max(last, visit.time);
  }
  for (const CaseCheck& check : checks.cases) {
    LastChecks& last =
        group.checks[{visit.device, judge::comparable_key(*check.expected), check.lane}];
    auto& kept = check.found_key.empty() ? last.without_case : last.with_case;
    // The ranks that share a socket each have a check, and the worst counts.
    if (!kept || std::pair(kept->time, kept->check.answer) < std::pair(visit.time, check.answer)) {
      kept = LastChecks::Dated{visit.time, check};
    }
  }
}

// The two groups have no host in common.
void move_into(Group& group, Group& stray) {
  for (const auto& [device, visit] : stray.latest) group.with_other_threads.insert(device);
  group.latest.merge(stray.latest);
  group.checks.merge(stray.checks);
  group.baselines.merge(stray.baselines);
  group.baseline_obstacles.merge(stray.baseline_obstacles);
  group.beyond_baseline.merge(stray.beyond_baseline);
  for (const Series& more : stray.series) {
    Series& series = group.series_of(more.key, more.rows.front());
    series.by_slot = series.by_slot || more.by_slot;
    for (Reading reading : more.readings) {
      reading.row = series.row_of(more.rows[reading.row]);
      series.readings.push_back(reading);
    }
    series.errors.insert(more.errors.begin(), more.errors.end());
  }
}

// A fault stays unless the other entry can clear it, whichever of them is read first.
void keep_last(std::map<VerdictTopic, VerdictRecord>& verdicts, const VerdictTopic& topic,
               const VerdictRecord& record) {
  VerdictRecord& last = verdicts.try_emplace(topic, record).first->second;
  if (record.fault.empty() == last.fault.empty()) {
    if (std::tie(last.time, last.fault) < std::tie(record.time, record.fault)) last = record;
  } else if (record.fault.empty() ? can_clear(record.time, last.time)
                                  : !can_clear(last.time, record.time)) {
    last = record;
  }
}

// A job in a cpuset has fewer threads on a host that has all of its CPUs.
bool is_in_cpuset(const Group& stray, const Group& usual) {
  return stray.host_cpus > 0 && stray.host_cpus >= usual.host_cpus &&
         !std::ranges::includes(usual.bindings, stray.bindings);
}

}  // namespace

std::string day_of(double time) {
  const auto seconds = static_cast<std::time_t>(std::floor(time));
  std::tm fields{};
  gmtime_r(&seconds, &fields);
  return fmt::format("{:04}-{:02}-{:02}", 1900 + fields.tm_year, 1 + fields.tm_mon, fields.tm_mday);
}

bool is_ahead(double time) {
  static const double tomorrow = static_cast<double>(std::time(nullptr)) + day;
  return time > tomorrow;
}

Series& Group::series_of(const std::string& key, const judge::CaseResult& result) {
  const auto [entry, is_new] =
      series_index_.try_emplace({key, result.metric.counter}, series.size());
  if (is_new) series.emplace_back().key = key;
  return series[entry->second];
}

std::optional<std::size_t> Group::find_series(const std::string& key,
                                              const judge::Metric& metric) const {
  const auto entry = series_index_.find({key, metric.counter});
  return entry == series_index_.end() ? std::nullopt : std::optional(entry->second);
}

void Fleet::add(const PreparedRun& prepared) {
  ++files;
  const std::string& suite = prepared.run.context["memstrata_suite"].text();
  judged_itself_ = suite == "health" || suite == "accept" || suite == "soak";
  const std::vector<Place> places = add_visits(prepared);
  for (std::size_t c = 0; c < prepared.run.cases.size(); ++c) add_readings(prepared, c, places);
  add_health(prepared, places);
  add_verdicts(prepared, places);
}

std::size_t Fleet::index_of(const Device& device) {
  const auto [entry, is_new] = device_index_.try_emplace(device, devices.size());
  if (is_new) devices.push_back(device);
  return entry->second;
}

std::vector<Fleet::Place> Fleet::add_visits(const PreparedRun& prepared) {
  const judge::Run& run = prepared.run;
  const std::vector<Member>& members = prepared.members.all();
  std::vector<bool> ran(members.size());
  for (const std::vector<MemberResult>& results : prepared.results) {
    for (const MemberResult& own : results) ran[own.member] = true;
  }
  const bool several_gpus = std::ranges::any_of(
      run.cases, [](const judge::CaseResult& result) { return result.gpu.has_value(); });
  const Release* const release = &*releases_.insert(Release::of(run)).first;
  const Member* previous = nullptr;
  const Kind* kind = nullptr;
  const Settings* settings = nullptr;
  Group* group = nullptr;
  std::vector<Place> places;
  for (const Member& member : members) {
    const std::size_t m = places.size();
    Place& place = places.emplace_back(Place{index_of(member.device), nullptr, visits.size()});
    if (!ran[m]) continue;
    // The members of a run are nearly always alike, which spares a search for each.
    if (previous == nullptr || member.kind != previous->kind) {
      kind = &*kinds_.insert(member.kind).first;
      group = &groups[member.kind];
      group->kind = member.kind;
    }
    if (previous == nullptr || member.settings != previous->settings)
      settings = &*settings_.insert(member.settings).first;
    previous = &member;
    place.group = group;
    visits.push_back({place.device, prepared.time, kind, settings, release, member.slot,
                      run.complete(), run.hosts.size() == 1,
                      several_gpus || member.kind.ranks_per_host > 1});
    add_visit(visits.back(), prepared.checks[m], *group);
    if (member.kind.threads == 0) continue;
    group->bindings.insert(binding_of(run, run.ranks[member.rank])["cpus"].text());
    const judge::Host& host = run.hosts[run.ranks[member.rank].host_index];
    group->host_cpus = std::max(group->host_cpus, host.cpus.value_or(0));
  }
  return places;
}

void Fleet::add_readings(const PreparedRun& prepared, std::size_t case_index,
                         const std::vector<Place>& places) {
  const judge::CaseResult& result = prepared.run.cases[case_index];
  const Group* group = nullptr;
  Series* series = nullptr;
  std::uint32_t row = 0;
  for (const MemberResult& own : prepared.results[case_index]) {
    const Place& place = places[own.member];
    if (own.error == nullptr && own.ranks_measured == 0) continue;
    if (std::exchange(group, place.group) != place.group) {
      series = &place.group->series_of(prepared.keys[case_index], result);
      series->by_slot = series->by_slot || has_unlike_ranks(result, prepared.run);
      row = series->row_of(result);
    }
    Reading& reading = series->readings.emplace_back(own.reading);
    reading.visit = static_cast<std::uint32_t>(place.visit);
    reading.row = row;
    if (own.peer) reading.peer = static_cast<std::uint32_t>(places[*own.peer].device);
    if (own.error == nullptr) continue;
    reading.value = std::nan("");
    series->errors[{reading.visit, lane_of(result)}] = *own.error;
  }
}

void Fleet::add_health(const PreparedRun& prepared, const std::vector<Place>& places) {
  HealthRecord& record = health.emplace_back(HealthRecord{prepared.time, prepared.evidence});
  for (std::size_t g = 0; g < record.evidence.gpus.size(); ++g) {
    record.gpu_devices.push_back(places[g].device);
    record.gpu_slots.push_back(prepared.members.all()[g].slot);
  }
  for (const judge::Host& host : record.evidence.hosts) {
    index_of({host.name});
    record.host_kinds.push_back(&*kinds_.insert(prepared.members.all()[host.rank].kind).first);
    double& last = last_reports.try_emplace(host.name, prepared.time).first->second;
    last = std::max(last, prepared.time);
  }
}

void Fleet::add_verdicts(const PreparedRun& prepared, const std::vector<Place>& places) {
  const auto first_to_run =
      std::ranges::find_if(places, [](const Place& place) { return place.group != nullptr; });
  if (first_to_run == places.end()) return;
  const bool has_failure =
      std::ranges::count(prepared.run.cases, judge::Status::failed, &judge::CaseResult::status) > 0;
  for (const judge::RecordedVerdict& entry : prepared.run.verdicts) {
    // check_health is repeated with the peers, and a failure is read from its row.
    if (entry.source == judge::Source::health ||
        (entry.source == judge::Source::failed && has_failure) ||
        (entry.word != "suspect" && entry.word != "sound" && entry.word != "cannot tell")) {
      continue;
    }
    const auto owner = prepared.members.owner_of(entry);
    const Place& witness =
        owner && places[*owner].group != nullptr ? places[*owner] : *first_to_run;
    const Visit& visit = visits[witness.visit];
    VerdictRecord record{prepared.time, "", witness.device, visit.slot, visit.kind, entry.source};
    if (entry.word != "sound") {
      record.fault = fmt::format("{}: {}", entry.part, judge::joined(entry.reasons, "; "));
    }
    VerdictTopic topic{owner ? places[*owner].device : whole(prepared.evidence.hosts.front().name),
                       entry.kind, entry.numa_node, is_soak(prepared.run)};
    if (entry.word != "cannot tell") keep_last(verdicts, topic, record);
    topic.undecided = true;
    if (entry.word != "suspect") keep_last(verdicts, topic, record);
  }
}

void Fleet::join_stray_groups() {
  std::map<Kind, std::vector<Group*>> apart_from_threads;
  for (auto& [kind, group] : groups) {
    Kind any_threads = kind;
    any_threads.threads = 0;
    apart_from_threads[any_threads].push_back(&group);
  }
  for (const auto& [kind, alike] : apart_from_threads) {
    Group& usual = *std::ranges::max(alike, {}, [](Group* group) { return group->latest.size(); });
    if (hosts_of(usual).size() < least_peers) continue;
    for (Group* group : alike) {
      const std::set<std::string> usual_hosts = hosts_of(usual);
      const std::set<std::string> hosts = hosts_of(*group);
      const auto is_usual = [&](const std::string& host) { return usual_hosts.contains(host); };
      const bool is_few = hosts.size() < std::max(least_peers, usual_hosts.size() / 10);
      if (!is_few || std::ranges::any_of(hosts, is_usual) || is_in_cpuset(*group, usual)) continue;
      move_into(usual, *group);
      groups.erase(groups.find(group->kind));
    }
  }
}

std::set<std::string> Fleet::hosts_of(const Group& group) const {
  std::set<std::string> hosts;
  for (const auto& [device, visit] : group.latest) hosts.insert(devices[device].host);
  return hosts;
}

}  // namespace memstrata::fleet
