#include "bench/fleet/hardware.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>

#include "bench/judge/baseline.hpp"
#include "bench/judge/text.hpp"
#include "core/base/errors.hpp"
#include "core/base/text.hpp"

namespace memstrata::fleet {
namespace {

using judge::Fact;

// One program runs on every rank, so the context gives these for all of them.
constexpr std::array build_keys{"memstrata_version", "kokkos_version", "compiler", "compiler_flags",
                                "build_type"};
// The context gives these for the host of rank 0 only, and a rank's entry may have its own.
constexpr std::array host_keys{"driver_version", "host_huge_pages", "cpu_scaling_enabled",
                               "device_clock_hz", "device_memory_clock_hz"};
// These are likewise of rank 0's host, and are written only when they are on.
constexpr std::array switch_keys{"kokkos_tool_loaded", "runtime_variables"};
constexpr std::array visible_gpu_variables{"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
                                           "HIP_VISIBLE_DEVICES", "ZE_AFFINITY_MASK"};

// Names the GPU of a run without MPI by its number among those that the process could see.
std::string gpu_by_number(const Fact& context) {
  std::string number = "0";
  const Fact::List& words = context["command_line"].list();
  for (std::size_t i = 1; i < words.size(); ++i) {
    const std::vector<std::string> option = split(words[i].text(), '=');
    if (option[0] != "--device" && option[0] != "--kokkos-device-id") continue;
    if (option.size() > 1) {
      number = option[1];
    } else if (i + 1 < words.size()) {
      number = words[i + 1].text();
    }
  }
  std::string name = "device " + number;
  for (const char* variable : visible_gpu_variables) {
    const Fact& visible = context["binding"][variable];
    if (!visible.is_null()) name += fmt::format(" of {}={}", variable, visible.text());
  }
  return name;
}

// Returns an empty text if the file does not tell.
std::string cpus_name(const Fact& binding) {
  const Fact::List& sockets = binding["sockets"].list();
  if (sockets.empty())
    return binding["cpus"].text().empty() ? "" : "CPUs " + binding["cpus"].text();
  std::string name = sockets.size() > 1 ? "sockets" : "socket";
  for (const Fact& socket : sockets) name += " " + judge::fact_text("", socket);
  return name;
}

// Ranks that share a device are told apart by their place on the host.
void name_apart(const judge::Run& run, std::span<Member> ranks) {
  std::map<Device, int> users;
  for (const Member& rank : ranks) ++users[rank.device];
  for (Member& rank : ranks) {
    if (users[rank.device] == 1) continue;
    const std::string& name = rank.device.name;
    rank.device = {rank.device.host,
                   fmt::format("{}{}local rank {}", name, name.empty() ? "" : ", ",
                               run.ranks[rank.rank].place)};
  }
}

Settings settings_of(const judge::Run& run, const judge::Rank& rank) {
  Settings settings;
  const auto add = [&settings](const char* key, const Fact& fact) {
    if (!fact.is_null()) settings.emplace_back(key, judge::fact_text(key, fact));
  };
  for (const char* key : build_keys) add(key, run.context[key]);
  const bool on_first_host = rank.host == run.ranks.front().host;
  for (const char* key : host_keys) {
    add(key, rank.facts[key].is_null() && on_first_host ? run.context[key] : rank.facts[key]);
  }
  if (!on_first_host) return settings;
  for (const char* key : switch_keys) {
    add(key, run.context[key]);
    if (run.context[key].is_null()) settings.emplace_back(key, "none");
  }
  return settings;
}

// Returns a member for each rank, with all that its GPU and its CPUs have in common.
std::vector<Member> ranks_of(const judge::Run& run, bool short_hosts) {
  const std::vector<judge::Setup> setups = judge::setups_of(run);
  std::vector<Member> ranks;
  for (const judge::Rank& rank : run.ranks) {
    const judge::Setup& setup = setups[ranks.size()];
    const std::string& own_cpu = rank.facts["host_cpu"].text();
    ranks.push_back({.device = {host_name(rank.host, short_hosts)},
                     .kind = {setup.device_name, setup.backend,
                              own_cpu.empty() ? run.context["host_cpu"].text() : own_cpu,
                              std::max(setup.threads, setup.host_threads), setup.ranks_per_host,
                              setup.flush_cache},
                     .settings = settings_of(run, rank),
                     .rank = rank.number,
                     .slot = rank.place});
    if (ranks.back().device.host.empty())
      throw UsageError(run.path + ": it does not name its host");
  }
  return ranks;
}

}  // namespace

std::string Kind::describe() const {
  std::string text = model.empty() ? "no device" : model;
  if (beside_gpu) {
    text = fmt::format("{}, beside {}", host_cpu.empty() ? "CPUs" : host_cpu, text);
  } else if (!host_cpu.empty() && host_cpu != model) {
    text += ", beside " + host_cpu;
  }
  text += fmt::format(", {} backend", backend);
  if (threads > 0) text += ", " + judge::counted(threads, "thread");
  if (ranks_per_host > 1) text += fmt::format(", {} ranks a host", ranks_per_host);
  return flushed ? text + ", caches flushed" : text;
}

Release Release::of(const judge::Run& run) {
  return {run.context["memstrata_version"].text(), run.context["memstrata_commit"].text()};
}

int slot_of(const judge::Gpu& gpu, const judge::Run& run) {
  return judge::has_places(run, gpu.rank) ? gpu.place : slot_among_some(gpu.place);
}

const Fact& binding_of(const judge::Run& run, const judge::Rank& rank) {
  return run.used_mpi() ? rank.facts : run.context["binding"];
}

std::string host_name(const std::string& name, bool short_hosts) {
  return short_hosts ? name.substr(0, name.find('.')) : name;
}

Members::Members(const judge::Run& run, bool short_hosts) {
  const std::vector<Member> ranks = ranks_of(run, short_hosts);
  for (const judge::Gpu& gpu : run.gpus) {
    Member& member = all_.emplace_back(ranks[gpu.rank]);
    member.device = {member.device.host, gpu.uuid, !gpu.uuid.empty()};
    member.kind.threads = 0;
    if (!gpu.model.empty()) member.kind.model = gpu.model;
    member.slot = slot_of(gpu, run);
    if (gpu.rank == 0 && gpu.ordinal) by_ordinal_.emplace(*gpu.ordinal, all_.size() - 1);
    if (!gpu.uuid.empty()) continue;
    if (all_.size() > ranks.size()) {
      member.device.name = fmt::format("device {}", gpu.ordinal.value_or(0));
    } else if (!run.used_mpi()) {
      member.device.name = gpu_by_number(run.context);
    }
  }
  if (!all_.empty()) {
    name_apart(run, std::span(all_).first(ranks.size()));
    if (run.used_mpi()) find_next_gpus(run);
  }
  gpus_ = all_.size();
  const auto is_on_cpus = [&run](const judge::CaseResult& result) {
    return !result.gpu && run.gpu_of(result) == nullptr;
  };
  if (gpus_ == 0 || std::ranges::any_of(run.cases, is_on_cpus)) add_cpus(run, ranks);
}

// The ranks of a GPU job that share a socket compete for its memory, so they count as one device.
void Members::add_cpus(const judge::Run& run, const std::vector<Member>& ranks) {
  std::map<Device, std::size_t> places;
  for (Member cpus : ranks) {
    cpus.device.name = cpus_name(binding_of(run, run.ranks[cpus.rank]));
    cpus.kind.beside_gpu = gpus_ > 0;
    const auto [place, is_new] = places.try_emplace(cpus.device, all_.size());
    cpus_of_rank_.push_back(run.on_gpu() ? place->second : all_.size());
    if (run.on_gpu() && !is_new) continue;
    if (cpus.kind.threads > 0)
      cpus.settings.emplace_back("threads", std::to_string(cpus.kind.threads));
    all_.push_back(std::move(cpus));
  }
  name_apart(run, std::span(all_).subspan(gpus_));
}

void Members::find_next_gpus(const judge::Run& run) {
  std::map<std::pair<std::string_view, int>, std::size_t> places;
  const auto ordinal_of = [&](std::size_t rank) {
    return run.gpus[rank].ordinal.value_or(run.ranks[rank].place);
  };
  for (std::size_t rank = 0; rank < run.ranks.size(); ++rank) {
    places.emplace(std::pair<std::string_view, int>(run.ranks[rank].host, ordinal_of(rank)), rank);
  }
  for (const auto& [place, rank] : places) {
    auto next = places.find({place.first, place.second + 1});
    if (next == places.end()) next = places.find({place.first, 0});
    if (next != places.end() && next->second != rank) next_gpu_[rank] = next->second;
  }
}

std::optional<std::size_t> Members::gpu_numbered(int ordinal) const {
  const auto found = by_ordinal_.find(ordinal);
  return found == by_ordinal_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::size_t> Members::owner_of(const judge::Run& run, const judge::CaseResult& result,
                                             int rank) const {
  if (result.gpu && rank == 0 && gpus_ > 0) return gpu_numbered(*result.gpu);
  if (run.gpu_of(result, rank) != nullptr) return rank;
  return cpus_of_rank_.empty() ? std::nullopt : std::optional(cpus_of_rank_[rank]);
}

std::optional<std::size_t> Members::peer_of(const judge::CaseResult& result, int rank) const {
  if (result.part != judge::Part::peer_link) return std::nullopt;
  if (result.peer && rank == 0) return gpu_numbered(*result.peer);
  const auto next = next_gpu_.find(rank);
  return next == next_gpu_.end() ? std::nullopt : std::optional(next->second);
}

std::optional<std::size_t> Members::owner_of(const judge::RecordedVerdict& verdict) const {
  using enum judge::Part;
  if (verdict.kind == host) return std::nullopt;
  const bool names_gpu = verdict.gpu || !verdict.gpu_uuid.empty();
  if (gpus_ == 0 || verdict.kind == socket_memory || (verdict.kind == cores && !names_gpu)) {
    return cpus_of_rank_.empty() ? std::nullopt : std::optional(cpus_of_rank_.front());
  }
  for (std::size_t place = 0; place < gpus_ && !verdict.gpu_uuid.empty(); ++place) {
    if (all_[place].device.name == verdict.gpu_uuid) return place;
  }
  if (verdict.gpu) return gpu_numbered(*verdict.gpu);
  return names_gpu ? std::nullopt : std::optional<std::size_t>(0);
}

}  // namespace memstrata::fleet
