#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "core/base/sizes.hpp"
#include "core/family/workload.hpp"

// A GPU's multiprocessors exchange data through atomics in L2. A large L2 has two partitions, and
// an atomic goes to the one that owns its line, which is either near the multiprocessor or far from
// it.
namespace memstrata::core_to_core {

enum class Lines { all, near, far };

inline constexpr std::int64_t probed_lines = 512;
inline constexpr int atomics_per_line = 32;
// Neighbouring lines often have the same owner, so the probed ones are a page and a line apart.
inline constexpr std::int64_t probe_spacing_bytes = 4 * kib + 128;

// The arguments of the kernel. For each line it stores the input in the line's word, and then adds
// to that word, again and again, what the previous addition returned.
struct AtomicProbe {
  std::uint64_t* words;  // A line's word is at `probe_spacing_bytes` times its number.
  const std::uint64_t* inputs;
  std::int64_t* cycles;  // These are the clock cycles of each line's additions.
};

void probe_atomics(const AtomicProbe& probe);

// Returns a latency between those of the near and the far lines, or nothing if the latencies do not
// form two groups.
std::optional<double> find_partition_boundary(std::vector<double> latencies);

// Each pass probes all lines and sorts them itself, because it may run on another multiprocessor
// than the last. The counters throw Unavailable if they are for a half, and L2 shows no halves.
std::unique_ptr<Workload> create_atomics(
    Lines lines, std::uint64_t seed,
    std::function<void(const AtomicProbe&)> kernel = probe_atomics);

}  // namespace memstrata::core_to_core
