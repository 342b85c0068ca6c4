#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "bench/judge/baseline.hpp"
#include "bench/judge/health.hpp"
#include "bench/judge/matching.hpp"
#include "bench/judge/text.hpp"

// Finds what the cases of a run show of its parts: throttling, and rates far below a known limit or
// below those of comparable parts.
namespace memstrata::judge {
namespace {

// These are shares of a limit, or of a comparable part's speed. A measurement below `suspect` needs
// a second case or three repetitions to confirm it, and one below `certain` needs nothing more.
struct Thresholds {
  double suspect;
  double certain;
};

// Sound parts reach 86% of a GPU's peak, and 60% of a PCIe link's.
Thresholds thresholds_to_limit(Part part) {
  if (part == Part::gpu_memory) return {0.55, 0.55};
  return is_link(part) ? Thresholds{0.4, 0.3} : Thresholds{0.3, 0.2};
}

// Cards of one model differ by 5%. A PCIe link's rate varies by 22% from run to run, mostly with
// the host's memory, which a copy over NVLink does not touch.
Thresholds thresholds_to_comparable_parts(Part part, bool by_nvlink) {
  if (by_nvlink) return {0.8, 0.67};
  return is_link(part) ? Thresholds{0.67, 0.55} : Thresholds{0.85, 0.85};
}

// One rank's result of one case.
struct Observation {
  const CaseResult* result;
  int rank;
  const Gpu* gpu;                  // It is null on the host.
  const Gpu* other_end = nullptr;  // This is the peer of a copy, if that is known.

  const RankResult& own() const { return result->ranks[rank]; }
  const Sample& sample() const { return *own().sample; }
  double speed(double value) const { return result->metric.higher_is_better ? value : 1 / value; }
  double speed() const { return speed(sample().median); }
  double best_speed() const { return std::max(speed(sample().least), speed(sample().most)); }
  std::string text() const { return quantity_text(sample().median, result->metric); }
};

// How one observation compares with a limit, or with comparable parts.
struct Comparison {
  Observation observation;
  bool is_slow = false;
  bool is_certain = false;
  std::string doubt;  // This says what else could explain a slow one.
  std::string text;
};

Comparison compare(const Observation& observation, double reference, Thresholds thresholds) {
  const double share = observation.speed() / reference;
  const bool always_slow = observation.sample().repetitions >= 3 &&
                           observation.best_speed() < thresholds.suspect * reference;
  return {observation, share < thresholds.suspect, share < thresholds.certain || always_slow};
}

const char* remedy_for(Part part) {
  if (part == Part::link) return "check its slot, riser and PCIe switch, and the IOMMU's mode";
  if (part == Part::peer_link) return "check its NVLinks, or ACS on its PCIe switch";
  if (part == Part::socket_memory) return "check the DIMMs and their speed in the firmware";
  return "check its clocks with nvidia-smi, and reset or replace it";
}

class CaseExaminer {
 public:
  CaseExaminer(const Run& run, HealthEvidence& evidence) : run_(run), evidence_(evidence) {
    for (const Gpu& gpu : run.gpus) {
      if (gpu.ordinal) gpus_by_ordinal_.try_emplace({gpu.host, *gpu.ordinal}, &gpu);
    }
  }

  void examine() {
    find_nvlink_partners();
    find_unusable_gpus();
    std::vector<Comparison> with_limits;
    std::map<std::string, std::vector<Observation>> comparable;
    for (const CaseResult& result : run_.cases) {
      const std::string key = run_.gpus.size() > 1 ? comparison_key(result) : "";
      for (int rank = 0; rank < std::ssize(result.ranks); ++rank) {
        const Observation observation = observe(result, rank);
        check_throttling(observation);
        if (!shows_its_part(observation)) continue;
        if (is_bound_by_its_limit(observation)) {
          with_limits.push_back(compare_with_limit(observation));
        }
        if (key.empty() || observation.gpu == nullptr) continue;
        if (const auto group = group_of(observation))
          comparable[key + *group].push_back(observation);
      }
    }
    conclude(Cause::below_limit, with_limits);
    std::vector<Comparison> with_each_other;
    for (const auto& [key, group] : comparable) compare_with_each_other(group, with_each_other);
    conclude(Cause::below_comparable_parts, with_each_other);
  }

