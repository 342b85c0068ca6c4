#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "core/family/workload.hpp"
#include "kernels/core_to_core/pairs.hpp"

// Two threads take turns to increment a counter with compare-and-swap, so that its cache line moves
// between their cores once for each increment.
namespace memstrata::core_to_core {

// A line's address decides which slice of the last-level cache tracks it, and so how far it
// travels. Each pair therefore uses several lines, one after another.
inline constexpr int lines_per_pair = 16;
inline constexpr int untimed_round_trips = 4;
inline constexpr int timed_round_trips = 64;

// The alignment keeps a prefetcher from fetching one counter's line together with another's.
struct alignas(256) SharedCounter {
  std::atomic<std::uint64_t> value;
};
using SharedCounters = std::array<SharedCounter, lines_per_pair>;

// Runs the round trips on each counter, and returns the time of one transfer in seconds: the median
// over the lines, which an interrupt on some of them does not change. Throws Unavailable if a
// thread cannot be bound, or if the two have not finished by the deadline.
double ping_pong(CpuPair pair, SharedCounters& counters, double deadline_seconds);

using PingPong = std::function<double(CpuPair, SharedCounters&, double)>;

// A pass visits the pairs in turn. `sample` gives the order in which a heat map shows their CPUs.
std::unique_ptr<Workload> create_ping_pong(std::vector<CpuPair> pairs, std::vector<Cpu> sample,
                                           std::uint64_t seed, PingPong kernel = ping_pong);

}  // namespace memstrata::core_to_core
