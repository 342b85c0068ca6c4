#pragma once

#include <cstdint>
#include <vector>

#include "core/base/random.hpp"

// Requests that add up to 1% of a heap, after which 90% of it must be left in one piece.
namespace memstrata::testing {

// What some lanes of one warp ask for together.
struct Request {
  unsigned warp;
  unsigned lanes;
  std::int64_t bytes;
};

// The seed decides how many warps and lanes there are, and which sizes. It goes through phases, so
// that each kind of size also meets a heap that the others have used.
inline std::vector<Request> light_use(std::int64_t heap_bytes, unsigned most_warps,
                                      std::uint64_t seed) {
  const Random random(seed, 0);
  std::int64_t draws = 0;
  const auto below = [&](std::int64_t bound) { return random.below(draws++, bound); };
  const std::int64_t warps = seed % 3 == 0 ? 1 + below(8) : most_warps;
  std::vector<Request> requests;
  std::int64_t left = heap_bytes / 100;
  while (left > 4096) {
    const std::int64_t most_lanes = below(2) == 0 ? 1 : 32;
    const std::int64_t top = 5 + below(18);
    // Just above a power of two, rounding costs most.
    const bool worst = below(3) == 0;
    const std::int64_t rest = left - 1 - below(left);
    for (std::int64_t n = 0; n < 2 * std::int64_t{most_warps} + 64 && left > rest; ++n) {
      const std::int64_t scale = std::int64_t{1} << (worst ? top : 4 + below(top - 3));
      const std::int64_t bytes = scale + (worst ? 1 : below(scale));
      const std::int64_t lanes = 1 + below(most_lanes);
      if (lanes * bytes > left) continue;
      left -= lanes * bytes;
      requests.push_back(
          {static_cast<unsigned>(below(warps)), static_cast<unsigned>(lanes), bytes});
    }
  }
  return requests;
}

// Each of `warps` asks for one block of each size in turn, which leaves the most pages nearly
// empty.
inline std::vector<Request> every_size_once(std::int64_t heap_bytes, unsigned warps) {
  std::vector<Request> requests;
  std::int64_t left = heap_bytes / 100;
  for (std::int64_t bytes = 16; bytes * warps <= left; bytes += bytes < 128 ? 16 : bytes / 6) {
    for (unsigned warp = 0; warp < warps; ++warp) requests.push_back({warp, 1, bytes});
    left -= bytes * warps;
  }
  return requests;
}

}  // namespace memstrata::testing
