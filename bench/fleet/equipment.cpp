#include "bench/fleet/equipment.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace memstrata::fleet {
namespace {

// Returns the member of Host that a finding is about, if smaller nodes are built with less of it.
judge::Reading judge::Host::*size_behind(judge::Cause cause) {
  if (cause == judge::Cause::fewer_gpus) return &judge::Host::gpus;
  return cause == judge::Cause::less_host_memory ? &judge::Host::memory_bytes : nullptr;
}

// The kernel keeps a varying part of the memory, so half of it is not exact.
constexpr double about_half = 0.52;

}  // namespace

Equipment::Equipment(const Fleet& fleet, const Attendance& attendance) {
  records_.reserve(fleet.health.size());
  for (const HealthRecord& record : fleet.health) records_.push_back(&record);
  std::ranges::stable_sort(records_, {}, &HealthRecord::time);
  find_usual_hosts();
  find_usual_gpus(attendance);
}

void Equipment::find_usual_hosts() {
  for (const HealthRecord* record : records_) {
    const judge::HealthEvidence& evidence = record->evidence;
    for (std::size_t h = 0; h < evidence.hosts.size(); ++h) {
      const judge::Host& host = evidence.hosts[h];
      const bool lacks_cuda = !host.cuda_error.empty();
      last_hosts_[host.name] = &host;
      if (lacks_cuda || !evidence.gpus.empty()) gpu_hosts_.insert(host.name);
      if (!lacks_cuda) models_[host.name] = model_of(*record->host_kinds[h]);
      judge::Host& largest = largest_hosts_[host.name];
      largest.gpus = std::max(largest.gpus, host.gpus);
      largest.memory_bytes = std::max(largest.memory_bytes, host.memory_bytes);
    }
  }
  for (const auto& [host, model] : models_) peers_[model].hosts.insert(host);
  for (auto& [model, peers] : peers_) {
    if (peers.hosts.size() < least_peers) continue;
    std::vector<const judge::Host*> hosts;
    hosts.reserve(peers.hosts.size());
    for (const std::string_view host : peers.hosts) hosts.push_back(last_hosts_.at(host));
    peers.host = judge::usual_host(hosts);
  }
}

// A slot can be x8, or lack an NVLink bridge, in every host. So a GPU's peers are those in the same
// slot, if there are enough.
void Equipment::find_usual_gpus(const Attendance& attendance) {
  std::map<std::size_t, const judge::Gpu*> last_readings;
  std::map<std::size_t, int> slots;
  for (const HealthRecord* record : records_) {
    for (std::size_t g = 0; g < record->gpu_devices.size(); ++g) {
      const std::size_t device = record->gpu_devices[g];
      if (attendance.replaced().contains(device)) continue;
      const judge::Gpu& gpu = record->evidence.gpus[g];
      // A run that copied nothing has not read the link under load.
      const judge::Gpu*& last = last_readings.try_emplace(device, &gpu).first->second;
      if (gpu.link_width || !last->link_width) last = &gpu;
      const int slot = record->gpu_slots[g];
      if (is_known_slot(slot) || !slots.contains(device)) slots[device] = slot;
      if (gpu.ecc_uncorrected || gpu.ecc_corrected || gpu.celsius) monitored_gpus_[device] = &gpu;
    }
  }
  std::map<std::pair<HostModel, int>, std::vector<const judge::Gpu*>> alike;
  for (const auto& [device, gpu] : last_readings) {
    const auto model = models_.find(gpu->host);
    if (model == models_.end()) continue;
    for (const int slot : {slots.at(device), any_slot})
      alike[{{gpu->model, model->second.second}, slot}].push_back(gpu);
  }
  for (const auto& [key, gpus] : alike) {
    std::set<std::string_view> hosts;
    for (const judge::Gpu* gpu : gpus) hosts.insert(gpu->host);
    if (hosts.size() >= least_peers) peers_[key.first].gpus[key.second] = judge::usual_gpu(gpus);
  }
}

const judge::Host* Equipment::usual_host_for(const judge::Host& host) const {
  const auto model = models_.find(host.name);
  if (model == models_.end()) return nullptr;
  const std::optional<judge::Host>& usual = peers_.at(model->second).host;
  return usual ? &*usual : nullptr;
}

