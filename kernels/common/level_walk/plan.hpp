#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "core/kokkos/backend.hpp"
#include "core/kokkos/placed.hpp"
#include "kernels/common/levels.hpp"

namespace memstrata::bandwidth {

namespace axis {
using hierarchy::axis::level;
// A GPU thread counts positions in 31 bits.
inline constexpr Axis size = hierarchy::size_up_to(32 * gib);
inline constexpr Axis op{.name = "op",
                         .meaning =
                             "the operation; copy reads one half of the set and writes the other, "
                             "and a CPU's triad reads two thirds",
                         .words = {"read", "write", "copy", "triad"},
                         .defaults = "read"};
inline constexpr Axis block{
    .name = "block",
    .meaning = "threads in a GPU's team; within a cache, a multiprocessor gets two of a given size",
    .max = 1024,
    .words = {"auto"}};
inline constexpr Axis blocks{.name = "blocks",
                             .meaning = "teams on the whole GPU",
                             .max = 65'536,
                             .words = {"auto"},
                             .defaults = "auto",
                             .unnamed = "auto"};
}  // namespace axis

enum class Op { read, write, copy, triad };

// The working set is divided into `arrays_of` equal parts, of which `inputs_of` are read.
constexpr int inputs_of(Op op) { return op == Op::triad ? 2 : op == Op::write ? 0 : 1; }
constexpr int arrays_of(Op op) { return inputs_of(op) + (op == Op::read ? 0 : 1); }

// One step moves a GPU thread's widest access, or eight cache lines on a CPU.
constexpr std::int64_t step_bytes(bool gpu) { return gpu ? 16 : 512; }

// A read sums the exclusive or of a step's words that lie this far apart.
inline constexpr int line_words = 16;

// A triad is a + triad_factor * b, in floats.
inline constexpr float triad_factor = 3;

// A GPU kernel's loop is unrolled to this many steps, of which a plan's `loads` are issued.
inline constexpr int depth = 4;

// This says how the threads walk the working set, lap after lap. A position is one step's bytes.
struct Plan {
  enum class Access {
    scratch,    // Each team of a GPU walks its own copy in team scratch.
    cached,     // Each team of a GPU walks the whole set, and each CPU thread its own slice.
    sliced,     // Team t of a GPU reads slice t modulo `slices`, bypassing L1.
    bypassing,  // A GPU's teams share one walk that bypasses L1. A CPU's stores are non-temporal.
  };

  Op op = Op::read;
  Access access = Access::cached;
  bool gpu = false;
  std::int64_t positions = 0;  // Each input and the output has this many.
  int teams = 1;
  int team_size = 1;
  int slices = 1;  // It divides `teams`. The first few slices may have one more row.
  // A row is as wide as a warp. Slices are whole rows, so that no two lanes load the same bytes at
  // once.
  int row_positions = 1;
  std::int64_t laps = 1;
  bool runs_ahead = false;  // A CPU thread starts its next pass without waiting for the others.
  std::int64_t passes = 1;  // One launch on a CPU makes this many.
  int loads = depth;        // A read issues this many of every `depth` steps: all or half.
  bool loads_vary = false;  // Workloads differ in `loads`, and so must run the same instructions.
  bool zeros = false;
  bool in_memory = false;  // Every byte passes through DRAM.
  std::uint64_t seed = 0;
  double peak_bytes_per_clock = 0;  // This is 0 for DRAM, and where it is unknown.

  std::int64_t threads() const { return std::int64_t{teams} * team_size; }
  std::int64_t words() const { return positions * step_bytes(gpu) / 4; }

  // Returns how many threads of a GPU share a lap, side by side.
  std::int64_t walkers() const { return access == Access::bypassing ? threads() : team_size; }

  // On a CPU every thread takes this many, so that slices one position apart end together.
  std::int64_t cpu_steps() const { return laps * ((positions + teams - 1) / teams); }

  // Returns how many steps all threads together issue.
  std::int64_t issued_steps() const;
};

// Plans a point that has a level and a size. Without an op or a block, it reads at full width.
Plan make_plan(const Point& point, const Machine& machine, std::uint64_t seed);

// Returns a reason to skip the point if its loads would not come from its level.
Problem level_obstacle(const Point& point, const Machine& machine);

// Returns a reason to skip the point if the device cannot run its `block` or `blocks`.
Problem shape_obstacle(const Point& point, const Machine& machine);

// Returns a workload in which the plan's threads, or as many as the device holds at once, only
// wait.
std::unique_ptr<Workload> create_waiting(const Plan& plan, int resident_threads);

using Workloads = std::vector<std::unique_ptr<Workload>>;

// This function exists in each form; see core/kokkos/form.hpp.
using MakeWorkloads = Workloads(const Plan&, const std::vector<int>& loads, const Placement&);
inline namespace for_cpu {
MakeWorkloads make_workloads;
}
inline namespace for_gpu {
MakeWorkloads make_workloads;
}

// Returns a workload for each number of `loads` in a turn. They read the same memory. It is inline
// because plan.cpp is linked into bench-predict, which has no kernels.
inline Workloads create_workloads(const Plan& plan, const std::vector<int>& loads = {depth},
                                  const Placement& placement = {}) {
  if constexpr (has_gpu_backend) {
    if (plan.gpu) return for_gpu::make_workloads(plan, loads, placement);
  }
  return for_cpu::make_workloads(plan, loads, placement);
}

}  // namespace memstrata::bandwidth
