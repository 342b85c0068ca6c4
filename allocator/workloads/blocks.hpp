#pragma once

#include <cstdint>
#include <string>

#include "allocator/workloads/config.hpp"
#include "core/base/random.hpp"

// These types size and fill the workloads' blocks. A block's `owner` is a number that no other live
// block has.
namespace memstrata::alloc {

struct Sizes {
  std::int64_t fixed;  // This is 0 for mixed sizes.
  Random random;

  MEMSTRATA_PORTABLE std::int64_t operator()(std::int64_t owner) const {
    return fixed > 0 ? fixed : least_mixed + random.below(owner, most_mixed - least_mixed + 1);
  }
};

struct alignas(16) Granule {
  std::uint64_t low;
  std::uint64_t high;
};

// Writes or tests the granules `lane`, `lane + lanes`, ... of a block, and likewise its last bytes.
struct Contents {
  std::uint64_t key;
  std::int64_t bytes;
  int lane = 0;
  int lanes = 1;

  MEMSTRATA_PORTABLE Granule at(std::int64_t g) const {
    return {key + static_cast<std::uint64_t>(g), key ^ static_cast<std::uint64_t>(~g)};
  }

  MEMSTRATA_PORTABLE unsigned char byte_at(std::int64_t b) const {
    return static_cast<unsigned char>(key >> (b % 8 * 8));
  }

  MEMSTRATA_PORTABLE void write(void* block) const {
    for (std::int64_t g = lane; g < bytes / 16; g += lanes) static_cast<Granule*>(block)[g] = at(g);
    for (std::int64_t b = bytes / 16 * 16 + lane; b < bytes; b += lanes) {
      static_cast<unsigned char*>(block)[b] = byte_at(b);
    }
  }

  MEMSTRATA_PORTABLE bool is_in(const void* block) const {
    std::uint64_t differences = 0;
    for (std::int64_t g = lane; g < bytes / 16; g += lanes) {
      const Granule found = static_cast<const Granule*>(block)[g];
      differences |= (found.low ^ at(g).low) | (found.high ^ at(g).high);
    }
    for (std::int64_t b = bytes / 16 * 16 + lane; b < bytes; b += lanes) {
      differences |= static_cast<const unsigned char*>(block)[b] ^ byte_at(b);
    }
    return differences == 0;
  }
};

inline Problem describe_overlap(std::int64_t damaged) {
  if (damaged == 0) return {};
  return "blocks overlap: " + std::to_string(damaged) + " checks found another's pattern";
}

}  // namespace memstrata::alloc
