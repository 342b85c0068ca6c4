#include "kernels/memory_type/rounds.hpp"

#include <algorithm>
#include <bit>

#include "core/base/random.hpp"
#include "core/base/sizes.hpp"

namespace memstrata::memory_type {
namespace {

// Converts a whole number of a magnitude below 2^22 to an integer modulo 2^32. Unlike a cast, this
// is defined for NaN too.
std::uint32_t whole(float value) {
  constexpr float offset = 0x1.8p23F;
  return std::bit_cast<std::uint32_t>(value + offset) - std::bit_cast<std::uint32_t>(offset);
}

std::vector<std::uint32_t> odd_weights(std::int64_t count, Random random) {
  std::vector<std::uint32_t> weights(count);
  for (std::int64_t i = 0; i < count; ++i) weights[i] = random.bits(i) | 1U;
  return weights;
}

std::uint32_t weighted_sum(const float* values, const std::uint32_t* weights, std::int64_t count) {
  std::uint32_t sum = 0;
  for (std::int64_t i = 0; i < count; ++i) sum += whole(values[i]) * weights[i];
  return sum;
}

}  // namespace

Rounds::Rounds(std::int64_t count, std::int64_t side, std::uint64_t seed)
    : count_(count),
      width_(side > 0 ? side : 1024),
      pool_(count + 2 * period * shift),
      row_weights_(odd_weights(divide_up(count, width_), {seed, 1})),
      column_weights_(odd_weights(width_, {seed, 2})) {
  // This is the largest input with which every result stays below 2^22.
  const std::uint32_t largest =
      side == 0 ? 1U << 20 : 1U << (21 - std::bit_width(static_cast<std::uint64_t>(side))) / 2;
  const Random random(seed, 0);
  for (std::size_t i = 0; i < pool_.size(); ++i) {
    const std::uint64_t bits = random.bits(static_cast<std::int64_t>(i));
    const int sign = static_cast<int>(bits >> 63) * 2 - 1;
    pool_[i] = static_cast<float>(sign * static_cast<int>(1 + (bits & (largest - 1))));
  }
  for (int round = 0; round < period; ++round) {
    const float* a = input(round, 0);
    const float* b = input(round, 1);
    expected_.at(round) = side > 0 ? product_checksum(a, b) : checksum(a) + checksum(b);
  }
}

void Rounds::fill(float* a, float* b) const {
  std::copy_n(input(round_, 0), count_, a);
  std::copy_n(input(round_, 1), count_, b);
}

std::uint32_t Rounds::sum_of_bits() const {
  std::uint32_t sum = 0;
  for (const float* values : {input(round_, 0), input(round_, 1)}) {
    for (std::int64_t i = 0; i < count_; ++i) sum += std::bit_cast<std::uint32_t>(values[i]);
  }
  return sum;
}

std::uint32_t Rounds::checksum(const float* values) const {
  std::uint32_t sum = 0;
  for (std::int64_t first = 0; first < count_; first += width_) {
    sum += row_weights_[first / width_] *
           weighted_sum(values + first, column_weights_.data(), std::min(width_, count_ - first));
  }
  return sum;
}

std::uint32_t Rounds::product_checksum(const float* a, const float* b) const {
  std::vector<std::uint32_t> bv(width_);
  for (std::int64_t k = 0; k < width_; ++k) {
    bv[k] = weighted_sum(b + k * width_, column_weights_.data(), width_);
  }
  std::uint32_t sum = 0;
  for (std::int64_t row = 0; row < width_; ++row) {
    sum += row_weights_[row] * weighted_sum(a + row * width_, bv.data(), width_);
  }
  return sum;
}

}  // namespace memstrata::memory_type