 private:
  // A cause, and the part that it is found in.
  using Subject = std::tuple<Cause, Part, int, const Gpu*, std::optional<int>>;

  Observation observe(const CaseResult& result, int rank) const {
    Observation observation{&result, rank, run_.gpu_of(result, rank)};
    if (result.part != Part::peer_link || observation.gpu == nullptr) return observation;
    std::optional<int> peer = result.peer;
    if (run_.used_mpi() && result.axis("peer") == nullptr) peer = next_peer(*observation.gpu);
    const auto found = gpus_by_ordinal_.find({observation.gpu->host, peer.value_or(-1)});
    if (found != gpus_by_ordinal_.end()) observation.other_end = found->second;
    return observation;
  }

  // A job's rows do not name each rank's peer, which is the next GPU that it can address.
  std::optional<int> next_peer(const Gpu& gpu) const {
    std::optional<int> next;
    const auto order = [&gpu](int peer) { return std::pair(peer < gpu.ordinal, peer); };
    for (const Fact& entry : run_.ranks[gpu.rank].facts["gpu_peers"].list()) {
      const std::optional<int> peer = ordinal_in(entry);
      if (peer && (!next || order(*peer) < order(*next))) next = peer;
    }
    return next;
  }

  // A job's rows do not tell each rank's path, but no copy over PCIe is faster than its link.
  static bool surely_crosses_nvlink(const Observation& copy) {
    if (!copy.result->path.empty()) return copy.result->path.starts_with("NVLink");
    if (copy.other_end == nullptr || !copy.own().sample || !copy.result->is_rate()) return false;
    const Reading pcie =
        pcie_bytes_per_second(copy.gpu->max_link_generation, copy.gpu->max_link_width);
    return copy.result->saturates && pcie && copy.speed() > *pcie;
  }

  void find_nvlink_partners() {
    for (const CaseResult& result : run_.cases) {
      if (result.part != Part::peer_link) continue;
      for (int rank = 0; rank < std::ssize(result.ranks); ++rank) {
        const Observation copy = observe(result, rank);
        if (copy.other_end == nullptr || !surely_crosses_nvlink(copy)) continue;
        const bool by_switch = result.path == "NVLink";
        for (const auto& [gpu, other] :
             {std::pair(copy.gpu, copy.other_end), {copy.other_end, copy.gpu}}) {
          const Gpu* const first = nvlink_partners_.try_emplace(gpu, other).first->second;
          if (by_switch || first->ordinal != other->ordinal)
            evidence_.nvlink_meshes.insert(gpu->host);
        }
      }
    }
  }

  // In a job, only a row of NVLink copies has a limit. A rank's copy is one of those if its GPU
  // addresses all others, and no bridge leads elsewhere from either end.
  bool crosses_nvlink(const Observation& copy) const {
    if (copy.result->part != Part::peer_link) return false;
    if (!run_.used_mpi()) return surely_crosses_nvlink(copy);
    if (!copy.result->limit || copy.other_end == nullptr) return false;
    const Host& host = run_.hosts[run_.ranks[copy.rank].host_index];
    const auto is_joined = [&](const Gpu* gpu, const Gpu* other) {
      const auto partner = nvlink_partners_.find(gpu);
      return gpu->active_nvlinks > 0.0 && gpu->peers.value_or(0) + 1 >= host.visible_gpus &&
             (evidence_.nvlink_meshes.contains(host.name) || partner == nvlink_partners_.end() ||
              partner->second == other);
    };
    return is_joined(copy.gpu, copy.other_end) && is_joined(copy.other_end, copy.gpu);
  }

  void find_unusable_gpus() {
    std::map<const Gpu*, std::set<Status>> statuses;
    for (const CaseResult& result : run_.cases) {
      for (int rank = 0; rank < std::ssize(result.ranks); ++rank) {
        const Gpu* const gpu = run_.gpu_of(result, rank);
        if (gpu != nullptr) statuses[gpu].insert(result.ranks[rank].status);
      }
    }
    for (const auto& [gpu, seen] : statuses) {
      if (seen.contains(Status::failed) || !seen.contains(Status::passed)) {
        evidence_.unusable_gpus.insert(gpu->host);
      }
    }
  }

