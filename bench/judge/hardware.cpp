#include "bench/judge/hardware.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <unordered_set>

#include "bench/judge/folding.hpp"

namespace memstrata::judge {
namespace {

template <class Owner>
struct Key {
  const char* name;
  Reading Owner::*member;
  bool is_equipment = false;
};

constexpr std::array<Key<Host>, 4> host_keys = {{
    {"host_gpu_count", &Host::gpus, true},
    {"gpu_count", &Host::visible_gpus, true},
    {"host_installed_bytes", &Host::memory_bytes, true},
    {"host_cpu_count", &Host::cpus, true},
}};

constexpr std::array<Key<Gpu>, 21> gpu_keys = {{
    {"gpu_memory_bytes", &Gpu::memory_bytes, true},
    {"gpu_link_generation", &Gpu::link_generation, true},
    {"gpu_link_width", &Gpu::link_width, true},
    {"gpu_link_max_generation", &Gpu::max_link_generation, true},
    {"gpu_link_max_width", &Gpu::max_link_width, true},
    {"gpu_nvlinks", &Gpu::nvlinks, true},
    {"gpu_nvlinks_active", &Gpu::active_nvlinks, true},
    {"gpu_peers", &Gpu::peers, true},
    {"gpu_power_limit_watts", &Gpu::power_limit_watts, true},
    {"gpu_default_power_limit_watts", &Gpu::default_power_limit_watts, true},
    {"gpu_temperature_celsius", &Gpu::celsius},
    {"gpu_memory_temperature_celsius", &Gpu::memory_celsius},
    {"gpu_pcie_replays", &Gpu::pcie_replays},
    {"gpu_ecc_corrected", &Gpu::ecc_corrected},
    {"gpu_ecc_uncorrected", &Gpu::ecc_uncorrected},
    {"gpu_ecc_corrected_aggregate", &Gpu::ecc_corrected_aggregate},
    {"gpu_ecc_uncorrected_aggregate", &Gpu::ecc_uncorrected_aggregate},
    {"gpu_remapped_rows_corrected", &Gpu::remapped_rows_corrected},
    {"gpu_remapped_rows_uncorrected", &Gpu::remapped_rows_uncorrected},
    {"gpu_row_remap_pending", &Gpu::remap_pending},
    {"gpu_row_remap_failed", &Gpu::remap_failed},
}};

// A flag counts as 0 or 1, and a list as its length. A fault must not go unseen because its value
// has another type, so that is refused.
Reading reading_of(const Fact& fact, const char* key) {
  if (fact.is_null()) return std::nullopt;
  if (const auto flag = fact.boolean()) return *flag ? 1 : 0;
  if (std::holds_alternative<Fact::List>(fact.value)) return fact.list().size();
  if (fact.number() >= 0.0) return fact.number();
  throw Malformed(fmt::format("'{}' is not a number of at least 0", key));
}

template <class Owner, std::size_t count>
void read_keys(Owner& owner, const Fact& facts, const std::array<Key<Owner>, count>& keys) {
  for (const Key<Owner>& key : keys) {
    if (const Reading reading = reading_of(facts[key.name], key.name)) owner.*key.member = reading;
  }
}

template <class Owner, std::size_t count>
Owner usual(const std::vector<const Owner*>& owners, const std::array<Key<Owner>, count>& keys) {
  Owner middle;
  std::vector<double> values;
  for (const Key<Owner>& key : keys) {
    if (!key.is_equipment) continue;
    values.clear();
    for (const Owner* owner : owners) {
      if (const Reading& reading = owner->*key.member) values.push_back(*reading);
    }
    if (values.empty()) continue;
    const auto upper_median = values.begin() + std::ssize(values) / 2;
    std::nth_element(values.begin(), upper_median, values.end());
    middle.*key.member = *upper_median;
  }
  return middle;
}

void read_gpu(Gpu& gpu, const Fact& facts) {
  read_keys(gpu, facts, gpu_keys);
  if (const auto ordinal = ordinal_in(facts["gpu"])) gpu.ordinal = ordinal;
  for (const auto& [key, text] :
       {std::pair("device_uuid", &gpu.uuid), {"gpu_uuid", &gpu.uuid}, {"gpu_name", &gpu.model}}) {
    if (!facts[key].text().empty()) *text = facts[key].text();
  }
}

}  // namespace

bool Gpu::is_mig() const {
  return uuid.starts_with("MIG-") || model.find(" MIG ") != std::string::npos;
}

std::string Gpu::name() const { return ordinal ? fmt::format("GPU {}", *ordinal) : "the GPU"; }

Host usual_host(const std::vector<const Host*>& hosts) { return usual(hosts, host_keys); }
Gpu usual_gpu(const std::vector<const Gpu*>& gpus) { return usual(gpus, gpu_keys); }

std::optional<int> ordinal_in(const Fact& fact) {
  const auto* const whole = std::get_if<std::int64_t>(&fact.value);
  if (whole == nullptr || *whole < 0 || *whole > 1'000'000) return std::nullopt;
  return static_cast<int>(*whole);
}

// The top of the context describes rank 0, and its own entry of `ranks` may add to that.
void read_hardware(Run& run) {
  const bool has_gpu = run.on_gpu() || !run.context["gpu_name"].text().empty();
  std::unordered_set<std::string_view> hosts;
  for (const Rank& rank : run.ranks) {
    if (hosts.insert(rank.host).second) {
      Host& host = run.hosts.emplace_back(Host{.rank = rank.number, .name = rank.host});
      if (rank.number == 0) read_keys(host, run.context, host_keys);
      read_keys(host, rank.facts, host_keys);
    }
    if (!has_gpu) continue;
    Gpu& gpu = run.gpus.emplace_back(Gpu{.rank = rank.number, .host = rank.host});
    gpu.model = run.on_gpu() && !rank.device_name.empty() ? rank.device_name : run.device_model();
    if (rank.number == 0) read_gpu(gpu, run.context);
    read_gpu(gpu, rank.facts);
  }
  if (!has_gpu) return;
  for (const Fact& facts : run.context["other_gpus"].list()) {
    read_gpu(run.gpus.emplace_back(Gpu{.host = run.ranks.front().host}), facts);
  }
}

}  // namespace memstrata::judge
