#include "bench/profile/placement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "bench/judge/text.hpp"
#include "bench/profile/labels.hpp"
#include "core/base/text.hpp"

namespace memstrata::profile {
namespace {

using judge::Limits;
using judge::Reading;

Reading scaled(Reading rate, double factor) { return rate ? Reading(*rate * factor) : rate; }

Limits scaled(Limits limits, double factor) {
  for (judge::Level& level : limits.levels) {
    level.bytes_per_second = scaled(level.bytes_per_second, factor);
  }
  for (Reading* rate : {&limits.float_flops, &limits.double_flops, &limits.to_device,
                        &limits.to_host, &limits.fastest_read}) {
    *rate = scaled(*rate, factor);
  }
  return limits;
}

SpaceLimits gpu_limits(const RecordHeader& header, const Job& job, const MachineLimits& machine) {
  const auto found = std::ranges::find_if(machine.devices, &Limits::is_gpu);
  if (found == machine.devices.end()) {
    return {.problem = "no GPU was measured; that needs a bench that was built for it"};
  }
  const std::string used = header.gpu[0] != 0 ? safe_text(header.gpu.data()) : machine.gpu_name;
  if (used != found->device_name) {
    return {.problem = fmt::format("the limits are of {}, and the program ran on {}",
                                   found->device_name, used.empty() ? "an unknown GPU" : used)};
  }
  const int gpus = machine.host_gpus;
  const int sharers =
      std::max(job.ranks_on_gpu, gpus > 0 ? (job.ranks_on_host + gpus - 1) / gpus : 1);
  if (sharers == 1) return {*found};
  return {scaled(*found, 1.0 / sharers),
          fmt::format("{} ranks share the GPU, so each has that share of its limits", sharers)};
}

int threads_of(const std::string& space, const RecordHeader& header) {
  if (space == "Serial") return 1;
  if (space == "OpenMP" && header.host_threads > 0) return static_cast<int>(header.host_threads);
  int cpus = 0;
  for (const std::uint64_t bits : header.cpus) cpus += std::popcount(bits);
  return std::max(cpus, 1);
}

// A rank gets its share of the host, but no more than its threads load if each is as fast as a
// single one. `single` is null if one thread was not measured.
SpaceLimits rank_limits(const Limits* single, const Limits& widest, int threads, int ranks,
                        int host_cpus) {
  const std::int64_t busy = std::int64_t{threads} * ranks;
  const bool knows_host =
      ranks > 0 &&
      widest.threads >= (host_cpus > 0 ? std::min<std::int64_t>(busy, host_cpus) : busy);
  const double of_threads = static_cast<double>(threads) / widest.threads;
  const double of_cores = knows_host ? std::min(of_threads, 1.0 / ranks) : of_threads;
  SpaceLimits own{scaled(widest, of_cores)};
  for (judge::Level& level : own.limits.levels) {
    const bool is_private = level.name == "l1" || level.name == "l2";
    level.capacity_bytes *= is_private ? of_cores : 1.0 / std::max(ranks, 1);
    if (is_private) continue;
    level.bytes_per_second =
        knows_host ? scaled(widest.rate_of(level.name), 1.0 / ranks) : std::nullopt;
    if (const Reading alone = single != nullptr ? single->rate_of(level.name) : std::nullopt) {
      level.bytes_per_second = std::min(level.bytes_per_second, scaled(alone, threads));
    }
  }
  if (knows_host) {
    own.problem =
        fmt::format("{} ranks share the host, so each has that share of its limits", ranks);
  } else if (ranks == 0) {
    own.problem = "the launcher does not say how many ranks share the host's memory";
  } else {
    own.problem = fmt::format(
        "{} ranks share the host's memory, and bench measured it with only {}; give --limits from "
        "an OpenMP bench on the whole host",
        ranks, judge::counted(widest.threads, "thread"));
  }
  return own;
}

SpaceLimits host_limits(int threads, const Job& job, const MachineLimits& machine) {
  std::vector<Limits> hosts = machine.devices;
  std::erase_if(hosts, [](const Limits& limits) { return limits.is_gpu || limits.empty(); });
  if (hosts.empty()) return {.problem = "the host's memory was not measured"};
  const Limits& widest = *std::ranges::max_element(hosts, {}, &Limits::threads);
  const bool is_alone = job.ranks_on_host == 1;
  const auto found = std::ranges::find(hosts, is_alone ? threads : 1, &Limits::threads);
  if (found != hosts.end() && is_alone) return {*found};
  if (!is_alone) {
    const Limits* const single = found != hosts.end() ? &*found : nullptr;
    return rank_limits(single, widest, threads, job.ranks_on_host, machine.host_cpus);
  }
  return {.problem = fmt::format("the program ran {}, and bench measured {}; OMP_NUM_THREADS sets "
                                 "both, if bench has OpenMP",
                                 judge::counted(threads, "thread"), widest.threads)};
}

}  // namespace

Job job_in(const RecordHeader& header) {
  Environment variables;
  for (const std::string& line : split(header.launcher_variables.data(), '\n')) {
    const std::size_t mark = line.find('=');
    if (mark != std::string::npos) variables.emplace(line.substr(0, mark), line.substr(mark + 1));
  }
  return job_in(variables);
}

bool is_launcher(const std::string& program) {
  const std::string name = std::filesystem::path(program).stem().string();
  const auto launchers = {"mpirun", "mpiexec", "orterun", "prterun", "srun", "aprun", "jsrun"};
  return std::ranges::count(launchers, name) > 0;
}

bool is_gpu_space(const std::string& execution_space) {
  const auto host_spaces = {"Serial", "OpenMP", "Threads", "HPX"};
  return std::ranges::count(host_spaces, execution_space) == 0;
}

bool is_gpu_memory(const std::string& memory_space) {
  const auto has = [&](const char* part) { return memory_space.find(part) != std::string::npos; };
  return (has("Cuda") || has("HIP") || has("SYCL") || has("Device")) && !has("Host");
}

bool is_copy(const Entry& entry) {
  return entry.kind == EntryKind::deep_copy || entry.kind == EntryKind::foreign_copy;
}

std::string main_space(const Record& record, bool on_gpu) {
  for (const Entry& entry : record.entries) {
    const bool is_kernel = entry.kind != EntryKind::region && !is_copy(entry);
    const bool is_parallel = entry.space != "Serial" && entry.space != "Unknown";
    if (is_kernel && is_parallel && is_gpu_space(entry.space) == on_gpu) return entry.space;
  }
  return on_gpu ? "GPU" : "Serial";
}

bool hides_its_space(const Entry& entry, const RecordHeader& header) {
  constexpr std::uint64_t interface_of_kokkos_3_4 = 20210225;
  return header.interface_version <= interface_of_kokkos_3_4 && entry.space == "Serial" &&
         entry.label.starts_with("Kokkos::View::");
}

SpaceLimits limits_of_space(const std::string& space, const RecordHeader& header, const Job& job,
                            const MachineLimits& machine) {
  SpaceLimits found;
  if (machine.devices.empty()) {
    found.problem = machine.problem;
  } else if (!machine.host.empty() && machine.host != header.host.data()) {
    found.problem = "the limits are of another host; start bench-profile under the launcher";
  } else if (is_gpu_space(space)) {
    found = gpu_limits(header, job, machine);
  } else {
    found = host_limits(threads_of(space, header), job, machine);
  }
  found.limits.space = space;
  found.limits.is_gpu = is_gpu_space(space);
  if (!found.limits.is_gpu) found.limits.threads = threads_of(space, header);
  for (const SpaceUse& use : header.spaces) {
    if (is_gpu_memory(use.name.data()) != found.limits.is_gpu) continue;
    found.view_bytes += static_cast<double>(use.peak_bytes);
  }
  return found;
}

}  // namespace memstrata::profile
