#include "bench/judge/health.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>

#include "core/base/sizes.hpp"
#include "core/base/units.hpp"

// Judges what the driver and the system report of each GPU and host, by the references.
namespace memstrata::judge {
namespace {

using Findings = std::vector<HealthFinding>;
using Gpus = std::vector<const Gpu*>;

// What a part should have, and the words for whose amount that is.
struct Standard {
  double amount = 0;
  const char* owner = "";
  bool is_of_this_run = false;
};

std::string bytes_text(double bytes) {
  return format_bytes(static_cast<std::int64_t>(std::min(bytes, 1e18)));
}

// One DIMM of 48 is 2%, and a kernel's own share changes by less than that or than 1 GiB.
bool lacks_host_memory(double bytes, double expected) {
  return expected - bytes > std::max(0.015 * expected, std::min<double>(gib, 0.1 * expected));
}

// A new driver, or turning on ECC, takes less than a tenth.
bool lacks_gpu_memory(double bytes, double expected) { return bytes < 0.9 * expected; }

const Gpu* with_uuid(const std::vector<Gpu>& gpus, const std::string& uuid) {
  const auto found = std::ranges::find(gpus, uuid, &Gpu::uuid);
  return uuid.empty() || found == gpus.end() ? nullptr : &*found;
}

void check_uncorrected_errors(const Gpu& gpu, const Gpu& earlier, bool baseline_has_them,
                              Findings& findings) {
  const auto add = [&](std::string message) -> HealthFinding& {
    return findings.emplace_back(
        finding_on(gpu, Cause::uncorrected_ecc, Part::gpu_memory, std::move(message)));
  };
  const double total = gpu.ecc_uncorrected_aggregate.value_or(0);
  const Reading& before = earlier.ecc_uncorrected_aggregate;
  if (gpu.ecc_uncorrected > 0.0) {
    add(
        fmt::format("uncorrected ECC errors since the driver was loaded: {}; reset the GPU, and "
                    "replace it if they return",
                    *gpu.ecc_uncorrected));
  } else if (before && total > *before) {
    add(
        fmt::format("its uncorrected ECC errors rose from {} to {}; reset and test the GPU, and "
                    "then replace it or renew its baseline",
                    *before, total));
  } else if (total > 0 && !baseline_has_them && gpu.remapped_rows_uncorrected.value_or(0) == 0) {
    HealthFinding& finding =
        add(fmt::format("uncorrected ECC errors in its life, with no row remapped: {}; test the "
                        "GPU, and then replace it or make a baseline on it",
                        total));
    // They may be years old, and a card that remaps no rows retires pages, which are not read.
    if (total <= 2 || !gpu.remap_pending || before) finding.answer = Answer::cannot_tell;
  }
}

void check_corrected_errors(const Gpu& gpu, const Gpu& earlier, Findings& findings) {
  const auto add = [&](double count, const char* period) -> HealthFinding& {
    return findings.emplace_back(finding_on(
        gpu, Cause::corrected_ecc_flood, Part::gpu_memory,
        fmt::format("a flood of {} corrected ECC errors {}; reset the GPU, and replace it if they "
                    "go on",
                    count, period)));
  };
  const double total = gpu.ecc_corrected_aggregate.value_or(0);
  const Reading& before = earlier.ecc_corrected_aggregate;
  if (is_corrected_ecc_flood(gpu.ecc_corrected.value_or(0))) {
    add(*gpu.ecc_corrected, "since the driver was loaded");
  } else if (before && is_corrected_ecc_flood(total - *before)) {
    add(total - *before, "since an earlier run");
  } else if (!before && is_corrected_ecc_flood(total / 100) &&
             gpu.remapped_rows_corrected.value_or(0) == 0) {
    add(total, "in its life, with no row remapped").answer = Answer::cannot_tell;
  }
}

void check_errors(const Gpu& gpu, const References& references, Findings& findings) {
  const Gpu* const in_baseline =
      references.baseline != nullptr ? with_uuid(references.baseline->gpus, gpu.uuid) : nullptr;
  const Gpu* earlier = references.earlier_gpu ? references.earlier_gpu(gpu) : nullptr;
  static const Gpu unknown;
  if (earlier == nullptr) earlier = in_baseline != nullptr ? in_baseline : &unknown;
  const bool baseline_has_them = in_baseline != nullptr && in_baseline->ecc_uncorrected_aggregate >=
                                                               gpu.ecc_uncorrected_aggregate;
  check_uncorrected_errors(gpu, *earlier, baseline_has_them, findings);
  check_corrected_errors(gpu, *earlier, findings);
  if (gpu.remap_failed > 0.0) {
    findings.push_back(finding_on(gpu, Cause::remap_failed, Part::gpu_memory,
                                  "a row remap failed; replace the GPU"));
  }
  if (gpu.remap_pending > 0.0) {
    findings.push_back(finding_on(gpu, Cause::remap_pending, Part::gpu_memory,
                                  "a row remap is pending; reset the GPU"));
  }
}

// Holds each host and GPU against the first reference that knows: the baseline, then the peers
// elsewhere, and then the others of the same run.
class EquipmentChecker {
 public:
  EquipmentChecker(const HealthEvidence& evidence, const References& references, Findings& findings)
      : evidence_(evidence), references_(references), findings_(findings) {
    for (const Host& host : evidence.hosts) hosts_by_cpu_[host.cpu_model].push_back(&host);
    for (const Gpu& gpu : evidence.gpus) {
      gpus_by_host_[gpu.host].push_back(&gpu);
      if (!gpu.is_mig()) comparable_gpus_[group_of(gpu)].push_back(&gpu);
    }
  }

