#include "kernels/pattern/tiling.hpp"

#include <algorithm>

#include "core/base/parallel.hpp"

namespace memstrata::pattern {
namespace {

using WordList = std::vector<std::int64_t>;

// A shorter run of words costs more as a segment of its own than it saves.
constexpr int shortest_run = 4;
// Prefetches are issued between segments, and a core serves a longer burst of them badly.
constexpr std::int64_t prefetches_at_once = 5;

WordList words_of(const std::optional<Access>& side, std::int64_t first, std::int64_t end) {
  WordList words(side ? end - first : 0);
  for (std::int64_t s = 0; s < std::ssize(words); ++s) {
    words[s] = (*side)[(first + s) % side->length()] + side->delta * ((first + s) / side->length());
  }
  return words;
}

std::vector<Segment> segments_of(const Tile& tile, std::int64_t longest_indexed) {
  const auto follows = [&tile](int slot) {
    return (tile.loads.empty() || tile.loads[slot] == tile.loads[slot - 1] + 1) &&
           (tile.stores.empty() || tile.stores[slot] == tile.stores[slot - 1] + 1);
  };
  const auto slots = static_cast<int>(std::max(tile.loads.size(), tile.stores.size()));
  std::vector<Segment> segments;
  for (int first = 0, end = 0; first < slots; first = end) {
    for (++end; end < slots && follows(end);) ++end;
    const bool contiguous = end - first >= shortest_run;
    if (contiguous || first == 0 || segments.back().contiguous ||
        segments.back().count >= longest_indexed) {
      segments.push_back({static_cast<std::int16_t>(first), 0, contiguous});
    }
    segments.back().count = static_cast<std::int16_t>(end - segments.back().first);
  }
  return segments;
}

// Returns a word of each line that holds `words` moved by `step`, but not as they are. It
// assumes no alignment, which changes from round to round.
WordList new_lines(WordList words, std::int64_t step) {
  std::ranges::sort(words);
  WordList lines;
  for (const std::int64_t word : words) {
    const std::int64_t next = word + step;
    const auto near = std::ranges::lower_bound(words, next);
    if (near != words.end() && *near < next + line_words) continue;
    // A word between two that are at most a line apart shares a line with one of them.
    if (lines.size() >= 2 && next <= lines[lines.size() - 2] + line_words) lines.pop_back();
    lines.push_back(next);
  }
  return lines;
}

std::int64_t stride_of(const WordList& words) {
  if (words.size() < 2) return 0;
  const std::int64_t stride = words[1] - words[0];
  const auto differs = [stride](std::int64_t a, std::int64_t b) { return b - a != stride; };
  return std::ranges::adjacent_find(words, differs) == words.end() ? stride : 0;
}

Tile tile_of(const Config& config, const Layout& layout, std::int64_t first, std::int64_t end) {
  Tile tile{words_of(config.loads, first, end), words_of(config.stores, first, end)};
  tile.segments = segments_of(tile, tile_slots);
  if (!config.loads || !config.stores) {
    tile.stride = stride_of(config.loads ? tile.loads : tile.stores);
  }
  if (!layout.prefetches) return tile;

  WordList words = tile.loads;
  for (const Segment& segment : tile.segments) {
    // A run of stores may bypass the caches, and must then not be brought into them.
    if (config.loads || segment.contiguous) continue;
    const auto stores = tile.stores.begin() + segment.first;
    words.insert(words.end(), stores, stores + segment.count);
  }
  tile.lines = new_lines(std::move(words), config.leading_side().delta * layout.repetitions);
  if (tile.lines.empty()) return tile;
  tile.segments = segments_of(tile, prefetches_at_once * (end - first) / std::ssize(tile.lines));
  for (Segment& segment : tile.segments) {
    segment.prefetched = static_cast<std::int16_t>(std::ssize(tile.lines) *
                                                   (segment.first + segment.count) / (end - first));
  }
  return tile;
}

}  // namespace

Tiling cut_into_tiles(const Config& config, const Layout& layout) {
  return parallel::map_ranges(
      layout.block * config.length,
      [&](std::int64_t first, std::int64_t end) { return tile_of(config, layout, first, end); },
      tile_slots);
}

}  // namespace memstrata::pattern
