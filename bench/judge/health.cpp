#include "bench/judge/health.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <tuple>

namespace memstrata::judge {
namespace {

// Returns null if the finding is about a host, or about a GPU that the run lacks.
const Gpu* gpu_of_finding(const HealthEvidence& evidence, const HealthFinding& finding) {
  if (finding.part == Part::host || finding.part == Part::socket_memory) return nullptr;
  const auto found = std::ranges::find_if(evidence.gpus, [&finding](const Gpu& gpu) {
    if (!finding.gpu_uuid.empty()) return gpu.uuid == finding.gpu_uuid;
    return gpu.host == finding.host && gpu.rank == finding.rank && gpu.ordinal == finding.gpu;
  });
  return found == evidence.gpus.end() ? nullptr : &*found;
}

// A baseline shows how the node is built, such as that one slot is slower than the others. But it
// cannot make a rate far below its limit sound.
void add_findings_of_cases(const HealthEvidence& evidence, const Run* baseline,
                           std::vector<HealthFinding>& findings) {
  const bool has_places = std::ranges::none_of(evidence.hosts, &Host::hides_gpus) &&
                          (baseline == nullptr || !baseline->hosts.front().hides_gpus());
  const auto subject = [has_places](const HealthFinding& finding) {
    const bool by_place = has_places && finding.cause == Cause::below_comparable_parts;
    return std::tuple(finding.cause, finding.part, by_place ? finding.place : 0);
  };
  std::set<std::tuple<Cause, Part, int>> in_baseline;
  if (baseline != nullptr && !evidence.findings.empty()) {
    const HealthEvidence expected(*baseline);
    for (const HealthFinding& finding : expected.findings) in_baseline.insert(subject(finding));
  }
  for (HealthFinding finding : evidence.findings) {
    if (in_baseline.contains(subject(finding))) {
      if (finding.answer == Answer::cannot_tell) continue;
      const bool of_link = is_link(finding.part);
      if (of_link && finding.cause == Cause::below_comparable_parts) continue;
      if (of_link) finding.answer = Answer::cannot_tell;
      finding.message += "; the baseline shows the same";
    }
    findings.push_back(std::move(finding));
  }
}

// A GPU that has lost connections explains the slow paths of its peers to it. And a part that is
// surely slow needs no doubt about its speed beside that.
void drop_explained_losses(std::vector<HealthFinding>& findings) {
  std::set<std::pair<std::string, std::optional<int>>> cut_off;
  std::set<std::tuple<Part, int, std::optional<int>, std::optional<int>>> slow;
  const auto part_of = [](const HealthFinding& finding) {
    return std::tuple(finding.part, finding.rank, finding.gpu, finding.numa_node);
  };
  for (const HealthFinding& finding : findings) {
    if (finding.answer != Answer::regression) continue;
    if (is_loss_of_speed(finding.cause)) {
      slow.insert(part_of(finding));
    } else if (finding.part == Part::peer_link) {
      cut_off.emplace(finding.host, finding.gpu);
    }
  }
  std::erase_if(findings, [&](const HealthFinding& finding) {
    return (finding.peer && cut_off.contains({finding.host, finding.peer})) ||
           (is_loss_of_speed(finding.cause) && finding.answer != Answer::regression &&
            slow.contains(part_of(finding)));
  });
}

}  // namespace

std::string_view name_of(Cause cause) {
  constexpr std::array<std::string_view, 16> names = {
      "cuda_error",    "uncorrected_ecc", "corrected_ecc_flood", "remap_failed",
      "remap_pending", "fewer_gpus",      "less_gpu_memory",     "less_host_memory",
      "fewer_cpus",    "narrow_link",     "fewer_nvlinks",       "fewer_peers",
      "throttled",     "low_power_limit", "below_limit",         "below_comparable_parts"};
  return names.at(static_cast<std::size_t>(cause));
}

bool is_loss_of_speed(Cause cause) {
  return cause == Cause::below_limit || cause == Cause::below_comparable_parts;
}

std::string HealthFinding::part_name() const {
  std::string card = Gpu{.ordinal = gpu}.name();
  switch (part) {
    case Part::gpu_memory:
      return "the memory of " + card;
    case Part::link:
      return "the PCIe link of " + card;
    case Part::peer_link:
      return "the peer links of " + card;
    case Part::gpu:
      return card;
    case Part::socket_memory:
      return numa_node ? fmt::format("the memory of node {}", *numa_node) : "the host's memory";
    case Part::cores:
    case Part::host:
      break;
  }
  return "the host";
}

std::string HealthFinding::describe() const {
  return fmt::format("{}{}{}: {}{}", part_name(), gpu_uuid.empty() ? "" : " (" + gpu_uuid + ')',
                     host.empty() ? "" : " on " + host, message,
                     case_name.empty() ? "" : " (" + case_name + ')');
}

HealthFinding finding_on(const Gpu& gpu, Cause cause, Part part, std::string message) {
  return {.cause = cause,
          .part = part,
          .rank = gpu.rank,
          .host = gpu.host,
          .gpu = gpu.ordinal,
          .gpu_uuid = gpu.uuid,
          .place = gpu.place,
          .message = std::move(message)};
}

std::vector<HealthFinding> check_health(const HealthEvidence& evidence,
                                        const References& references) {
  std::vector<HealthFinding> findings = check_readings(evidence, references);
  add_findings_of_cases(evidence, references.baseline, findings);
  drop_explained_losses(findings);
  std::ranges::stable_sort(findings, {}, [](const HealthFinding& finding) {
    return std::pair(finding.answer != Answer::regression, finding.cause);
  });
  // Ranks that share a GPU each report its faults.
  std::set<std::tuple<Cause, Part, std::string>> seen;
  std::erase_if(findings, [&seen](const HealthFinding& finding) {
    return !finding.gpu_uuid.empty() &&
           !seen.emplace(finding.cause, finding.part, finding.host + finding.gpu_uuid).second;
  });
  return findings;
}

bool could_show(const HealthEvidence& evidence, const HealthFinding& finding) {
  const auto host = std::ranges::find(evidence.hosts, finding.host, &Host::name);
  if (host == evidence.hosts.end()) return false;
  const Gpu* const found = gpu_of_finding(evidence, finding);
  const Gpu gpu = found != nullptr ? *found : Gpu{.rank = host->rank};
  switch (finding.cause) {
    case Cause::cuda_error:
      return !host->cuda_error.empty() ||
             std::ranges::count(evidence.gpus, host->name, &Gpu::host) > 0;
    case Cause::uncorrected_ecc:
      return gpu.ecc_uncorrected || gpu.ecc_uncorrected_aggregate;
    case Cause::corrected_ecc_flood:
      return gpu.ecc_corrected || gpu.ecc_corrected_aggregate;
    case Cause::remap_failed:
      return gpu.remap_failed.has_value();
    case Cause::remap_pending:
      return gpu.remap_pending.has_value();
    case Cause::fewer_gpus:
      return host->gpus.has_value();
    case Cause::less_gpu_memory:
      return gpu.memory_bytes.has_value();
    case Cause::less_host_memory:
      return host->memory_bytes.has_value();
    case Cause::fewer_cpus:
      return host->cpus.has_value();
    case Cause::narrow_link:
      return gpu.link_width.has_value();
    case Cause::fewer_nvlinks:
      return gpu.active_nvlinks.has_value();
    case Cause::fewer_peers:
      return gpu.peers && !host->hides_gpus();
    case Cause::low_power_limit:
      return gpu.power_limit_watts.has_value();
    case Cause::throttled:
    case Cause::below_limit:
    case Cause::below_comparable_parts:
      break;
  }
  return (found != nullptr || finding.part == Part::socket_memory) &&
         std::ranges::any_of(evidence.coverage, [&](const HealthEvidence::Coverage& covered) {
           return covered.cause == finding.cause && covered.part == finding.part &&
                  covered.rank == gpu.rank && covered.gpu == gpu.ordinal;
         });
}

}  // namespace memstrata::judge