  void check() {
    const auto is_less = std::less<double>();
    const auto count = [](double amount) { return fmt::format("{}", amount); };
    check_hosts(Cause::fewer_gpus, &Host::gpus, is_less, count, "GPUs",
                "look for Xid errors in the kernel's log, and reseat the missing GPU");
    check_hosts(Cause::less_host_memory, &Host::memory_bytes, lacks_host_memory, bytes_text,
                "of memory", "look for a disabled DIMM in the firmware's log");
    check_hosts(Cause::fewer_cpus, &Host::cpus, is_less, count, "CPUs",
                "look for offline cores, and at the firmware's setting of SMT");
    for (const Host& host : evidence_.hosts) {
      const Gpus& gpus = gpus_by_host_[host.name];
      for (const Gpu* gpu : gpus) {
        if (gpu->is_mig()) continue;
        check_gpu_memory(*gpu, host);
        check_link(*gpu, host);
        check_power_limit(*gpu, host);
      }
      check_connections(host, gpus, Cause::fewer_nvlinks, &Gpu::active_nvlinks);
      check_connections(host, gpus, Cause::fewer_peers, &Gpu::peers);
    }
  }

 private:
  using Group = std::pair<std::string_view, int>;

  // Among several hosts only the GPUs in one place are comparable, since slots differ by design.
  Group group_of(const Gpu& gpu) const {
    return {gpu.model, evidence_.hosts.size() > 1 ? gpu.place : 0};
  }

  // A baseline specifies hosts with its CPU. Its number of GPUs also holds for those with its GPU.
  Reading in_baseline(const Host& host, Reading Host::*member) {
    if (references_.baseline == nullptr) return std::nullopt;
    const Run& baseline = *references_.baseline;
    const Gpus& gpus = gpus_by_host_[host.name];
    const bool same_gpu = !gpus.empty() && gpus.front()->model == baseline.device_model();
    Reading least;
    for (const Host& other : baseline.hosts) {
      if (other.cpu_model != host.cpu_model && !(member == &Host::gpus && same_gpu)) continue;
      if (other.*member && (!least || other.*member < least)) least = other.*member;
    }
    return least;
  }

