#pragma once

#include <algorithm>
#include <cmath>

#include "core/base/random.hpp"
#include "core/sparse/matrix.hpp"

// The graph that AllocGraph takes when it is given no matrix.
namespace memstrata::alloc {

// Degrees start at 2, and the share of those above d falls as d^-1.5, up to this limit.
inline constexpr std::int64_t greatest_generated_degree = 1 << 14;

inline sparse::Sparsity generate_power_law(std::int64_t vertices, std::uint64_t seed) {
  const Random random(seed, 0);
  sparse::Sparsity graph{vertices, {0}};
  for (std::int64_t v = 0; v < vertices; ++v) {
    const double share = (1.0 + random.below(~v, 1U << 30)) / (1U << 30);
    const auto degree = static_cast<std::int64_t>(2 / std::pow(share, 1 / 1.5));
    for (std::int64_t n = std::min(degree, greatest_generated_degree); n > 0; --n) {
      graph.column_indices.push_back(random.below(std::ssize(graph.column_indices), vertices));
    }
    graph.row_offsets.push_back(static_cast<std::uint32_t>(graph.column_indices.size()));
  }
  return graph;
}

}  // namespace memstrata::alloc
