#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

namespace memstrata::gather {

struct Shape {
  int S = 2;           // a scalar's size in 4-byte words: float, double, complex double
  std::int64_t N = 1;  // entities
  std::int64_t K = 1;  // indices per entity
  std::int64_t D = 1;  // width of the window that they are drawn from
  std::int64_t R = 1;  // passes per iteration
  int U = 1;           // chains per index
  int F = 1;           // steps per chain

  std::int64_t scalar_bytes() const { return std::int64_t{4} * S; }

  // The table, A, B and the output.
  std::int64_t array_bytes() const { return N * (4 * K + 3 * scalar_bytes()); }

  // The expected share of A and B that some index names: D entities draw K times each.
  double touched_share() const {
    return 1 - std::pow(1 - 1 / static_cast<double>(D), static_cast<double>(D * K));
  }

  // A sparse matrix has 32-bit row offsets while they suffice, as vendor libraries need.
  std::int64_t offset_bytes() const {
    return N * K > std::numeric_limits<std::int32_t>::max() ? 8 : 4;
  }

  // Columns, values, row offsets, x and y.
  std::int64_t matrix_bytes() const {
    return N * (K * (4 + scalar_bytes()) + offset_bytes() + 2 * scalar_bytes());
  }
};

// With these, no size that is derived from a shape exceeds 2^53.
inline constexpr std::int64_t max_entities = std::numeric_limits<std::uint32_t>::max();
inline constexpr std::int64_t max_indices = 65536;
inline constexpr int max_chains = 8;

// In longer float sums, rounding could hide a wrong index from the check.
inline constexpr std::int64_t max_float_indices = 1024;

// Each chain starts from the previous start times this.
inline constexpr double chain_ratio = 1.1;

}  // namespace memstrata::gather
