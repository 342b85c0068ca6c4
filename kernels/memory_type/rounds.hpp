#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace memstrata::memory_type {

// The host's side of the round trips: inputs that differ from round to round, and the check.
//
// Inputs are small whole numbers, so every result is exact. The host reads a result C by summing
// u[row] C[row][column] v[column] modulo 2^32, with odd random weights. For a product that sum is
// (uA)(Bv), which is known without multiplying the matrices.
class Rounds {
 public:
  // If `side` is 0, the result is a + b. Otherwise it is the product of two square matrices with
  // that side.
  Rounds(std::int64_t count, std::int64_t side, std::uint64_t seed);

  void next() { round_ = (round_ + 1) % period; }
  void fill(float* a, float* b) const;
  bool is_right(const float* result) const { return checksum(result) == expected_.at(round_); }
  std::uint32_t sum_of_bits() const;  // Adds up both inputs' bits, modulo 2^32.

 private:
  static constexpr int period = 3;
  // The inputs overlap in one pool, and start this far apart.
  static constexpr std::int64_t shift = 16;

  const float* input(int round, int which) const { return &pool_[(2 * round + which) * shift]; }
  std::uint32_t checksum(const float* values) const;
  std::uint32_t product_checksum(const float* a, const float* b) const;

  std::int64_t count_;
  std::int64_t width_;
  std::vector<float> pool_;
  std::vector<std::uint32_t> row_weights_;
  std::vector<std::uint32_t> column_weights_;
  std::array<std::uint32_t, period> expected_{};
  int round_ = 0;
};

}  // namespace memstrata::memory_type
