#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "bench/judge/run.hpp"

// The best rates that a run measured, against which other kernels are judged.
namespace memstrata::judge {

struct Level {
  std::string name;           // It is l1, l2, l3 or dram.
  double capacity_bytes = 0;  // The threads can keep this much in it. It is 0 for DRAM.
  Reading bytes_per_second;
};

// The limits of a GPU, or of a number of threads on the host.
struct Limits {
  std::string device_name;
  bool is_gpu = false;
  int threads = 0;            // It is 0 for a GPU.
  std::vector<Level> levels;  // The fastest comes first. Any may lack its rate.
  Reading float_flops, double_flops;
  Reading to_device, to_host;  // These are the bytes a second of large copies over a GPU's link.
  Reading fastest_read;        // This is the best read from a cache that no case named.
  std::string space;           // In a profile, this execution space has these limits.

  Reading rate_of(std::string_view level) const;

  // Returns the fastest level that can keep so many bytes from one kernel to the next.
  std::string level_holding(double bytes) const;

  // Returns the share of the limit of arithmetic that a rate is, or 0 if that is unknown. The limit
  // is that of doubles, unless the rate is beyond it.
  double arithmetic_fraction(double flops_per_second) const;

  bool empty() const;
};

// Whether the case is one of those that measure a limit, as Bandwidth's and Stream's do.
bool measures_limit(const CaseResult& result);

// Returns the limits of the run's whole device, and then those of each number of threads with which
// cases ran on the host. For a profile it returns the limits that its context holds.
std::vector<Limits> measured_limits(const Run& run);

// Returns the entry of a profile's context, which measured_limits reads.
Fact to_fact(const Limits& limits);

// "DRAM", "L2"
std::string level_text(std::string_view level);

}  // namespace memstrata::judge
