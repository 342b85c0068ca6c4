#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bench/judge/fact.hpp"

// The hosts and GPUs that a result's context describes. Whatever the run could not read is absent.
namespace memstrata::judge {

using Reading = std::optional<double>;

struct Host {
  int rank = 0;  // This is the first rank on it.
  std::string name;
  std::string cpu_model;
  std::string cuda_error;  // It is empty unless CUDA could not start for some rank on it.
  Reading gpus;            // The driver lists this many, whatever CUDA_VISIBLE_DEVICES says.
  Reading visible_gpus;    // The process could use this many.
  Reading memory_bytes;    // This is installed, whatever the job's limits.
  Reading cpus;            // These are the hardware threads of the whole topology.

  // Whether the job was given only some of the GPUs, which it then numbers in its own way.
  bool hides_gpus() const { return visible_gpus && visible_gpus < gpus; }

  bool operator==(const Host&) const = default;
};

// A GPU at the end of a run. Ranks that share a GPU each have an entry.
struct Gpu {
  int rank = 0;
  std::string host;
  std::optional<int> ordinal;
  int place = 0;     // This is its ordinal, or under MPI its rank's place on the host.
  std::string uuid;  // It may be empty.
  std::string model;

  Reading memory_bytes;
  Reading link_generation, link_width;  // These were read under load.
  Reading max_link_generation, max_link_width;
  Reading nvlinks, active_nvlinks;
  Reading peers;  // It can address this many other GPUs.
  Reading power_limit_watts, default_power_limit_watts;
  Reading celsius, memory_celsius;
  Reading pcie_replays;

  Reading ecc_corrected, ecc_uncorrected;  // These count since the driver was loaded.
  Reading ecc_corrected_aggregate, ecc_uncorrected_aggregate;
  Reading ecc_uncorrected_sram_aggregate;  // This is the part of the latter that was in SRAM.
  Reading remapped_rows_corrected, remapped_rows_uncorrected;
  Reading remap_pending, remap_failed;  // These are 0 or 1.

  bool is_mig() const;       // It is a slice of a GPU, which the GPU's limits do not describe.
  std::string name() const;  // "GPU 5", or "the GPU" if its ordinal is unknown.

  bool operator==(const Gpu&) const = default;
};

// Returns the number of a GPU or a NUMA node, if the fact is one.
std::optional<int> ordinal_in(const Fact& fact);

// A sound memory corrects an error now and then. This many new ones show a failing cell or lane.
inline bool is_corrected_ecc_flood(double new_errors) { return new_errors >= 1000; }

// Returns the rate of one direction of a PCIe link, if its generation and width are known.
Reading pcie_bytes_per_second(Reading generation, Reading width);

// These return what comparable hosts or GPUs usually have: the upper median of each reading that
// states equipment, among those that have it. Counters of errors and temperatures stay absent.
Host usual_host(const std::vector<const Host*>& hosts);
Gpu usual_gpu(const std::vector<const Gpu*>& gpus);

// These return the least and the greatest of each such reading. The greatest is a standard for
// the others, so it is absent unless two have the reading.
Host least_host(const std::vector<const Host*>& hosts);
Gpu least_gpu(const std::vector<const Gpu*>& gpus);
Gpu greatest_gpu(const std::vector<const Gpu*>& gpus);

}  // namespace memstrata::judge
