#pragma once

#include <functional>

#include "core/kokkos/gpu_instructions.hpp"
#include "core/kokkos/kokkos.hpp"
#include "kernels/latency/config.hpp"

namespace memstrata::latency {
inline namespace MEMSTRATA_FORM {

// All nodes form a single cycle, in random order.
struct Node {
  const Node* next;
};

struct Outcome {
  const Node* end;
  Index cycles;
};

struct Chase {
  const Node* nodes;
  Index count;
  Index spacing;  // In a dense chase, node n is nodes[n * spacing].
  const Node* start;
  Index hops;
  Outcome* outcome;
};

using Kernel = std::function<void(const Chase&)>;

template <Access access>
struct Follow {
  Chase chase;

  // Nothing lies between two loads: each one's value is the next one's address.
  template <class Link, class Hop>
  KOKKOS_FORCEINLINE_FUNCTION Link follow(Link link, const Hop& hop) const {
    constexpr int unrolled = 32;
    const Index before = cycle_count();
    MEMSTRATA_NO_UNROLL
    for (auto left = static_cast<int>(chase.hops / unrolled); left > 0; --left) {
      MEMSTRATA_UNROLL
      for (int h = 0; h < unrolled; ++h) link = hop(link);
    }
    for (auto left = static_cast<int>(chase.hops % unrolled); left > 0; --left) link = hop(link);
    chase.outcome->cycles = cycle_count() - before;
    return link;
  }

  KOKKOS_INLINE_FUNCTION void operator()(const Team& team) const {
    if (team.league_rank() > 0) return;
    if constexpr (access == Access::scratch) {
      // Team scratch gets a copy of the cycle, with offsets in bytes for pointers.
      constexpr std::uint32_t words = sizeof(Node) / sizeof(std::uint32_t);
      auto* links = team_scratch<std::uint32_t>(team, chase.count * chase.spacing * words);
      const auto offset = [this](const Node* node) {
        return static_cast<std::uint32_t>((node - chase.nodes) * sizeof(Node));
      };
      for (Index n = 0; n < chase.count * chase.spacing; n += chase.spacing)
        links[n * words] = offset(chase.nodes[n].next);
      const std::uint32_t end = follow(offset(chase.start), [links](std::uint32_t bytes) {
        return *reinterpret_cast<const std::uint32_t*>(reinterpret_cast<const char*>(links) +
                                                       bytes);
      });
      const Index place = end / sizeof(Node);
      chase.outcome->end = chase.nodes + place;
    } else {
      follow_in_memory();
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void follow_in_memory() const {
    if constexpr (access == Access::host) {
      chase.outcome->end =
          follow(chase.start, [](const Node* node) { return load_uncached(&node->next); });
    } else {
      chase.outcome->end = follow(chase.start, [](const Node* node) {
        return load_global<access == Access::past_l1>(&node->next);
      });
    }
  }
};

// Gives a kernel its nodes, its counters and its check.
std::unique_ptr<Workload> make_workload(const ChaseConfig& chase, Kernel kernel,
                                        std::shared_ptr<Placed> placed);

}  // namespace MEMSTRATA_FORM
}  // namespace memstrata::latency
