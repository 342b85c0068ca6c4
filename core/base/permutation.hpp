#pragma once

#include <cstdint>

#include "core/base/random.hpp"

namespace memstrata {

// Permutes 0 to count - 1 at random, without a table. It applies a Feistel network over the next
// even number of bits until the value is in range.
class Permutation {
 public:
  Permutation(std::int64_t count, std::uint64_t seed) : random_(seed, 0), count_(count) {
    while ((std::int64_t{1} << (2 * half_bits_)) < count) ++half_bits_;
  }

  MEMSTRATA_PORTABLE std::int64_t operator()(std::int64_t value) const {
    const std::int64_t mask = (std::int64_t{1} << half_bits_) - 1;
    do {
      for (int round = 0; round < 4; ++round) {
        const std::int64_t low = value & mask;
        const auto mixed = static_cast<std::int64_t>(random_.bits(4 * low + round) >> 1);
        value = low << half_bits_ | (((value >> half_bits_) ^ mixed) & mask);
      }
    } while (value >= count_);
    return value;
  }

 private:
  Random random_;
  std::int64_t count_;
  int half_bits_ = 1;
};

}  // namespace memstrata
