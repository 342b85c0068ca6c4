#include "bench/results/context.hpp"

#include <benchmark/benchmark.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>

#include "bench/results/build_info.hpp"
#include "core/base/errors.hpp"
#include "core/base/text.hpp"
#include "core/cuda/device.hpp"
#include "core/kokkos/backend.hpp"
#include "core/machine/host.hpp"
#include "core/machine/host_memory.hpp"
#include "core/machine/topology.hpp"

namespace memstrata {
namespace {

// The keys that Google Benchmark's own files have.
Json google_benchmark_context(const Options& options) {
  const auto& cpu = benchmark::CPUInfo::Get();
  Json context = {{"date", date_now()},
                  {"host_name", benchmark::SystemInfo::Get().name},
                  {"executable", options.command_line.front()},
                  {"num_cpus", cpu.num_cpus},
                  {"mhz_per_cpu", std::lround(cpu.cycles_per_second / 1e6)}};
  if (cpu.scaling != benchmark::CPUInfo::UNKNOWN) {
    context["cpu_scaling_enabled"] = cpu.scaling == benchmark::CPUInfo::ENABLED;
  }
  context["caches"] = Json::array();
  for (const auto& cache : cpu.caches) {
    context["caches"].push_back({{"type", cache.type},
                                 {"level", cache.level},
                                 {"size", cache.size},
                                 {"num_sharing", cache.num_sharing}});
  }
  context["load_avg"] = cpu.load_avg;
  return context;
}

template <class T>
void add_known(Json& context, const char* key, const std::optional<T>& value) {
  if (value) context[key] = *value;
}

std::int64_t physical_bytes() {
  return std::int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
}

void add_nodes(Json& context, const Machine& machine) {
  const std::vector<NumaNode> nodes = machine.topology->nodes(machine.binding);
  if (nodes.size() < 2) return;
  for (const NumaNode& node : nodes) {
    Json& entry =
        context["host_nodes"].emplace_back(Json{{"node", node.number}, {"cores", node.cores}});
    add_known(entry, "memory_bytes", node.memory_bytes);
    add_known(entry, "socket", node.socket);
  }
}

void add_machine(Json& context, const Machine& machine, const Sensors& sensors) {
  const Device& device = machine.device;
  context["backend"] = machine.backend;
  context["device_name"] = device.name;
  if (!device.uuid.empty()) context["device_uuid"] = device.uuid;
  context["device_units"] = device.units;
  context["device_memory_bytes"] = device.memory_bytes;
  context["device_free_bytes"] = device.free_bytes;
  for (const Cache& cache : device.caches) {
    context["device_caches"].push_back(
        {{"level", cache.level}, {"bytes", cache.bytes}, {"instances", cache.instances}});
  }
  if (!device.is_gpu) context["host_cache_bytes"] = device.sizing_cache_bytes();
  if (device.is_gpu) context["device_team_size"] = machine.max_team_size;
  if (device.is_gpu) context["device_team_scratch_bytes"] = machine.team_scratch_bytes;
  context["device_line_bytes"] = device.line_bytes;
  if (device.sector_bytes > 0) context["device_sector_bytes"] = device.sector_bytes;
  if (device.is_gpu) context["device_warp_width"] = device.warp_width;
  if (!device.is_gpu) context["device_vector_bytes"] = machine.vector_bytes;
  const auto add_meter = [&](const char* key, const Device& metered) {
    if (!metered.no_energy_meter) context[key] = sensors.meter(metered).coverage.text();
  };
  add_meter("energy_meter", device);
  add_known(context, "device_clock_hz", device.clock_hz);
  add_known(context, "device_memory_clock_hz", device.memory_clock_hz);
  add_known(context, "peak_bytes_per_second", device.peak_bytes_per_second);
  if (machine.gpu && !device.is_gpu) {
    context["gpu_name"] = machine.gpu->name;
    context["gpu_uuid"] = machine.gpu->uuid;
    add_meter("gpu_energy_meter", *machine.gpu);
  }
  add_known(context, "gpu_numa_node", machine.native().device.numa_node);
  add_known(context, "driver_version", machine.driver_version);
#if MEMSTRATA_HAS_CUDA
  if (cuda::device_count() > 0) {
    context["cuda_version"] = cuda::runtime_version();
    context["cuda_driver_version"] = cuda::driver_version();
  }
#endif
  context.update(describe_facts(machine, sensors));
  context["host_cpu"] = machine.host.name;
  if (device.is_gpu) {
    context["host_backend"] = machine.host_backend;
    context["host_threads"] = machine.host_threads;
    add_known(context, "host_peak_bytes_per_second", machine.host.peak_bytes_per_second);
  }
  add_nodes(context, machine);
  context["host_memory_bytes"] = machine.host.memory_bytes;
  if (is_memory_limited(machine)) context["memory_limited"] = true;
  context["host_huge_pages"] = huge_page_policy();
  context["binding"] = {{"cpus", machine.binding}, {"sockets", machine.sockets}};
  for (const char* name : {"OMP_NUM_THREADS", "OMP_PROC_BIND", "OMP_PLACES", "CUDA_VISIBLE_DEVICES",
                           "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ZE_AFFINITY_MASK"}) {
    if (const char* value = std::getenv(name)) context["binding"][name] = value;
  }
}

}  // namespace

Json describe_context(const Options& options, const Machine& machine, const Sensors& sensors) {
  Json context = google_benchmark_context(options);
  context["memstrata_format"] = format_version;
  context["memstrata_version"] = build_info::version;
  context["memstrata_commit"] = build_info::commit;
  context["memstrata_run_id"] = options.run_id;
  if (options.suite) context["memstrata_suite"] = options.suite_name;
  add_machine(context, machine, sensors);
  context["kokkos_version"] = kokkos_version();
  if (kokkos_tool_loaded()) context["kokkos_tool_loaded"] = true;
  for (const char* name : {"KOKKOS_TOOLS_LIBS", "KOKKOS_PROFILE_LIBRARY", "LD_PRELOAD",
                           "GLIBC_TUNABLES", "OMP_WAIT_POLICY", "CUDA_LAUNCH_BLOCKING",
                           "CUDA_INJECTION64_PATH", "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE"}) {
    if (const char* value = std::getenv(name)) context["runtime_variables"][name] = value;
  }
  context["kokkos_kernels"] = machine.has_kokkos_kernels;
  context["google_benchmark_version"] = build_info::google_benchmark;
  const build_info::Build timed = build_info::timed_code();
  context["compiler"] = timed.compiler;
  context["compiler_flags"] = timed.flags;
  context["build_type"] = timed.build_type;
  context["seed"] = options.seed;
  context["flush_cache"] = options.flush_cache;
  if (!options.energy.trace_folder.empty()) context["energy_trace"] = options.energy.trace_folder;
  context["command_line"] = options.command_line;
  for (const auto& [key, value] : options.context) {
    if (context.contains(key) || key == "complete" || key == "ranks" || key == "cuda_error" ||
        key == "misses" || key == "undecided" || key == "measured_again" ||
        key == "passed_on_retry" || (key == "verdict" && options.accept)) {
      throw UsageError("--benchmark_context: the key " + quoted_input(key) + " is bench's own");
    }
    context[key] = value;
  }
  return context;
}

Json describe_gpu(const Device& gpu, const GpuHealth& health, std::optional<Link> loaded_link) {
  Json context = {{"gpu_ordinal", gpu.ordinal}, {"gpu_memory_bytes", gpu.memory_bytes}};
  context["gpu_peers"] = gpu.peers;
  if (loaded_link) {
    context["gpu_link_generation"] = loaded_link->generation;
    context["gpu_link_width"] = loaded_link->width;
  }
  if (health.best_link) {
    context["gpu_link_max_generation"] = health.best_link->generation;
    context["gpu_link_max_width"] = health.best_link->width;
  }
  add_known(context, "gpu_pcie_replays", health.pcie_replays);
  add_known(context, "gpu_nvlinks", health.nvlinks);
  add_known(context, "gpu_nvlinks_active", health.active_nvlinks);
  add_known(context, "gpu_ecc_corrected", health.corrected_errors);
  add_known(context, "gpu_ecc_uncorrected", health.uncorrected_errors);
  add_known(context, "gpu_ecc_corrected_aggregate", health.corrected_errors_aggregate);
  add_known(context, "gpu_ecc_uncorrected_aggregate", health.uncorrected_errors_aggregate);
  add_known(context, "gpu_ecc_uncorrected_sram_aggregate", health.uncorrected_errors_in_sram);
  add_known(context, "gpu_remapped_rows_corrected", health.remapped_rows_corrected);
  add_known(context, "gpu_remapped_rows_uncorrected", health.remapped_rows_uncorrected);
  add_known(context, "gpu_row_remap_pending", health.remap_pending);
  add_known(context, "gpu_row_remap_failed", health.remap_failed);
  add_known(context, "gpu_power_limit_watts", health.power_limit_watts);
  add_known(context, "gpu_default_power_limit_watts", health.default_power_limit_watts);
  add_known(context, "gpu_temperature_celsius", health.celsius);
  add_known(context, "gpu_memory_temperature_celsius", health.memory_celsius);
  return context;
}

Json describe_facts(const Machine& machine, const Sensors& sensors,
                    std::optional<Link> loaded_link) {
  Json context = Json::object();
  // Only CUDA gives a GPU its UUID, its ordinal and its peers.
  if (const Device gpu = machine.native().device; !gpu.uuid.empty()) {
    context = describe_gpu(gpu, sensors.nvml().health(), loaded_link);
  }
  if (MEMSTRATA_HAS_CUDA) {
    context["visible_gpu_count"] = cuda_gpus();
    add_known(context, "host_gpu_count", count_host_gpus());
    add_known(context, "cuda_error", cuda_error());
  }
  context["host_installed_bytes"] = machine.topology->memory_bytes().value_or(physical_bytes());
  context["host_cpu_count"] = machine.topology->cpu_count();
  context["threads"] = machine.threads;
  return context;
}

bool is_memory_limited(const Machine& machine) {
  return !machine.device.is_gpu && machine.device.memory_bytes < physical_bytes() / 10 * 9;
}

Json describe_ranks(const std::vector<Rank>& rank_list) {
  Json ranks = Json::array();
  for (const Rank& rank : rank_list) {
    ranks.push_back(
        {{"rank", ranks.size()}, {"host", rank.host}, {"device_name", rank.device_name}});
    for (const auto& [key, text] :
         {std::pair("device_uuid", rank.device_uuid), std::pair("cpus", rank.cpus),
          std::pair("host_cpu", rank.host_cpu), std::pair("host_huge_pages", rank.host_huge_pages),
          std::pair("driver_version", rank.driver_version)}) {
      if (!text.empty()) ranks.back()[key] = text;
    }
    ranks.back()["sockets"] = rank.sockets;
    if (!rank.facts.empty()) ranks.back().update(Json::parse(rank.facts));
  }
  return ranks;
}

}  // namespace memstrata