  std::optional<Standard> standard_for(const Host& host, Reading Host::*member, const Host& usual) {
    if (const Reading amount = in_baseline(host, member)) return {{*amount, "the baseline has"}};
    const Host* const peer = references_.peer_host ? references_.peer_host(host) : nullptr;
    if (peer != nullptr && peer->*member) return {{*(peer->*member), "its peers have"}};
    if (usual.*member) return {{*(usual.*member), "the job's other hosts have", true}};
    return std::nullopt;
  }

  template <class Lacks, class Text>
  void check_hosts(Cause cause, Reading Host::*member, const Lacks& lacks, const Text& text,
                   const char* noun, const char* remedy) {
    for (const auto& [model, hosts] : hosts_by_cpu_) {
      const Host usual = usual_host(hosts);
      std::vector<std::size_t> by_this_run;
      for (const Host* host : hosts) {
        const auto standard = standard_for(*host, member, usual);
        if (!(host->*member) || !standard || !lacks(*(host->*member), standard->amount)) continue;
        if (standard->is_of_this_run) by_this_run.push_back(findings_.size());
        findings_.push_back(
            {.cause = cause,
             .rank = host->rank,
             .host = host->name,
             .message = fmt::format("it has {} {}, and {} {}; {}", text(*(host->*member)), noun,
                                    standard->owner, text(standard->amount), remedy)});
      }
      // So many hosts may have been built smaller.
      if (3 * by_this_run.size() <= hosts.size()) continue;
      for (const std::size_t index : by_this_run) findings_[index].answer = Answer::cannot_tell;
    }
  }

  // Takes the same card of the baseline, or else the least of those in the same place, or else the
  // least of its model. A job that sees only some GPUs numbers them in its own way.
  Reading in_baseline(const Gpu& gpu, const Host& host, Reading Gpu::*member) const {
    if (references_.baseline == nullptr) return std::nullopt;
    const auto order = [&](const Gpu& other) {
      const bool same_place = other.place == gpu.place && !host.hides_gpus();
      return std::tuple(other.model != gpu.model || !(other.*member),
                        gpu.uuid.empty() || other.uuid != gpu.uuid, !same_place, other.*member);
    };
    const std::vector<Gpu>& gpus = references_.baseline->gpus;
    const auto best = std::ranges::min_element(gpus, {}, order);
    return best != gpus.end() && best->model == gpu.model ? *best.*member : std::nullopt;
  }

  std::optional<Standard> standard_elsewhere(const Gpu& gpu, const Host& host,
                                             Reading Gpu::*member) const {
    if (const Reading amount = in_baseline(gpu, host, member))
      return {{*amount, "the baseline has"}};
    const Gpu* const peer = references_.peer_gpu ? references_.peer_gpu(gpu) : nullptr;
    if (peer != nullptr && peer->*member) return {{*(peer->*member), "its peers have"}};
    return std::nullopt;
  }

  // Within a run the best GPU is the standard, if at least two have the reading.
  std::optional<Standard> standard_for(const Gpu& gpu, const Host& host, Reading Gpu::*member) {
    if (const auto standard = standard_elsewhere(gpu, host, member)) return standard;
    const auto is_member = [member](const auto& entry) { return entry.first == member; };
    auto& known = best_readings_[group_of(gpu)];
    auto best = std::ranges::find_if(known, is_member);
    if (best == known.end()) {
      std::vector<double> amounts;
      for (const Gpu* other : comparable_gpus_[group_of(gpu)]) {
        if (other->*member) amounts.push_back(*(other->*member));
      }
      best =
          known.emplace(best, member, amounts.size() > 1 ? std::ranges::max(amounts) : Reading());
    }
    if (!best->second) return std::nullopt;
    return {{*best->second, "other GPUs have", true}};
  }

