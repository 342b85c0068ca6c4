#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "bench/judge/baseline.hpp"
#include "bench/judge/health.hpp"
#include "bench/judge/text.hpp"
#include "core/base/sizes.hpp"

// Judges what the driver and the system report of each GPU and host, by the references.
namespace memstrata::judge {
namespace {

using Findings = std::vector<HealthFinding>;
using Gpus = std::vector<const Gpu*>;
using Group = std::pair<std::string_view, int>;  // It is a model of GPU and a place.

// What a part should have, and the words for whose amount that is.
struct Standard {
  double amount = 0;
  const char* owner = "";
  bool is_of_this_run = false;
};

// Sizes that are compared have one unit.
std::string bytes_text(double bytes) { return fmt::format("{:.1f} GiB", bytes / gib); }

std::string count_text(double count, std::string_view noun) {
  return counted(static_cast<std::size_t>(std::min(count, 1e18)), noun);
}

// One DIMM of 48 is 2%, and a kernel's own share changes by less than that or than 1 GiB.
bool lacks_host_memory(double bytes, double expected) {
  return expected - bytes > std::max(0.015 * expected, std::min<double>(gib, 0.1 * expected));
}

// A new driver, or turning on ECC, takes less than a tenth.
bool lacks_gpu_memory(double bytes, double expected) { return bytes < 0.9 * expected; }

// What a baseline says of each kind of host and GPU. Where several are of one kind, the least
// equipped counts. Without a baseline it says nothing.
class Specification {
 public:
  explicit Specification(const Run* baseline) {
    if (baseline == nullptr) return;
    std::map<std::string_view, std::vector<const Host*>> hosts;
    for (const Host& host : baseline->hosts) hosts[host.cpu_model].push_back(&host);
    for (const auto& [model, alike] : hosts) hosts_[model] = least_host(alike);
    has_places_ = has_places(*baseline, 0);
    std::map<Group, Gpus> gpus;
    for (const Gpu& gpu : baseline->gpus) {
      if (!gpu.uuid.empty()) cards_.emplace(gpu.uuid, &gpu);
      for (const int place : {gpu.place, any_place}) gpus[{gpu.model, place}].push_back(&gpu);
    }
    for (const auto& [group, alike] : gpus) gpus_[group] = least_gpu(alike);
  }

  // Returns the baseline's GPU of the same UUID, or null.
  const Gpu* same_card(const Gpu& gpu) const {
    const auto found = cards_.find(gpu.uuid);
    return found == cards_.end() ? nullptr : found->second;
  }

  Reading of(const Gpu& gpu, const Host& host, Reading Gpu::*member) const {
    const Gpu* const card = same_card(gpu);
    if (card != nullptr && card->*member) return card->*member;
    for (const int place : {has_places_ && !host.hides_gpus() ? gpu.place : any_place, any_place}) {
      const auto found = gpus_.find({gpu.model, place});
      if (found != gpus_.end() && found->second.*member) return found->second.*member;
    }
    return std::nullopt;
  }

  // A baseline specifies the hosts with its CPU. Its number of GPUs also holds for the others that
  // have its model of GPU.
  Reading of(const Host& host, const Gpus& gpus, Reading Host::*member) const {
    if (const auto found = hosts_.find(host.cpu_model); found != hosts_.end()) {
      return found->second.*member;
    }
    const bool counts_gpus = member == &Host::gpus || member == &Host::visible_gpus;
    const bool same_gpu = !gpus.empty() && gpus_.contains({gpus.front()->model, any_place});
    return counts_gpus && same_gpu ? hosts_.begin()->second.*member : std::nullopt;
  }

 private:
  static constexpr int any_place = -1;

  bool has_places_ = true;
  std::map<std::string_view, Host> hosts_;  // The keys are models of CPU.
  std::map<Group, Gpu> gpus_;
  std::map<std::string_view, const Gpu*> cards_;
};

// Holds each host and GPU against the first reference that knows: the baseline, then the peers
// elsewhere, and then the others of the same run.
class EquipmentChecker {
 public:
  EquipmentChecker(const HealthEvidence& evidence, const Specification& baseline,
                   const References& references, Findings& findings)
      : evidence_(evidence), baseline_(baseline), references_(references), findings_(findings) {
    std::map<Group, Gpus> comparable;
    for (const Host& host : evidence.hosts) hosts_by_cpu_[host.cpu_model].push_back(&host);
    for (const Gpu& gpu : evidence.gpus) {
      gpus_by_host_[gpu.host].push_back(&gpu);
      if (!gpu.is_mig()) comparable[group_of(gpu)].push_back(&gpu);
    }
    for (const auto& [group, gpus] : comparable) best_of_run_[group] = greatest_gpu(gpus);
  }

