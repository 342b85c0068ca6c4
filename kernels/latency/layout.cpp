#include "kernels/latency/layout.hpp"

#include <algorithm>
#include <bit>

#include "core/base/sizes.hpp"

namespace memstrata::latency {
namespace {

std::int64_t count_nodes(const ChaseConfig& chase) {
  switch (chase.shape) {
    case Shape::dense:
      return chase.size / chase.line_bytes;
    case Shape::spread:
      return chase.lines;
    case Shape::strided:
      return chase.size / chase.stride;
    case Shape::paired:
      return chase.size / chase.line_bytes * (chase.stride < chase.line_bytes ? 2 : 1);
  }
  return 0;
}

// Reverses the bits of `index`, and flips each by a hash of those above it (Owen's scrambling).
// The top k bits of the result still repeat with a period of 2^k, but have no constant stride.
std::int64_t scrambled_reversal(std::int64_t index, int bits, const Random& flips) {
  std::int64_t result = 0;
  for (int bit = 0; bit < bits; ++bit) {
    const std::int64_t flip = flips.below((std::int64_t{1} << bit) | result, 2);
    result = result << 1 | ((index >> bit & 1) ^ flip);
  }
  return result;
}

}  // namespace

std::vector<std::int64_t> spread_lines(std::int64_t size, std::int64_t lines, int line_bytes,
                                       std::uint64_t seed) {
  // Each line lies in a cell of its own. There are fewer than twice as many cells as lines.
  const std::int64_t cell_lines = power_of_two_within(size / line_bytes / lines);
  const std::int64_t cells = size / line_bytes / cell_lines;
  const auto bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(cells - 1)));
  const Random flips(seed, 1);
  const Random within(seed, 2);
  // The low bits of the lines' addresses are a permutation, which loads a cache's sets evenly.
  const Permutation sets(lines, seed);
  std::vector<std::int64_t> offsets;
  for (std::int64_t index = 0; std::ssize(offsets) < lines; ++index) {
    const std::int64_t cell = scrambled_reversal(index, bits, flips);
    if (cell >= cells) continue;
    const std::int64_t line = sets(std::ssize(offsets)) + lines * within.below(index, 1U << 30);
    offsets.push_back((cell * cell_lines + line % cell_lines) * line_bytes);
  }
  return offsets;
}

Layout::Layout(const ChaseConfig& chase, const std::int64_t* listed)
    : shape_(chase.shape),
      line_(chase.line_bytes),
      stride_(chase.stride),
      count_(count_nodes(chase)),
      order_(shape_ == Shape::paired ? count_ / 2 : count_, chase.seed),
      random_(chase.seed, 1),
      listed_(listed) {}

}  // namespace memstrata::latency