  // The path to a farther node may be narrower than the GPU's own link.
  bool is_bound_by_its_limit(const Observation& observation) const {
    const CaseResult& result = *observation.result;
    if (result.part == Part::peer_link && run_.used_mpi()) return crosses_nvlink(observation);
    return result.limit &&
           (result.part != Part::link || result.path.empty() || result.path == "nearest node");
  }

  static bool shows_its_part(const Observation& observation) {
    const CaseResult& result = *observation.result;
    return observation.own().sample && result.credible() &&
           result.counter("shrunk_into_cache") == 0 &&
           (observation.gpu == nullptr || !observation.gpu->is_mig());
  }

  void check_throttling(const Observation& observation) {
    constexpr std::uint32_t slowdown = 0x8;
    constexpr std::uint32_t heat = 0x20 | 0x40;
    constexpr std::uint32_t power_brake = 0x80;
    const std::uint32_t mask = observation.own().throttle_reasons.value_or(0);
    const CaseResult& result = *observation.result;
    if (run_.gpus.empty() || (mask == 0 && !result.counters.contains("throttled"))) return;
    const Gpu& gpu = observation.gpu != nullptr ? *observation.gpu : run_.gpus[observation.rank];
    const Subject subject{Cause::throttled, Part::gpu, gpu.rank, &gpu, std::nullopt};
    cover(subject);
    if ((mask & (slowdown | heat | power_brake | unknown_throttle_reason)) == 0) return;
    std::string message = "its clock was held down, and the result does not say why";
    if ((mask & heat) != 0) {
      message = fmt::format("it was thermally throttled{}; check its cooling",
                            gpu.celsius ? fmt::format(", and ended at {:g} C", *gpu.celsius) : "");
    } else if ((mask & (slowdown | power_brake)) != 0) {
      message = "a hardware slowdown throttled it; check its power supply and cooling";
    }
    report(subject, observation, mask != unknown_throttle_reason, std::move(message));
  }

  // Returns a fault of the measurement that could make a sound part look slow.
  std::string doubt_about(const Observation& observation) const {
    const bool flagged = !run_.used_mpi() && observation.result->median("disturbed") > 0;
    if (flagged || observation.sample().waited > disturbing_share) return "other work disturbed it";
    if (!run_.optimized()) return "this build is not optimized";
    const Fact& variables = run_.context["runtime_variables"];
    if (run_.context["kokkos_tool_loaded"].boolean() == true ||
        !variables["CUDA_INJECTION64_PATH"].is_null()) {
      return "a profiler was loaded";
    }
    if (!variables["CUDA_MPS_ACTIVE_THREAD_PERCENTAGE"].is_null()) return "MPS limited the process";
    return "";
  }

  // A row has the median state of the ranks' links, and each rank's own may differ from that.
  double limit_of(const Observation& observation) const {
    const CaseResult& result = *observation.result;
    if (result.part != Part::link || !run_.used_mpi() || observation.gpu == nullptr) {
      return *result.limit;
    }
    return pcie_bytes_per_second(observation.gpu->link_generation, observation.gpu->link_width)
        .value_or(*result.limit);
  }

  // The ranks of a host run at once, so they share its memory, and may share its PCIe switches.
  Comparison compare_with_limit(const Observation& observation) const {
    const Part part = observation.result->part;
    const bool is_own = part == Part::gpu_memory || part == Part::peer_link;
    const int sharers = is_own ? 1 : run_.ranks[observation.rank].ranks_on_host;
    const double limit = limit_of(observation);
    const Thresholds thresholds = thresholds_to_limit(part);
    Comparison comparison = compare(observation, limit / sharers, thresholds);
    // Two GPUs on one switch are common, and more are rare.
    if (!comparison.is_slow && part == Part::link && sharers > 2) {
      comparison = compare(observation, limit / 2, thresholds);
      comparison.doubt = "several ranks may share its PCIe switch";
    }
    if (!comparison.is_slow) return comparison;
    comparison.text = fmt::format("{} is only {:.0f}% of its limit of {}", observation.text(),
                                  100 * observation.speed() / limit,
                                  quantity_text(limit, observation.result->metric));
    return comparison;
  }