  void check() {
    const auto is_less = std::less<double>();
    const auto count_of = [](const char* noun) {
      return [noun](double count) { return count_text(count, noun); };
    };
    const auto of_memory = [](double bytes) { return bytes_text(bytes) + " of memory"; };
    check_hosts(Cause::fewer_gpus, &Host::gpus, is_less, count_of("GPU"),
                "look for Xid errors in the kernel's log, and reseat the missing GPU");
    check_hosts(Cause::less_host_memory, &Host::memory_bytes, lacks_host_memory, of_memory,
                "look for a disabled DIMM in the firmware's log");
    check_hosts(Cause::fewer_cpus, &Host::cpus, is_less, count_of("CPU"),
                "look for offline cores, and at the firmware's setting of SMT");
    for (const Host& host : evidence_.hosts) {
      const Gpus& gpus = gpus_by_host_[host.name];
      for (const Gpu* gpu : gpus) {
        if (gpu->is_mig()) continue;
        check_gpu_memory(*gpu, host);
        check_link(*gpu, host);
        check_power_limit(*gpu, host);
      }
      const std::size_t before = findings_.size();
      check_connections(host, gpus, Cause::fewer_nvlinks, &Gpu::active_nvlinks);
      check_connections(host, gpus, Cause::fewer_peers, &Gpu::peers);
      if (findings_.size() > before) continue;
      for (const Gpu* gpu : gpus) doubt_connections(*gpu, host);
    }
  }

 private:
  // Among several hosts only the GPUs in one place are comparable, since slots differ by design.
  Group group_of(const Gpu& gpu) const {
    return {gpu.model, evidence_.hosts.size() > 1 ? gpu.place : 0};
  }

  std::optional<Standard> standard_for(const Host& host, Reading Host::*member, const Host& usual) {
    if (const Reading amount = baseline_.of(host, gpus_by_host_[host.name], member))
      return {{*amount, "the baseline has"}};
    const Host* const peer = references_.peer_host ? references_.peer_host(host) : nullptr;
    if (peer != nullptr && peer->*member) return {{*(peer->*member), "its peers have"}};
    if (usual.*member) return {{*(usual.*member), "the job's other hosts have", true}};
    return std::nullopt;
  }

