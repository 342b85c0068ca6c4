#include "bench/judge/hardware.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <unordered_map>

#include "bench/judge/folding.hpp"
#include "core/machine/gpu_health.hpp"

namespace memstrata::judge {
namespace {

template <class Owner>
struct ContextKey {
  const char* name;
  Reading Owner::*member;
  bool is_equipment = false;
};

constexpr std::array<ContextKey<Host>, 4> host_keys = {{
    {"host_gpu_count", &Host::gpus, true},
    {"visible_gpu_count", &Host::visible_gpus, true},
    {"host_installed_bytes", &Host::memory_bytes, true},
    {"host_cpu_count", &Host::cpus, true},
}};

constexpr std::array<ContextKey<Gpu>, 22> gpu_keys = {{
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
    {"gpu_ecc_uncorrected_sram_aggregate", &Gpu::ecc_uncorrected_sram_aggregate},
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
void read_keys(Owner& owner, const Fact& facts, const std::array<ContextKey<Owner>, count>& keys) {
  for (const ContextKey<Owner>& key : keys) {
    if (const Reading reading = reading_of(facts[key.name], key.name)) owner.*key.member = reading;
  }
}

// Returns the same quantile of each reading that states equipment, rounded up to a value that
// occurs.
template <class Owner, std::size_t count>
Owner quantile_of(const std::vector<const Owner*>& owners,
                  const std::array<ContextKey<Owner>, count>& keys, double share,
                  std::size_t least_count = 1) {
  Owner result;
  std::vector<double> values;
  for (const ContextKey<Owner>& key : keys) {
    if (!key.is_equipment) continue;
    values.clear();
    for (const Owner* owner : owners) {
      if (const Reading& reading = owner->*key.member) values.push_back(*reading);
    }
    if (values.size() < least_count) continue;
    const double index = std::ceil(share * static_cast<double>(values.size() - 1));
    const auto chosen = values.begin() + static_cast<std::ptrdiff_t>(index);
    std::nth_element(values.begin(), chosen, values.end());
    result.*key.member = *chosen;
  }
  return result;
}

void read_host(Host& host, const Fact& facts) {
  read_keys(host, facts, host_keys);
  if (host.cpu_model.empty()) host.cpu_model = facts["host_cpu"].text();
  if (host.cuda_error.empty()) host.cuda_error = facts["cuda_error"].text();
}

void read_gpu(Gpu& gpu, const Fact& facts) {
  read_keys(gpu, facts, gpu_keys);
  for (const char* key : {"gpu", "gpu_ordinal"}) {
    if (const auto ordinal = ordinal_in(facts[key])) gpu.ordinal = ordinal;
  }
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

Reading pcie_bytes_per_second(Reading generation, Reading width) {
  if (!(generation >= 1.0 && generation <= 16.0 && width >= 1.0 && width <= 64.0)) return {};
  return Link{static_cast<unsigned>(*generation), static_cast<unsigned>(*width)}.bytes_per_second();
}

Host usual_host(const std::vector<const Host*>& hosts) {
  return quantile_of(hosts, host_keys, 0.5);
}
Gpu usual_gpu(const std::vector<const Gpu*>& gpus) { return quantile_of(gpus, gpu_keys, 0.5); }
Host least_host(const std::vector<const Host*>& hosts) { return quantile_of(hosts, host_keys, 0); }
Gpu least_gpu(const std::vector<const Gpu*>& gpus) { return quantile_of(gpus, gpu_keys, 0); }
Gpu greatest_gpu(const std::vector<const Gpu*>& gpus) { return quantile_of(gpus, gpu_keys, 1, 2); }

std::optional<int> ordinal_in(const Fact& fact) {
  const auto* const whole = std::get_if<std::int64_t>(&fact.value);
  if (whole == nullptr || *whole < 0 || *whole > 1'000'000) return std::nullopt;
  return static_cast<int>(*whole);
}

// The top of the context describes rank 0, and its own entry of `ranks` may add to that.
void read_hardware(Run& run) {
  const bool has_gpu = run.on_gpu() || !run.context["gpu_name"].text().empty();
  std::unordered_map<std::string_view, std::size_t> indices;
  std::vector<int> ranks_on_host;
  for (Rank& rank : run.ranks) {
    const auto [entry, is_new] = indices.try_emplace(rank.host, run.hosts.size());
    rank.host_index = entry->second;
    if (is_new) run.hosts.push_back({.rank = rank.number, .name = rank.host});
    ranks_on_host.resize(run.hosts.size());
    rank.place = ranks_on_host[rank.host_index]++;
    if (rank.number == 0) read_host(run.hosts.front(), run.context);
    read_host(run.hosts[rank.host_index], rank.facts);
    if (!has_gpu) continue;
    Gpu& gpu = run.gpus.emplace_back(Gpu{.rank = rank.number, .host = rank.host});
    gpu.model = run.on_gpu() && !rank.device_name.empty() ? rank.device_name : run.device_model();
    if (rank.number == 0) read_gpu(gpu, run.context);
    read_gpu(gpu, rank.facts);
    gpu.place = run.used_mpi() ? rank.place : gpu.ordinal.value_or(0);
  }
  for (Rank& rank : run.ranks) rank.ranks_on_host = ranks_on_host[rank.host_index];
  if (!has_gpu) return;
  for (const Fact& facts : run.context["other_gpus"].list()) {
    Gpu& gpu = run.gpus.emplace_back(Gpu{.host = run.ranks.front().host});
    read_gpu(gpu, facts);
    gpu.place = gpu.ordinal.value_or(0);
  }
}

}  // namespace memstrata::judge
