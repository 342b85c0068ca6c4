#include "bench/fleet/verdict.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bench/judge/text.hpp"
#include "core/base/errors.hpp"
#include "core/base/text.hpp"

namespace memstrata::fleet {
namespace {

// Returns whether the group has lost speed as a whole.
bool note_common_loss(const Examination& examination, Verdict& verdict) {
  const std::vector<Finding>& losses = examination.common_losses;
  if (losses.empty()) return false;
  const Finding& worst = *std::ranges::max_element(losses, {}, &Finding::loss);
  verdict.notes.push_back(
      fmt::format("Nearly all of the group ({}) has lost in {}: {} by {:+.1f}%, {}.",
                  examination.group.kind.describe(), judge::counted(losses.size(), "case"),
                  worst.result->name, 100 * worst.change().value_or(0),
                  worst.since ? "since " + day_of(*worst.since) : "against the baseline"));
  return true;
}

void note_other_ranks(const Group& group, Verdict& verdict) {
  for (const auto& [baseline, same_ranks] : group.baselines) {
    if (same_ranks || group.checks.empty()) continue;
    verdict.notes.push_back(fmt::format(
        "The baseline {} had other ranks on a host than {}. That alone can cause a regression.",
        printable(baseline->path), group.kind.describe()));
  }
}

// The examinations are in the order of their groups' sizes.
void compare_small_groups(std::vector<Examination>& examinations, const Fleet& fleet) {
  std::map<std::pair<std::string_view, bool>, const Examination*> largest;
  for (const Examination& examination : examinations) {
    const Kind& kind = examination.group.kind;
    if (fleet.hosts_of(examination.group).size() >= least_peers)
      largest.try_emplace({kind.model, kind.beside_gpu}, &examination);
  }
  for (Examination& examination : examinations) {
    const Kind& kind = examination.group.kind;
    const auto large = largest.find({kind.model, kind.beside_gpu});
    if (large == largest.end()) continue;
    const std::set<std::string> hosts = fleet.hosts_of(examination.group);
    // Hosts that run in both ways are judged in the larger group.
    if (hosts.size() >= least_hosts_in_common ||
        std::ranges::includes(fleet.hosts_of(large->second->group), hosts))
      continue;
    compare_with_larger_group(examination, *large->second);
  }
}

void require_use_of(const Baselines& baselines, const Fleet& fleet) {
  const auto is_covered = [&](const auto& entry) {
    return !baselines.of_model(entry.first).empty();
  };
  if (baselines.runs().empty() || fleet.groups.empty() ||
      std::ranges::any_of(fleet.groups, is_covered))
    return;
  const judge::Run& run = baselines.runs().front();
  throw UsageError(fmt::format("--expect: {} is of {} with the {} backend, and no result is",
                               run.path, run.device_model(), run.context["backend"].text()));
}

void note_replaced(const Attendance& attendance, Verdict& verdict) {
  std::vector<std::string> names;
  for (const std::size_t index : attendance.replaced()) {
    const Device& device = verdict.device(index);
    if (device.has_uuid) names.push_back(fmt::format("{} of {}", device.name, device.host));
  }
  if (names.empty()) return;
  std::ranges::sort(names);
  verdict.notes.push_back(
      fmt::format("Taken to have been replaced: {}.", judge::first_few(names, most_names)));
}

JudgedGroup with_tracks(const Group& group, const Fleet& fleet, const Attendance& attendance) {
  JudgedGroup result{&group.kind};
  const std::size_t hosts = fleet.hosts_of(group).size();
  for (const Series& series : group.series) result.tracks.emplace_back(series, fleet.visits, hosts);
  for (const auto& [device, visit] : group.latest) {
    if (!attendance.replaced().contains(device)) result.devices.push_back(device);
  }
  return result;
}

}  // namespace

std::set<std::string> Verdict::hosts_of(const JudgedGroup& group) const {
  std::set<std::string> hosts;
  for (const std::size_t index : group.devices) hosts.insert(device(index).host);
  return hosts;
}

std::vector<std::string> Verdict::suspect_hosts() const {
  std::vector<std::string> hosts;
  std::set<std::string> seen;
  for (const Suspect& suspect : suspects) {
    if (seen.insert(suspect.device->host).second) hosts.push_back(suspect.device->host);
  }
  return hosts;
}

std::set<std::string> Verdict::undecided_hosts() const {
  std::set<std::string> hosts;
  for (const Doubt& doubt : doubts) hosts.insert(device(doubt.about.device).host);
  return hosts;
}

std::set<std::string> Verdict::silent_hosts() const {
  std::set<std::string> hosts;
  for (const Silence& silence : silent) hosts.insert(silence.host);
  return hosts;
}

std::vector<std::string> Verdict::open_questions() const {
  std::vector<std::string> questions;
  const auto add = [&](std::size_t count, std::string_view noun, std::string_view state) {
    if (count > 0) questions.push_back(fmt::format("{} {}", judge::counted(count, noun), state));
  };
  add(undecided_hosts().size(), "host", "undecided");
  add(silent_hosts().size(), "host", "stopped reporting");
  add(groups_with_common_loss, "group", "with a finding that many hosts share");
  add(fleet->left_out.size(), "file", "left out");
  return questions;
}

Verdict judge_fleet(const Fleet& fleet, const judge::Tolerances& tolerances,
                    const Baselines& baselines, std::optional<double> silent_days) {
  const Attendance attendance(fleet);
  Verdict verdict{.fleet = &fleet, .silent = attendance.silent(silent_days)};
  std::vector<const Group*> groups;
  groups.reserve(fleet.groups.size());
  for (const auto& [kind, group] : fleet.groups) groups.push_back(&group);
  std::ranges::stable_sort(groups, std::greater(),
                           [](const Group* group) { return group->latest.size(); });

  Terms terms{fleet, tolerances, attendance};
  judge::CaseList cases;
  for (const Group* group : groups) {
    for (const auto& [baseline, same_ranks] : group->baselines) {
      if (same_ranks) terms.baselines_with_own_group.insert(baseline);
    }
    for (const judge::Run* baseline : baselines.of_model(group->kind))
      terms.slow_slots.learn(group->kind, *baseline);
    verdict.groups.push_back(with_tracks(*group, fleet, attendance));
    for (const Track& track : verdict.groups.back().tracks) {
      terms.slow_slots.learn(group->kind, track, fleet, attendance);
      terms.latest_readings += track.histories.size();
      terms.readings += track.points.size();
      for (const judge::CaseResult& row : track.series().rows) cases.push_back(&row);
    }
  }
  if (!cases.empty()) tolerances.require_cases(cases);
  require_use_of(baselines, fleet);

  std::vector<Examination> examinations;
  examinations.reserve(groups.size());
  for (std::size_t g = 0; g < groups.size(); ++g) {
    examinations.push_back(examine(*groups[g], verdict.groups[g].tracks, terms));
  }
  compare_small_groups(examinations, fleet);
  doubt_the_unjudged(examinations, fleet);
  HardwareReport hardware = recorded_faults(terms, baselines, examinations);
  find_missing_gpus(terms, baselines, verdict.silent, hardware);

  std::set<Kind> slower_groups;
  std::vector<Doubt> doubts = std::move(hardware.doubts);
  for (std::size_t g = 0; g < groups.size(); ++g) {
    Examination& examination = examinations[g];
    add_suspects(examination, verdict);
    note_other_ranks(examination.group, verdict);
    if (note_common_loss(examination, verdict)) slower_groups.insert(examination.group.kind);
    for (const std::size_t device : examination.judged) {
      verdict.judged_hosts.insert(verdict.device(device).host);
    }
    doubts.insert(doubts.end(), examination.doubts.begin(), examination.doubts.end());
    verdict.groups[g].standings = std::move(examination.standings);
  }
  add_suspects(hardware, verdict);
  for (const auto& [kind, note] : hardware.common_losses) {
    slower_groups.insert(*kind);
    verdict.notes.push_back(note);
  }
  verdict.groups_with_common_loss = slower_groups.size();
  verdict.gpus = std::move(hardware.gpus);
  add_doubts(std::move(doubts), verdict);
  std::erase_if(verdict.groups, [](const JudgedGroup& group) { return group.devices.empty(); });
  std::ranges::stable_sort(verdict.suspects, [](const Suspect& a, const Suspect& b) {
    return std::tie(b.findings[0].loss, *a.device) < std::tie(a.findings[0].loss, *b.device);
  });
  note_replaced(attendance, verdict);
  return verdict;
}

}  // namespace memstrata::fleet