  // Returns an empty key for a case that sound parts need not agree in.
  std::string comparison_key(const CaseResult& result) const {
    if (result.is_launch_bound() || result.axis("traffic") != nullptr) return "";
    const bool of_cache_level =
        std::ranges::find(result.axes, Freedom::cache, &AxisValue::freedom) != result.axes.end();
    const bool is_steady = result.part == Part::gpu_memory ||
                           (result.part == Part::cores && of_cache_level) ||
                           (result.part == Part::link && result.saturates) ||
                           (result.part == Part::peer_link && (result.peer || run_.used_mpi()));
    const bool is_speed = result.is_rate() || result.metric.unit == "ns";
    return is_steady && is_speed ? comparable_key(result) : "";
  }

  // Tells apart the parts that differ by design though they run one case.
  std::optional<std::string> group_of(const Observation& observation) const {
    const CaseResult& result = *observation.result;
    const Gpu& gpu = *observation.gpu;
    std::string group = '\n' + gpu.model;
    if (result.part == Part::link) {
      group += fmt::format(" {} x{}", gpu.link_generation.value_or(0), gpu.link_width.value_or(0));
    }
    if (!is_link(result.part)) return group;
    if (run_.used_mpi() && crosses_nvlink(observation)) group += " NVLink";
    if (run_.hosts.size() > 1) {
      return fmt::format("{} place {} of {}", group, gpu.place, run_.ranks[gpu.rank].ranks_on_host);
    }
    if (result.part == Part::link || crosses_nvlink(observation)) return group;
    // A job's rows do not tell one kind of PCIe path from another.
    if (run_.used_mpi()) return std::nullopt;
    if (!result.path.empty()) return group;
    const int peer = result.peer.value_or(0);
    return fmt::format("{} pair {} {}", group, std::min(gpu.place, peer),
                       std::max(gpu.place, peer));
  }

  // The upper quartile stands for a sound part, since one GPU can slow half of the paths.
  void compare_with_each_other(std::vector<Observation> group,
                               std::vector<Comparison>& comparisons) const {
    if (group.size() < 2) return;
    std::ranges::sort(group, {}, [](const Observation& member) { return member.speed(); });
    const Observation& sound = group[(3 * group.size() - 1) / 4];
    const Part part = sound.result->part;
    const Thresholds thresholds = thresholds_to_comparable_parts(part, crosses_nvlink(sound));
    // Sharing a switch slows at least two of a host's ranks.
    const bool may_share = part == Part::link && run_.used_mpi() && run_.hosts.size() == 1 &&
                           compare(group[1], sound.speed(), thresholds).is_slow;
    for (const Observation& observation : group) {
      Comparison& comparison =
          comparisons.emplace_back(compare(observation, sound.speed(), thresholds));
      if (!comparison.is_slow) continue;
      if (may_share) comparison.doubt = "several ranks may share its PCIe switch";
      if (is_link(part) && run_.hosts.size() > 1 && !has_places(run_, observation.rank)) {
        comparison.doubt = "the job may have other slots on other hosts";
      }
      comparison.text =
          fmt::format("it gave {}, and comparable parts {}", observation.text(), sound.text());
    }
  }

  Subject subject_of(Cause cause, const Observation& observation, const Gpu* gpu) const {
    const CaseResult& result = *observation.result;
    if (gpu != nullptr) {
      return {cause, result.part == Part::cores ? Part::gpu : result.part, gpu->rank, gpu, {}};
    }
    const AxisValue* const node = result.axis("memory_node");
    const bool has_node = node != nullptr && node->number();
    return {cause, result.part, run_.hosts[run_.ranks[observation.rank].host_index].rank, nullptr,
            has_node ? std::optional(static_cast<int>(*node->number())) : std::nullopt};
  }

  // Turns comparisons into findings. A slow copy between GPUs is laid to the end at fault.
  void conclude(Cause cause, const std::vector<Comparison>& comparisons) {
    const auto index_of = [this](const Gpu* gpu) {
      return static_cast<int>(gpu - run_.gpus.data());
    };
    std::vector<PeerPath> paths;
    for (const Comparison& comparison : comparisons) {
      const auto& [result, rank, gpu, other_end] = comparison.observation;
      if (other_end != nullptr)
        paths.push_back({index_of(gpu), index_of(other_end), comparison.is_slow});
    }
    const std::vector<std::vector<int>> at_fault = gpus_at_fault(paths);
    auto ends = at_fault.begin();
    for (const Comparison& comparison : comparisons) {
      const Observation& observation = comparison.observation;
      const Subject own = subject_of(cause, observation, observation.gpu);
      if (doubt_about(observation).empty()) cover(own);
      if (observation.other_end == nullptr) {
        if (comparison.is_slow) accuse(own, comparison);
        continue;
      }
      for (const int gpu : *ends++)
        accuse(subject_of(cause, observation, &run_.gpus[gpu]), comparison);
    }
  }

