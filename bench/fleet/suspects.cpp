// Gathers the findings by device, and tells where to look first for their cause.
#include <fmt/format.h>

#include <algorithm>

#include "bench/fleet/verdict.hpp"

namespace memstrata::fleet {
namespace {

// These are NVML's thermal slowdowns, by software and by hardware.
constexpr std::uint32_t thermal_reasons = 0x20U | 0x40U;

constexpr LikelyPart cooling{"cooling", "cooling"};
constexpr LikelyPart cooling_or_power{"cooling_or_power", "cooling or power"};

LikelyPart as_likely(judge::Part part) {
  static const std::map<judge::Part, std::string_view> texts{
      {judge::Part::gpu_memory, "GPU memory"},
      {judge::Part::socket_memory, "a socket's memory"},
      {judge::Part::link, "the PCIe link"},
      {judge::Part::peer_link, "NVLink or peer path"},
      {judge::Part::cores, "the clock or the caches"},
      {judge::Part::gpu, "the GPU"},
      {judge::Part::host, "the host"}};
  return {judge::name_of(part), texts.at(part)};
}

// Some cases reach the power limit of every sound card, which then explains nothing.
bool is_rarely_throttled(const Track& track) {
  const auto calm = std::ranges::count(track.points, 0U, &Track::Point::throttle_reasons);
  return 2 * calm >= std::ssize(track.points);
}

std::optional<LikelyPart> held_down_by(const std::vector<Finding>& findings) {
  for (const Finding& finding : findings) {
    if (finding.point == nullptr || finding.point->throttle_reasons == 0) continue;
    if ((finding.point->throttle_reasons & thermal_reasons) != 0) return cooling;
    if (is_rarely_throttled(*finding.track)) return cooling_or_power;
  }
  for (const Finding& finding : findings) {
    if (finding.cause == judge::Cause::throttled || finding.cause == judge::Cause::low_power_limit)
      return cooling_or_power;
  }
  return std::nullopt;
}

LikelyPart likely_part(const Suspect& suspect) {
  const Finding& shown = suspect.findings.front();
  if (shown.test == Test::failed) return {"failure", "a failed case"};
  if (shown.test == Test::fewer_gpus) return {"missing_gpu", "a missing GPU"};
  if (shown.test == Test::unfinished) return {"early_end", "runs that end early"};
  if (shown.test == Test::missing) return {"absence", "a case that did not run"};
  if (shown.is_hard_fault() && shown.part != judge::Part::gpu) return as_likely(*shown.part);
  if (const auto part = held_down_by(suspect.findings)) return *part;
  if (!suspect.settings.empty()) return {"setting", "a different driver or setting"};
  return as_likely(shown.part.value_or(shown.result->part));
}

// Returns the devices that heat held down in their last run of some case, slow or not.
std::set<std::size_t> overheated_devices(const Verdict& verdict) {
  std::set<std::size_t> devices;
  for (const JudgedGroup& group : verdict.groups) {
    for (const Standing& standing : group.standings) {
      for (const Point* point : standing.points) {
        if ((point->throttle_reasons & thermal_reasons) != 0) devices.insert(point->device);
      }
    }
  }
  return devices;
}

using FindingsByDevice = std::map<std::size_t, std::vector<Finding>>;

// Counts how the devices of a group were last set up.
class SettingCounts {
 public:
  SettingCounts(const Group& group, const FindingsByDevice& accused) {
    for (const auto& [device, visit] : group.latest) {
      for (const Setting& setting : *visit.settings) {
        ++users_[setting];
        suspects_[setting] += accused.count(device);
      }
    }
    for (const auto& [device, visit] : group.latest) {
      for (const Setting& setting : *visit.settings) {
        Setting& usual = usual_.try_emplace(setting.first, setting).first->second;
        if (users_[setting] > users_[usual]) usual = setting;
      }
    }
  }

  // Describes the settings that differ from the earlier ones or the group's, and with which most
  // devices are suspects.
  std::vector<std::string> blamed(const Settings& now, const Settings& earlier) const {
    std::vector<std::string> found;
    for (const Setting& setting : now) {
      if (2 * suspects_.at(setting) <= users_.at(setting)) continue;
      const auto& [key, value] = setting;
      const auto before = std::ranges::find(earlier, key, &Setting::first);
      if (before != earlier.end() && before->second != value) {
        found.push_back(fmt::format("{} is {}, and was {}", key, value, before->second));
      } else if (const std::string& usual = usual_.at(key).second; usual != value) {
        found.push_back(fmt::format("{} is {}, and most have {}", key, value, usual));
      }
    }
    return found;
  }

 private:
  std::map<Setting, std::size_t> users_;
  std::map<Setting, std::size_t> suspects_;
  std::map<std::string, Setting> usual_;
};

// Of the worst case, the test that tells most plainly what was expected comes first.
void order_for_showing(std::vector<Finding>& findings) {
  std::ranges::stable_sort(findings, std::greater(), &Finding::loss);
  const auto shown = std::ranges::min_element(findings, {}, [&](const Finding& finding) {
    return std::pair(finding.result != findings.front().result, finding.test);
  });
  std::rotate(findings.begin(), shown, shown + 1);
}

}  // namespace

void add_suspects(const Examination& examination, Verdict& verdict) {
  const Group& group = examination.group;
  FindingsByDevice accused;
  for (const Finding& finding : examination.findings) accused[finding.device].push_back(finding);
  const SettingCounts counts(group, accused);
  for (auto& [device, findings] : accused) {
    order_for_showing(findings);
    const auto changed = std::ranges::find_if(
        findings, [](const Finding& finding) { return finding.earlier != nullptr; });
    const Settings earlier =
        changed == findings.end() ? Settings() : *examination.visit_of(*changed->earlier).settings;
    Suspect suspect{
        .device = &verdict.device(device), .kind = &group.kind, .findings = std::move(findings)};
    // The far end of a slow copy can be of another group.
    if (const auto last = group.latest.find(device); last != group.latest.end()) {
      suspect.settings = counts.blamed(*last->second.settings, earlier);
    }
    suspect.part = likely_part(suspect);
    verdict.suspects.push_back(std::move(suspect));
  }
}

// A hard fault goes before whatever else was found on its device, and any other fault after it.
void add_suspects(const HardwareReport& report, Verdict& verdict) {
  std::map<const Device*, std::size_t> places;
  for (std::size_t s = 0; s < verdict.suspects.size(); ++s)
    places.try_emplace(verdict.suspects[s].device, s);
  const std::set<std::size_t> overheated = overheated_devices(verdict);
  for (const auto& [fault, kind] : report.faults) {
    const Device& device = verdict.device(fault.device);
    const auto [place, is_new] = places.try_emplace(&device, verdict.suspects.size());
    if (is_new) verdict.suspects.push_back({&device, kind});
    Suspect& suspect = verdict.suspects[place->second];
    const auto after_others = std::ranges::find_if(suspect.findings, [](const Finding& finding) {
      return !finding.is_hard_fault() || finding.test == Test::failed;
    });
    suspect.findings.insert(fault.is_hard_fault() ? after_others : suspect.findings.end(), fault);
    suspect.part = likely_part(suspect);
    if (suspect.part.key == cooling_or_power.key && overheated.contains(fault.device))
      suspect.part = cooling;
    verdict.judged_hosts.insert(device.host);
  }
}

}  // namespace memstrata::fleet