  template <class Lacks, class Text>
  void check_hosts(Cause cause, Reading Host::*member, const Lacks& lacks, const Text& text,
                   const char* remedy) {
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
             .message = fmt::format("it has {}, and {} {}; {}", text(*(host->*member)),
                                    standard->owner, text(standard->amount), remedy)});
      }
      // So many hosts may have been built smaller.
      if (3 * by_this_run.size() <= hosts.size()) continue;
      for (const std::size_t index : by_this_run) findings_[index].answer = Answer::cannot_tell;
    }
  }

  std::optional<Standard> standard_elsewhere(const Gpu& gpu, const Host& host,
                                             Reading Gpu::*member) const {
    if (const Reading amount = baseline_.of(gpu, host, member))
      return {{*amount, "the baseline has"}};
    if (!references_.peer_gpu) return std::nullopt;
    const Reading amount = in_its_place(gpu, host, member, references_.peer_gpu);
    return amount ? std::optional<Standard>({*amount, "its peers have"}) : std::nullopt;
  }

  // Returns the reading of the GPU that `find` returns for this one. If the job sees only some of
  // the host's GPUs, it could be in any place, so the least counts.
  template <class Find>
  static Reading in_its_place(Gpu gpu, const Host& host, Reading Gpu::*member, const Find& find) {
    constexpr double most_gpus = 64;
    const int first = host.hides_gpus() ? 0 : gpu.place;
    const int end =
        host.hides_gpus() ? static_cast<int>(std::min(*host.gpus, most_gpus)) : first + 1;
    Gpus found;
    for (gpu.place = first; gpu.place < end; ++gpu.place) {
      if (const Gpu* const other = find(gpu)) found.push_back(other);
    }
    return least_gpu(found).*member;
  }

  // Within a run the best GPU is the standard.
  std::optional<Standard> standard_for(const Gpu& gpu, const Host& host,
                                       Reading Gpu::*member) const {
    if (const auto standard = standard_elsewhere(gpu, host, member)) return standard;
    const Reading amount = in_its_place(gpu, host, member, [this](const Gpu& placed) {
      const auto best = best_of_run_.find(group_of(placed));
      return best == best_of_run_.end() ? nullptr : &best->second;
    });
    return amount ? std::optional<Standard>({*amount, "other GPUs have", true}) : std::nullopt;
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
    double generation = expected(&Gpu::link_generation, gpu.max_link_generation);
    double width = expected(&Gpu::link_width, gpu.max_link_width);
    const bool is_shared = *gpu.link_generation >= generation && *gpu.link_width >= width;
    if (is_shared) {
      // Few slots are built this narrow, so only a baseline can vouch for one.
      generation = gpu.max_link_generation.value_or(*gpu.link_generation);
      width = gpu.max_link_width.value_or(*gpu.link_width);
      const bool is_plausible =
          *gpu.link_generation + 1 >= generation && 2 * *gpu.link_width >= width;
      if (is_plausible || baseline_.of(gpu, host, &Gpu::link_width)) return;
    }
    findings_.push_back(finding_on(
        gpu, Cause::narrow_link, Part::link,
        fmt::format("under load it is PCIe {} x{}, not {} x{}; reseat the GPU, or give a baseline "
                    "with such a link if it is so by design",
                    *gpu.link_generation, *gpu.link_width, generation, width)));
    if (is_shared) findings_.back().answer = Answer::cannot_tell;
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
  bool may_lack_a_bridge(const Gpu& gpu, const Gpus& gpus, Reading Gpu::*member) const {
    if (evidence_.nvlink_meshes.contains(gpu.host)) return false;
    const auto linked =
        std::ranges::count_if(gpus, [](auto* any) { return any->active_nvlinks > 0.0; });
    const bool only_pairs = std::ranges::none_of(gpus, [](auto* any) { return any->peers > 1.0; });
    return gpu.active_nvlinks == 0.0 && linked > 0 && linked % 2 == 0 &&
           (member == &Gpu::active_nvlinks || only_pairs);
  }

  // A GPU cannot address those that the job does not see or cannot use, or that the host has lost.
  double unseen_peers(const Host& host, const Standard& standard) {
    const auto unusable = static_cast<double>(evidence_.unusable_gpus.count(host.name));
    if (standard.is_of_this_run) return unusable;
    Reading visible = baseline_.of(host, gpus_by_host_[host.name], &Host::visible_gpus);
    const Host* const peer = references_.peer_host ? references_.peer_host(host) : nullptr;
    if (!visible && peer != nullptr) visible = peer->visible_gpus;
    const double there = visible.value_or(standard.amount + 1);
    return unusable + std::max(there - host.visible_gpus.value_or(there), 0.0);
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
          fmt::format("it has {}, and {} {}; check nvidia-smi nvlink -s and Fabric Manager's "
                      "log, and reset the GPU",
                      count_text(own, of_peers ? "addressable peer" : "active NVLink"),
                      standard->owner, standard->amount));
      if (standard->is_of_this_run && host.hides_gpus()) finding.answer = Answer::cannot_tell;
      (own < usual ? below_usual : found).push_back(std::move(finding));
    }
    std::ranges::move(below_usual.empty() ? found : below_usual, std::back_inserter(findings_));
  }

  // GPUs may agree because all have lost the same. A card without a bridge has no active link, and
  // one with a bridge may use only 12 of its 18.
  void doubt_connections(const Gpu& gpu, const Host& host) {
    const double active = gpu.active_nvlinks.value_or(0);
    if (active == 0 || gpu.is_mig()) return;
    const auto doubt = [&](Cause cause, const std::string& reading) {
      findings_.push_back(finding_on(gpu, cause, Part::peer_link,
                                     reading + "; check nvidia-smi nvlink -s and Fabric Manager's "
                                               "log, or give a baseline if it is so by design"));
      findings_.back().answer = Answer::cannot_tell;
    };
    const double links = gpu.nvlinks.value_or(active);
    const bool may_be_bridged =
        !evidence_.nvlink_meshes.contains(host.name) && 3 * active >= 2 * links;
    if (active < links && !may_be_bridged && !baseline_.of(gpu, host, &Gpu::active_nvlinks)) {
      doubt(Cause::fewer_nvlinks, fmt::format("it uses only {} of its {} NVLinks", active, links));
    }
    const bool has_others = host.visible_gpus > 1.0 && !host.hides_gpus() &&
                            !evidence_.unusable_gpus.contains(host.name);
    if (gpu.peers == 0.0 && has_others && !baseline_.of(gpu, host, &Gpu::peers)) {
      doubt(Cause::fewer_peers, "its NVLinks are active, but it can address no other GPU");
    }
  }

  const HealthEvidence& evidence_;
  const Specification& baseline_;
  const References& references_;
  Findings& findings_;
  std::map<std::string_view, std::vector<const Host*>> hosts_by_cpu_;
  std::map<std::string_view, Gpus> gpus_by_host_;
  std::map<Group, Gpu> best_of_run_;
};

}  // namespace

Findings check_readings(const HealthEvidence& evidence, const References& references) {
  Findings findings;
  for (const Host& host : evidence.hosts) {
    if (host.cuda_error.empty()) continue;
    // If CUDA could count the GPUs, it was the context on one of them that failed.
    const char* const suspects =
        host.visible_gpus > 0.0 ? "the GPU that bench started on, which is the first visible one "
                                  "unless --device or a launcher chose another, and then the driver"
                                : "the driver and Fabric Manager";
    findings.push_back({.cause = Cause::cuda_error,
                        .rank = host.rank,
                        .host = host.name,
                        .message = fmt::format("its GPUs are listed, but CUDA cannot start: {}; "
                                               "check {}",
                                               host.cuda_error, suspects)});
  }
  const Specification baseline(references.baseline);
  for (const Gpu& gpu : evidence.gpus)
    check_errors(gpu, baseline.same_card(gpu), references, findings);
  EquipmentChecker(evidence, baseline, references, findings).check();
  return findings;
}

}  // namespace memstrata::judge