  void accuse(const Subject& subject, const Comparison& comparison) {
    const Observation& observation = comparison.observation;
    std::string doubt = doubt_about(observation);
    if (doubt.empty()) doubt = comparison.doubt;
    const bool is_first = doubt.empty() && accused_.insert(subject).second;
    if (is_first && !comparison.is_certain) doubt = "one measurement can be that low by chance";
    std::string text = comparison.text;
    if (observation.other_end != nullptr) {
      text = fmt::format("from {} to {}, {}", observation.gpu->name(),
                         observation.other_end->name(), text);
    }
    report(subject, observation, doubt.empty(),
           doubt.empty() ? fmt::format("{}; {}", text, remedy_for(observation.result->part))
                         : fmt::format("{}, but {}; measure it again", text, doubt));
  }

  // Keeps the first finding of each subject, unless a later one is the first regression.
  void report(const Subject& subject, const Observation& observation, bool is_sure,
              std::string message) {
    const auto& [cause, part, rank, gpu, node] = subject;
    const auto [entry, is_new] = reported_.try_emplace(subject, evidence_.findings.size());
    if (is_new) evidence_.findings.push_back({.answer = Answer::cannot_tell});
    HealthFinding& finding = evidence_.findings[entry->second];
    if (!is_new && (finding.answer == Answer::regression || !is_sure)) return;
    finding = finding_on(gpu != nullptr ? *gpu : Gpu{.rank = rank, .host = run_.ranks[rank].host},
                         cause, part, std::move(message));
    finding.answer = is_sure ? Answer::regression : Answer::cannot_tell;
    finding.numa_node = node;
    finding.case_name = observation.result->name;
    if (observation.other_end == nullptr) return;
    finding.peer = (gpu == observation.gpu ? observation.other_end : observation.gpu)->ordinal;
  }

  void cover(const Subject& subject) {
    if (!covered_.insert(subject).second) return;
    const auto& [cause, part, rank, gpu, node] = subject;
    evidence_.coverage.push_back({cause, part, rank, gpu != nullptr ? gpu->ordinal : std::nullopt});
  }

  const Run& run_;
  HealthEvidence& evidence_;
  std::map<std::pair<std::string_view, int>, const Gpu*> gpus_by_ordinal_;
  std::map<const Gpu*, const Gpu*> nvlink_partners_;  // Each has the first that it reached.
  std::set<Subject> covered_;
  std::set<Subject> accused_;
  std::map<Subject, std::size_t> reported_;  // These are indices of the findings.
};

}  // namespace

HealthEvidence::HealthEvidence(const Run& run) : hosts(run.hosts), gpus(run.gpus) {
  if (!run.predicted()) CaseExaminer(run, *this).examine();
}

std::vector<std::vector<int>> gpus_at_fault(const std::vector<PeerPath>& paths) {
  std::map<int, int> slow_paths;
  for (const auto& [from, to, is_slow] : paths) {
    for (const int end : {from, to}) slow_paths[end] += is_slow ? 1 : 0;
  }
  std::vector<std::vector<int>> at_fault;
  at_fault.reserve(paths.size());
  for (const auto& [from, to, is_slow] : paths) {
    std::vector<int>& ends = at_fault.emplace_back();
    if (is_slow && slow_paths[from] >= slow_paths[to]) ends.push_back(from);
    if (is_slow && slow_paths[to] >= slow_paths[from]) ends.push_back(to);
  }
  return at_fault;
}

bool is_near_limit(const CaseResult& result, int rank) {
  const std::optional<Sample>& sample = result.ranks.at(rank).sample;
  if (!result.limit || !sample || !result.credible()) return false;
  const double least_share = result.part == Part::gpu_memory ? 0.8 : 0.55;
  return result.counter("shrunk_into_cache") == 0 && sample->median >= least_share * *result.limit;
}

}  // namespace memstrata::judge
