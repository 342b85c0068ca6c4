#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/machine/machine.hpp"

// Defines the case behind each rate of a model. bench --suite=model runs these cases, and
// bench-predict takes its rates from these and no others. Users' saved models hold them, so a
// change to a case makes those models unusable.
namespace memstrata::predict {

// Random's tables go up to this many times the last-level cache, if the memory allows.
inline constexpr std::int64_t random_reach = 32;

// The cases that time launches have this many passes between two fences.
inline constexpr int queued_passes = 100;

struct RateCase {
  std::string family;
  // These are all the axes of the case's name, in its order.
  std::vector<std::pair<std::string, std::string>> axes;
  bool metered = false;  // Its energy is measured too, where the device has a meter.

  std::string name() const;

  // Returns the value of a numeric axis, or 0 if there is none.
  std::int64_t number(const std::string& axis) const;
  std::int64_t size() const { return number("size"); }
  RateCase resized(std::int64_t bytes) const;

  // Returns the words that select the case on bench's command line.
  std::vector<std::string> selection() const;
};

struct LevelCases {
  std::string level;
  RateCase read;
  std::optional<RateCase> write;  // A GPU's L1 has none, since it passes every store on to L2.
  RateCase latency;
  // This runs the kernel of `read`. The suite has it only for DRAM, where it gives the idle power
  // too, and meters `read` elsewhere. Older models have it for every level.
  RateCase energy;
};

// Models of release 0.1.0 lack these cases, and are still read.
struct GpuCases {
  RateCase queued_launch;  // Its passes are so short that the host sets their pace.
  RateCase launch_gap;     // Its passes are bound by the starts of their threads.
  std::int64_t gap_threads = 0;
  RateCase triad;                     // It mixes writes with reads.
  RateCase far_latency;               // Its pointer chase needs both halves of L2.
  std::vector<RateCase> l2_overflow;  // These read more and more of L2's size.
  std::vector<RateCase> loaded_latency;

  std::vector<RateCase> all() const;
};

struct RateCases {
  RateCase launch;       // It writes so little that only the launch takes time.
  RateCase plain_write;  // It is bound by a CPU's cached stores, or by a GPU's thread starts.
  RateCase tuned_write;  // It gives the rate of writes to DRAM.
  std::array<RateCase, 2> multiply_add;  // The first is in float, and the second in double.
  std::vector<LevelCases> levels;        // The innermost level comes first.
  // Each of these has every power of two as a size, up to far beyond the caches.
  std::vector<RateCase> random_loads;
  std::vector<RateCase> random_updates;  // This is empty on a GPU.
  std::vector<RateCase> random_atomics;
  std::optional<GpuCases> gpu;

  std::vector<RateCase> all() const;
};

RateCases rate_cases(const Machine& machine);

}  // namespace memstrata::predict
