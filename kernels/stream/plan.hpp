#pragma once

#include <array>
#include <cstdint>

#include "core/base/sizes.hpp"
#include "core/family/workload.hpp"
#include "core/kokkos/placed.hpp"
#include "core/machine/gpu_facts.hpp"

// Says what Stream computes and how its tuned kernel is launched. It needs no Kokkos.
namespace memstrata::stream {

enum class Op { copy, mul, add, triad, dot, read, write };

struct Operation {
  Op op;
  const char* name;
  int inputs;   // It reads a, or a and b.
  int outputs;  // It writes c, unless it is a sum.
  int flops;    // They are counted for each element.

  constexpr int arrays() const { return inputs + outputs; }
};

// The rows are in the order of Op.
inline constexpr std::array operations{
    Operation{Op::copy, "copy", 1, 1, 0},    // c = a
    Operation{Op::mul, "mul", 1, 1, 1},      // c = q a
    Operation{Op::add, "add", 2, 1, 1},      // c = a + b
    Operation{Op::triad, "triad", 2, 1, 2},  // c = a + q b
    Operation{Op::dot, "dot", 2, 0, 2},      // sum += a b
    Operation{Op::read, "read", 1, 0, 1},    // sum += a
    Operation{Op::write, "write", 0, 1, 0},  // c = hash(i)
};

template <Op op>
inline constexpr int inputs_of = operations[static_cast<int>(op)].inputs;

template <Op op>
inline constexpr bool is_sum = operations[static_cast<int>(op)].outputs == 0;

// This is the factor of mul and triad.
inline constexpr double q = 0.4;

struct Parameters {
  Operation operation;
  int S = 2;  // A scalar takes this many 4-byte words.
  std::int64_t count = 0;
  std::uint64_t seed = 0;
  Placement placement;  // Only the tuned kernel can be placed.

  std::int64_t array_bytes() const { return count * 4 * S; }
};

// A sum uses few, large teams, since each team costs a step in the final reduction.
inline constexpr int sum_team = 1024;

inline Work work_of(const Parameters& stream, bool is_gpu) {
  const std::int64_t array_bytes = stream.array_bytes();
  const auto count = static_cast<double>(stream.count);
  const auto bytes = static_cast<double>(array_bytes * stream.operation.arrays());
  // Large arrays are chosen to measure the memory alone, but on the fastest GPUs a fence after
  // every pass would still cost 2%.
  const bool is_large = is_gpu && array_bytes >= gib;
  return {.bytes = bytes,
          .flops = count * stream.operation.flops,
          .items = count,
          .dram_bytes = bytes,
          .iterations_per_fence = is_large ? 8 : 1};
}

// Says how the tuned kernel runs. A team size or count of 0 means a range policy, which is cheaper
// to launch and is all that a CPU uses.
struct LaunchPlan {
  bool bypasses_cache = false;  // A CPU then uses non-temporal stores.
  int team_size = 0;            // An operation with an output array runs in teams of this size.
  int sum_teams = 0;            // A sum runs in at most this many teams.
};

// Returns the bytes that a GPU's team must move for the memory to be the limit, and not the rate at
// which teams start. A team that is larger than that needs is slower.
inline double least_team_bytes(const Device& device) {
  constexpr double usable_share = 0.8;
  constexpr double bytes_if_unknown = 4 * kib;
  const std::optional<double> starts = team_starts_per_second(device);
  if (!starts || !device.peak_bytes_per_second) return bytes_if_unknown;
  return *device.peak_bytes_per_second / (usable_share * *starts);
}

inline LaunchPlan make_plan(const Parameters& stream, const Machine& machine) {
  const Device& device = machine.device;
  const int arrays = stream.operation.arrays();
  LaunchPlan plan{stream.array_bytes() * arrays > 2 * device.last_cache_bytes()};
  // A range policy sums 2% slower on an H100. But a reduction over teams crashes on SYCL's CPU
  // device.
  if (device.is_gpu && machine.backend != "sycl" && machine.max_team_size >= sum_team) {
    // Each wave of teams ends in a reduction of a few microseconds. Only a long sum gains more
    // than that from the balance of several waves.
    plan.sum_teams = static_cast<int>(
        stream.array_bytes() < gib ? device.units : divide_up(2 * machine.threads, sum_team));
  }

  constexpr std::int64_t thread_bytes = 16;
  if (!device.is_gpu || stream.array_bytes() < 8 * thread_bytes * machine.threads) return plan;

  const double least_bytes = least_team_bytes(device);
  int size = range_team_size;
  while (static_cast<double>(size * thread_bytes * arrays) < least_bytes &&
         2 * size <= machine.max_team_size) {
    size *= 2;
  }
  if (size > range_team_size) plan.team_size = size;
  return plan;
}

// Each kernel is compiled for the CPU and for the GPU, as core/kokkos/form.hpp explains.
using Create = std::unique_ptr<Workload>(const Parameters&, const Machine&);
inline namespace for_cpu {
Create create_plain, create_tuned;
}
inline namespace for_gpu {
Create create_plain, create_tuned;
}

// This is defined only in a build with Kokkos Kernels.
std::unique_ptr<Workload> create_kokkos_kernels(const Parameters& stream);

}  // namespace memstrata::stream
