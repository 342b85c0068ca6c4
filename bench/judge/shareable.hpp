#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace memstrata::judge {

// Says whether a key of a result's context may be in a file that is made to be sent to others, such
// as a model, a prediction or a page. It holds at every depth: a nested key must be listed too.
// The listed keys describe the hardware and the build. They name no host, card, user or folder, and
// a key that is added to the context stays private until it is listed here.
inline bool is_shareable_key(std::string_view key) {
  // clang-format off
  static constexpr std::string_view keys[] = {
      // These describe the run.
      "date", "memstrata_format", "memstrata_version", "memstrata_commit", "memstrata_run_id",
      "memstrata_suite", "seed", "flush_cache", "complete", "predicted", "model_file", "model_date",
      "profiled", "exit_code", "signal", "rank_count",
      // These describe the build.
      "backend", "host_backend", "kokkos_version", "kokkos_kernels", "kokkos_tool_loaded",
      "google_benchmark_version", "compiler", "compiler_flags", "build_type", "driver_version",
      "cuda_version", "cuda_driver_version",
      // These describe the device.
      "device_name", "device_units", "device_memory_bytes", "device_free_bytes", "device_caches",
      "device_team_size", "device_team_scratch_bytes", "device_line_bytes", "device_sector_bytes",
      "device_warp_width", "device_vector_bytes", "device_clock_hz", "device_memory_clock_hz",
      "peak_bytes_per_second", "energy_meter", "threads",
      // These describe the GPUs.
      "gpu_name", "gpu_energy_meter", "gpu_numa_node", "gpu_link_generation", "gpu_link_width",
      "gpu_link_max_generation", "gpu_link_max_width", "gpu_ecc_corrected", "gpu_ecc_uncorrected",
      "gpu_row_remap_pending", "gpu_row_remap_failed", "gpu_power_limit_watts",
      "gpu_default_power_limit_watts", "gpu_ecc_corrected_aggregate",
      "gpu_ecc_uncorrected_aggregate", "gpu_remapped_rows_corrected",
      "gpu_ecc_uncorrected_sram_aggregate", "gpu_remapped_rows_uncorrected",
      "gpu_pcie_replays", "gpu_temperature_celsius",
      "gpu_memory_temperature_celsius", "gpu_nvlinks", "gpu_nvlinks_active", "gpu_peers",
      "gpu_ordinal", "gpu_memory_bytes", "visible_gpu_count", "host_gpu_count",
      "cuda_error", "other_gpus",
      // These describe the host.
      "host_cpu", "host_threads", "host_cache_bytes", "host_memory_bytes", "host_huge_pages",
      "host_peak_bytes_per_second", "host_nodes", "memory_limited", "num_cpus", "mhz_per_cpu",
      "cpu_scaling_enabled", "caches", "binding", "ranks", "host_installed_bytes", "host_cpu_count",
      // These occur within the lists and objects above.
      "type", "level", "size", "num_sharing", "bytes", "instances", "gpu", "node", "cores",
      "memory_bytes", "socket", "sockets", "cpus", "rank"};
  // clang-format on
  return std::ranges::find(keys, key) != std::end(keys);
}

// Returns `compiler_flags` without those that hold a path, such as -I/home/ann/include.
inline std::string flags_without_paths(std::string_view text) {
  std::string kept;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find(' ', start), text.size() - 1) + 1;
    const std::string_view word = text.substr(start, end - start);
    if (word.find('/') == std::string_view::npos) kept += word;
    start = end;
  }
  return kept.erase(kept.find_last_not_of(' ') + 1);
}

}  // namespace memstrata::judge
