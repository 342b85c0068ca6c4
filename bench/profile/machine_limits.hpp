#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "bench/judge/limits.hpp"
#include "bench/profile/child.hpp"
#include "core/base/log.hpp"

// Gets this machine's limits from a given result, from the cache, or from a short run of bench.
namespace memstrata::profile {

struct MachineLimits {
  std::vector<judge::Limits> devices;
  std::string source;     // It completes the sentence "The limits are from ...".
  std::string problem;    // This says why there are none.
  bool doubtful = false;  // Other work or throttling held their measurement back.
  // The limits hold only on the host of this name. It is empty if the user chose them.
  std::string host;
  // This is the GPU that bench finds here. It stands for the program's if that was not traced.
  std::string gpu_name;
  int host_cpus = 0;
  int host_gpus = 0;
};

struct LimitsRequest {
  std::filesystem::path bench;
  Command kokkos_options;   // These options of the program choose its threads and its GPU.
  bool whole_host = false;  // The program is one of several ranks, which share the host.
  bool refresh = false;     // A cached measurement does not count.
  // A bench that was built for a GPU measures only that, or with this only the host.
  bool of_host_beside_gpu = false;
};

// Throws UsageError unless the file is a result with limits, from this kind of machine.
MachineLimits given_limits(const std::string& path, const LimitsRequest& request);

// If bench fails, the limits have a problem and no devices. Only one of a user's processes on a
// host measures at a time, and none returns while another still waits to measure.
MachineLimits cached_or_measured_limits(const LimitsRequest& request, const Log& log);

std::string host_name();

}  // namespace memstrata::profile