const judge::Gpu* Equipment::usual_gpu_for(const judge::Gpu& gpu) const {
  const auto model = models_.find(gpu.host);
  if (model == models_.end()) return nullptr;
  const auto peers = peers_.find({gpu.model, model->second.second});
  if (peers == peers_.end() || peers->second.gpus.empty()) return nullptr;
  const std::map<int, judge::Gpu>& by_slot = peers->second.gpus;
  for (const int slot : {gpu.place, slot_among_some(gpu.place)}) {
    if (by_slot.contains(slot)) return &by_slot.at(slot);
  }
  return &by_slot.at(any_slot);
}

// A copy of a file is no later run, so a run's counters are earlier ones only from the next second.
void Equipment::remember_counters(const HealthRecord& record) {
  if (std::exchange(this_second_, record.time) < record.time) {
    for (const judge::Gpu* gpu : std::exchange(of_this_second_, {})) earlier_[gpu->uuid] = gpu;
  }
  for (const judge::Gpu& gpu : record.evidence.gpus) {
    const bool has_counters = gpu.ecc_uncorrected_aggregate || gpu.ecc_corrected_aggregate;
    if (!gpu.uuid.empty() && has_counters) of_this_second_.push_back(&gpu);
  }
}

std::vector<HostFindings> Equipment::check_next(const HealthRecord& record,
                                                const Baselines& baselines) {
  remember_counters(record);
  judge::References references{
      .peer_host = [this](const judge::Host& host) { return usual_host_for(host); },
      .peer_gpu = [this](const judge::Gpu& gpu) { return usual_gpu_for(gpu); },
      .earlier_gpu =
          [this](const judge::Gpu& gpu) {
            return earlier_.contains(gpu.uuid) ? earlier_.at(gpu.uuid) : nullptr;
          }};
  std::map<const judge::Run*, std::vector<judge::HealthFinding>> by_baseline;
  const auto findings_on = [&](const judge::Host& host, const judge::Run* baseline) {
    references.baseline = baseline;
    const auto [checked, is_new] = by_baseline.try_emplace(baseline);
    if (is_new) checked->second = judge::check_health(record.evidence, references);
    std::vector<judge::HealthFinding> own;
    std::ranges::copy_if(
        checked->second, std::back_inserter(own),
        [&](const judge::HealthFinding& finding) { return finding.host == host.name; });
    return own;
  };
  std::vector<HostFindings> by_host;
  for (const judge::Host& host : record.evidence.hosts) {
    const std::vector<const judge::Run*> candidates =
        baselines.of_model(*record.host_kinds[by_host.size()]);
    HostFindings& found = by_host.emplace_back();
    found.without_baseline = findings_on(host, nullptr);
    found.all = found.without_baseline;
    // Several baselines of one model describe several kinds of node, and the closest counts.
    for (const judge::Run* baseline : candidates) {
      with_baseline_.insert(host.name);
      std::vector<judge::HealthFinding> findings = findings_on(host, baseline);
      if (baseline == candidates.front() || findings.size() < found.all.size())
        found.all = std::move(findings);
    }
  }
  return by_host;
}

std::size_t Equipment::hosts_like(const Kind& kind) const {
  const auto peers = peers_.find(model_of(kind));
  return peers == peers_.end() ? 1 : peers->second.hosts.size();
}

bool Equipment::may_be_built_so(const std::string& host, judge::Cause cause) const {
  const auto size = size_behind(cause);
  if (size == nullptr || with_baseline_.contains(host) || !models_.contains(host)) return false;
  const Peers& peers = peers_.at(models_.at(host));
  const auto is_small = [&](std::string_view name) {
    const judge::Reading largest = largest_hosts_.at(name).*size;
    return largest && peers.host && *largest <= about_half * ((*peers.host).*size).value_or(0) &&
           (last_hosts_.at(name)->*size).value_or(0) > 0.98 * *largest;
  };
  return is_small(host) &&
         std::cmp_greater_equal(std::ranges::count_if(peers.hosts, is_small), least_peers);
}

}  // namespace memstrata::fleet