  void check_gpu_memory(const Gpu& gpu, const Host& host) {
    if (!gpu.memory_bytes) return;
    const auto standard = standard_for(gpu, host, &Gpu::memory_bytes);
    if (!standard || !lacks_gpu_memory(*gpu.memory_bytes, standard->amount)) return;
    findings_.push_back(finding_on(
        gpu, Cause::less_gpu_memory, Part::gpu_memory,
        fmt::format("it has {}, and {} {}; check the GPU's model and mode, or replace it",
                    bytes_text(*gpu.memory_bytes), standard->owner, bytes_text(standard->amount))));
  }

  // In a virtual machine the driver reports the card's best link, which its slot may never reach.
  void check_link(const Gpu& gpu, const Host& host) {
    if (!gpu.link_generation || !gpu.link_width) return;
    const auto expected = [&](Reading Gpu::*member, Reading most) {
      const auto standard = standard_for(gpu, host, member);
      if (standard && !standard->is_of_this_run) return standard->amount;
      const double best = most.value_or(*(gpu.*member));
      return standard ? std::min(standard->amount, best) : best;
    };
    const double generation = expected(&Gpu::link_generation, gpu.max_link_generation);
    const double width = expected(&Gpu::link_width, gpu.max_link_width);
    if (*gpu.link_generation >= generation && *gpu.link_width >= width) return;
    findings_.push_back(finding_on(
        gpu, Cause::narrow_link, Part::link,
        fmt::format("under load it is PCIe {} x{}, not {} x{}; reseat the GPU, or give a baseline "
                    "with such a link if it is so by design",
                    *gpu.link_generation, *gpu.link_width, generation, width)));
  }

  void check_power_limit(const Gpu& gpu, const Host& host) {
    if (!gpu.power_limit_watts || !gpu.default_power_limit_watts) return;
    const double watts = *gpu.power_limit_watts;
    const double usual = *gpu.default_power_limit_watts;
    if (watts >= 0.8 * usual) return;
    const auto standard = standard_for(gpu, host, &Gpu::power_limit_watts);
    const bool is_shared = standard && watts >= 0.95 * standard->amount;
    // One command caps all GPUs of a host, so their agreement does not excuse a very low limit.
    const bool only_this_host = standard && standard->is_of_this_run && evidence_.hosts.size() == 1;
    if (is_shared && (!only_this_host || watts >= 0.5 * usual)) return;
    findings_.push_back(finding_on(
        gpu, Cause::low_power_limit, Part::gpu,
        fmt::format("its power limit is {:.0f} W, and the default {:.0f} W; raise it with "
                    "nvidia-smi -pl, or give a baseline with this limit if the site caps its GPUs",
                    watts, usual)));
    if (is_shared) findings_.back().answer = Answer::cannot_tell;
  }

  // Bridges join cards in pairs, and the other cards of such a host have no active link by design.
  static bool may_lack_a_bridge(const Gpu& gpu, const Gpus& gpus, Reading Gpu::*member) {
    const auto linked =
        std::ranges::count_if(gpus, [](auto* any) { return any->active_nvlinks > 0.0; });
    const bool only_pairs = std::ranges::none_of(gpus, [](auto* any) { return any->peers > 1.0; });
    return gpu.active_nvlinks == 0.0 && linked > 0 && linked % 2 == 0 &&
           (member == &Gpu::active_nvlinks || only_pairs);
  }

  // A GPU cannot address those that the job does not see, or that the host has lost.
  double unseen_peers(const Host& host, const Standard& standard) {
    if (standard.is_of_this_run) return 0;
    Reading visible = in_baseline(host, &Host::visible_gpus);
    const Host* const peer = references_.peer_host ? references_.peer_host(host) : nullptr;
    if (!visible && peer != nullptr) visible = peer->visible_gpus;
    const double there = visible.value_or(standard.amount + 1);
    return std::max(there - host.visible_gpus.value_or(there), 0.0);
  }

