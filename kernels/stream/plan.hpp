#pragma once

#include "core/base/sizes.hpp"
#include "core/family/workload.hpp"
#include "core/machine/machine.hpp"
#include "kernels/stream/operations.hpp"

namespace memstrata::stream {

// Few, large teams for a sum: each costs a step in the final reduction.
inline constexpr int sum_team = 1024;

inline Work work_of(const Case& stream, bool is_gpu) {
  const std::int64_t array_bytes = stream.count * 4 * stream.S;
  const auto count = static_cast<double>(stream.count);
  const auto bytes = static_cast<double>(array_bytes * stream.operation.arrays());
  // Such arrays are chosen to measure the memory alone, but on the fastest a fence after every
  // pass would still cost 2%.
  const bool is_large = is_gpu && array_bytes >= gib;
  return {.bytes = bytes,
          .flops = count * stream.operation.flops,
          .items = count,
          .dram_bytes = bytes,
          .iterations_per_fence = is_large ? 8 : 1};
}

// How the tuned kernel runs.
struct Plan {
  bool bypasses_cache = false;  // on a CPU
  int team_size = 0;            // on a GPU; 0 for a range policy, which is cheaper to launch
  int sum_teams = 0;            // on a GPU, at most; 0 for a range policy
};

inline Plan make_plan(const Case& stream, const Machine& machine) {
  const Device& device = machine.device;
  const std::int64_t array_bytes = stream.count * 4 * stream.S;
  Plan plan{array_bytes * stream.operation.arrays() > 2 * device.last_cache_bytes()};
  // A range policy sums 2% slower on an H100. But a reduction over teams crashes on SYCL's CPU
  // device.
  if (device.is_gpu && machine.backend != "sycl" && machine.max_team_size >= sum_team) {
    plan.sum_teams = static_cast<int>(divide_up(2 * machine.threads, sum_team));
  }

  constexpr std::int64_t thread_bytes = 16;
  if (!device.is_gpu || array_bytes < 8 * thread_bytes * machine.threads) return plan;

  // An H100 or H200 starts 1.6e9 teams a second, whatever their size, so a team must move enough
  // bytes for that not to be the limit. Larger ones than that are slower.
  constexpr double teams_per_second = 1.3e9;
  constexpr int range_team = 128;
  const double least_bytes = device.peak_bytes_per_second.value_or(5e12) / teams_per_second;
  int size = range_team;
  while (static_cast<double>(size * thread_bytes * stream.operation.arrays()) < least_bytes &&
         2 * size <= machine.max_team_size) {
    size *= 2;
  }
  if (size > range_team) plan.team_size = size;
  return plan;
}

// In each form; see core/kokkos/form.hpp.
using Create = std::unique_ptr<Workload>(const Case&, const Machine&);
inline namespace for_cpu {
Create create_plain, create_tuned;
}
inline namespace for_gpu {
Create create_plain, create_tuned;
}

// Defined only in a build with Kokkos Kernels.
std::unique_ptr<Workload> create_kokkos_kernels(const Case& stream);

}  // namespace memstrata::stream
