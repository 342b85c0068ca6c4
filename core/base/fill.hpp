#pragma once

#include <cstdint>
#include <limits>

#include "core/base/random.hpp"

namespace memstrata {

// Generates the words of a buffer. The first `bytes` are random. The rest are the complement of
// that sequence, in which no byte is what a copy would leave. So `bytes = 0` poisons a buffer, and
// the rest shows a copy that goes too far.
struct Fill {
  Random random;
  std::int64_t bytes = std::numeric_limits<std::int64_t>::max();

  MEMSTRATA_PORTABLE std::uint64_t operator()(std::int64_t word) const {
    const std::int64_t left = bytes - 8 * word;
    const std::uint64_t all = ~std::uint64_t{0};
    return random.bits(word) ^ (left >= 8 ? 0 : left <= 0 ? all : all << (8 * left));
  }
};

inline void write_fill(std::uint64_t* words, std::int64_t count, Fill fill) {
  for (std::int64_t i = 0; i < count; ++i) words[i] = fill(i);
}

inline std::int64_t count_wrong(const std::uint64_t* words, std::int64_t count, Fill fill) {
  std::int64_t wrong = 0;
  for (std::int64_t i = 0; i < count; ++i) wrong += words[i] != fill(i) ? 1 : 0;
  return wrong;
}

}  // namespace memstrata