  // A GPU that loses its connections takes one from each of its peers too. So where some GPUs have
  // fewer than the host's usual number, only those are named.
  void check_connections(const Host& host, const Gpus& gpus, Cause cause, Reading Gpu::*member) {
    const Reading usual = usual_gpu(gpus).*member;
    Findings found;
    Findings below_usual;
    for (const Gpu* gpu : gpus) {
      if (!(gpu->*member) || gpu->is_mig()) continue;
      const double own = *(gpu->*member);
      auto standard = standard_elsewhere(*gpu, host, member);
      if (!standard) {
        if (may_lack_a_bridge(*gpu, gpus, member) && evidence_.hosts.size() == 1) continue;
        standard = standard_for(*gpu, host, member);
      }
      if (!standard) continue;
      const bool of_peers = cause == Cause::fewer_peers;
      if (own >= standard->amount - (of_peers ? unseen_peers(host, *standard) : 0)) continue;
      HealthFinding finding = finding_on(
          *gpu, cause, Part::peer_link,
          fmt::format("it has {} {}, and {} {}; check nvidia-smi nvlink -s and Fabric Manager's "
                      "log, and reset the GPU",
                      own, of_peers ? "addressable peers" : "active NVLinks", standard->owner,
                      standard->amount));
      if (standard->is_of_this_run && host.hides_gpus()) finding.answer = Answer::cannot_tell;
      (own < usual ? below_usual : found).push_back(std::move(finding));
    }
    std::ranges::move(below_usual.empty() ? found : below_usual, std::back_inserter(findings_));
  }

  const HealthEvidence& evidence_;
  const References& references_;
  Findings& findings_;
  std::map<std::string_view, std::vector<const Host*>> hosts_by_cpu_;
  std::map<std::string_view, Gpus> gpus_by_host_;
  std::map<Group, Gpus> comparable_gpus_;
  std::map<Group, std::vector<std::pair<Reading Gpu::*, Reading>>> best_readings_;
};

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
                           Findings& findings) {
  const auto subject = [](const HealthEvidence& owner, const HealthFinding& finding) {
    const Gpu* const gpu = gpu_of_finding(owner, finding);
    const bool by_place = gpu != nullptr && finding.cause == Cause::below_comparable_parts;
    return std::tuple(finding.cause, finding.part, by_place ? gpu->place : 0);
  };
  std::set<std::tuple<Cause, Part, int>> in_baseline;
  if (baseline != nullptr && !evidence.findings.empty()) {
    const HealthEvidence expected(*baseline);
    for (const HealthFinding& finding : expected.findings)
      in_baseline.insert(subject(expected, finding));
  }
  for (HealthFinding finding : evidence.findings) {
    if (!in_baseline.empty() && in_baseline.contains(subject(evidence, finding))) {
      if (finding.answer == Answer::cannot_tell) continue;
      const bool of_link = is_link(finding.part);
      if (of_link && finding.cause == Cause::below_comparable_parts) continue;
      if (of_link) finding.answer = Answer::cannot_tell;
      finding.message += "; the baseline shows the same";
    }
    findings.push_back(std::move(finding));
  }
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
  const std::string card = Gpu{.ordinal = gpu}.name();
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
          .message = std::move(message)};
}

Findings check_health(const HealthEvidence& evidence, const References& references) {
  Findings findings;
  for (const Host& host : evidence.hosts) {
    if (host.cuda_error.empty()) continue;
    findings.push_back({.cause = Cause::cuda_error,
                        .rank = host.rank,
                        .host = host.name,
                        .message = fmt::format("its GPUs are listed, but CUDA cannot start: {}; "
                                               "check the driver and Fabric Manager",
                                               host.cuda_error)});
  }
  for (const Gpu& gpu : evidence.gpus) check_errors(gpu, references, findings);
  EquipmentChecker(evidence, references, findings).check();
  add_findings_of_cases(evidence, references.baseline, findings);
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
