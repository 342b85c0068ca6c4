#include "kernels/pattern/tiling.hpp"

#include <algorithm>

namespace memstrata::pattern {
namespace {

// A shorter run of words costs more as a segment of its own than it saves.
constexpr std::int64_t shortest_run = 4;

std::vector<std::int64_t> words_of(const std::optional<Access>& side, std::int64_t repetitions) {
  if (!side) return {};
  const std::int64_t length = side->length();
  std::vector<std::int64_t> words(repetitions * length);
  for (std::int64_t i = 0; i < repetitions; ++i) {
    for (std::int64_t j = 0; j < length; ++j) words[i * length + j] = (*side)[j] + side->delta * i;
  }
  return words;
}

}  // namespace

Tiling::Tiling(const Config& config, const Layout& layout)
    : loads(words_of(config.loads, layout.block)),
      stores(words_of(config.stores, layout.block)),
      segment_offsets{0} {
  const auto follows = [this](std::int64_t slot) {
    return (loads.empty() || loads[slot] == loads[slot - 1] + 1) &&
           (stores.empty() || stores[slot] == stores[slot - 1] + 1);
  };
  const std::int64_t slots = layout.block * config.length;
  for (std::int64_t tile = 0; tile < slots; tile += tile_slots) {
    const std::int64_t end = std::min(tile + tile_slots, slots);
    for (std::int64_t first = tile, next = tile; first < end; first = next) {
      for (++next; next < end && follows(next);) ++next;
      const bool contiguous = next - first >= shortest_run;
      if (contiguous || first == tile || segments.back().contiguous)
        segments.push_back({static_cast<std::int16_t>(first - tile), 0, contiguous});
      segments.back().count = static_cast<std::int16_t>(next - tile - segments.back().first);
    }
    segment_offsets.push_back(std::ssize(segments));
  }
}

}  // namespace memstrata::pattern
