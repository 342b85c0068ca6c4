#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <utility>

#include "core/base/sizes.hpp"
#include "core/kokkos/cpu_loops.hpp"
#include "core/kokkos/cpu_vector.hpp"
#include "kernels/pattern/pass.hpp"

namespace memstrata::pattern {

// Covers the words from `first` to before `end` with the widest vectors that fit. It calls
// visit(vector, word) for each, with an empty vector of that width.
template <int Bytes = cpu_vector_bytes, class Visit>
void for_each_vector(Index first, Index end, const Visit& visit) {
  constexpr Index lanes = Bytes / word_bytes;
  if constexpr (Bytes == cpu_vector_bytes) {
    for (; first + lanes <= end; first += lanes) {
      visit(CpuVector<Word, Bytes>{}, first);
      asm volatile("");  // Otherwise the loop may become a call of memcpy.
    }
    if (first == end) return;
  } else if (first + lanes <= end) {
    visit(CpuVector<Word, Bytes>{}, first);
    first += lanes;
  }
  if constexpr (lanes > 1) for_each_vector<Bytes / 2>(first, end, visit);
}

// Returns how many words lie before the next start of a cache line.
inline Index words_to_line(const Word* word) {
  return static_cast<Index>((0 - reinterpret_cast<std::uintptr_t>(word) / word_bytes) % line_words);
}

// Copies words. With `streams`, the whole lines among them go past the caches.
inline void copy_words(Word* to, const Word* from, Index count, bool streams) {
  const auto copy = [=](auto vector, Index s) { std::memcpy(to + s, from + s, sizeof(vector)); };
  // A store across two lines takes twice as long, so a long copy first goes up to a line's start.
  Index s = streams || count >= 8 * line_words ? std::min(count, words_to_line(to)) : 0;
  if (s > 0) for_each_vector(0, s, copy);
  if (streams) {
    constexpr Index lanes = cpu_lanes<Word>;
    for (; s + line_words <= count; s += line_words) {
      for_each_index<line_words / lanes>(
          [&](int v) { stream_vector(to + s + v * lanes, load_vector(from + s + v * lanes)); });
    }
  }
  for_each_vector(s, count, copy);
}

// A core does one tile of a group's slots. It takes rounds from several parts of the group's run at
// once. They share the loads of the indices and of the dense words, and give the hardware
// prefetchers several streams.
template <Kind kind, bool Atomic = false>
struct CoreKernel : Pass {
  // Describes a tile in one round, and where it is in the next part of the run.
  struct Cursor {
    const Word* in;
    Word* out;
    const Index* from;
    const Index* to;
    // These are a scatter's dense words, or a gather's sums.
    std::conditional_t<kind == Kind::gather, Word*, const Word*> dense;
    Index in_step = 0;
    Index out_step = 0;
  };

  const Tiling& tiling;

  // The functions `loaded` and `stored` give a slot's words.
  template <int Parts, class Words>
  void move_singly(const Cursor& cursor, Index first, Index end, Words loaded, Words stored) const {
    const Word* in[Parts];
    Word* out[Parts];
    for_each_index<Parts>([&](int p) {
      if constexpr (kind != Kind::scatter) in[p] = in_register(cursor.in + p * cursor.in_step);
      if constexpr (kind != Kind::gather) out[p] = in_register(cursor.out + p * cursor.out_step);
    });
    const auto move = [&, dense = cursor.dense](Index s) {
      const Index from = kind == Kind::scatter ? 0 : in_register(loaded(s));
      const Index to = kind == Kind::gather ? 0 : in_register(stored(s));
      Word word = kind == Kind::both ? 0 : dense[s];
      for_each_index<Parts>([&](int p) {
        if constexpr (kind == Kind::gather) word = in_register(word + in[p][from]);
        if constexpr (kind == Kind::both) word = in_register(in[p][from]);
        if constexpr (kind != Kind::gather) store<Atomic>(out[p][to], word);
      });
      if constexpr (kind == Kind::gather) dense[s] = word;
    };
    Index s = first;
    for (; s + 4 <= end; s += 4) for_each_index<4>([&](int n) { move(s + n); });
    for (; s < end; ++s) move(s);
  }

  template <int Parts>
  void move_contiguous(const Cursor& cursor, Index first, Index count) const {
    if constexpr (kind == Kind::gather) {
      const Word* const in = cursor.in + cursor.from[first];
      Word* const own = cursor.dense + first;
      for_each_vector(0, count, [=, step = cursor.in_step](auto sum, Index s) {
        std::memcpy(&sum, own + s, sizeof(sum));
        for_each_index<Parts>([&](int p) {
          decltype(sum) words;
          std::memcpy(&words, in + p * step + s, sizeof(words));
          sum += words;
        });
        std::memcpy(own + s, &sum, sizeof(sum));
      });
    } else {
      for (int p = 0; p < Parts; ++p) {
        Word* const out = cursor.out + p * cursor.out_step + cursor.to[first];
        if (layout.bypasses_cache) {
          // A line that is stored in part must be read first, which would hold up all later stores.
          const Word* const next = out + stores.step;
          if (words_to_line(next) > 0) prefetch(next);
          if (words_to_line(next + count) > 0) prefetch(next + count - 1);
        }
        copy_words(out,
                   kind == Kind::scatter ? cursor.dense + first
                                         : cursor.in + p * cursor.in_step + cursor.from[first],
                   count, layout.bypasses_cache);
      }
    }
  }

  // Does the tile's first `live` slots, in this round and the same one of the later parts.
  template <int Parts>
  void move(Cursor cursor, const Tile& tile, Index round, Index live) const {
    cursor.in += round * loads.step;
    cursor.out += round * stores.step;
    Index line = 0;
    for (const Segment segment : tile.segments) {
      for (; line < segment.prefetched; ++line) [[unlikely]] {
          const Word* const word =
              (kind == Kind::scatter ? cursor.out : cursor.in) + tile.lines[line];
          const Index step = kind == Kind::scatter ? cursor.out_step : cursor.in_step;
          for_each_index<Parts>([&](int p) {
            prefetch(word + p * step);
            // Otherwise GCC sees no effect in this function, and drops its calls.
            asm volatile("");
          });
        }
      const Index count = std::min<Index>(segment.count, live - segment.first);
      if (count <= 0) return;
      if (!Atomic && segment.contiguous) {
        move_contiguous<Parts>(cursor, segment.first, count);
      } else if (!Atomic && kind != Kind::both && tile.stride != 0) {
        const Index start = *(kind == Kind::gather ? cursor.from : cursor.to);
        const auto words = [start, stride = tile.stride](Index s) { return start + s * stride; };
        move_singly<Parts>(cursor, segment.first, segment.first + count, words, words);
      } else {
        const auto listed = [](const Index* words) {
          return [words](Index s) { return words[s]; };
        };
        move_singly<Parts>(cursor, segment.first, segment.first + count, listed(cursor.from),
                           listed(cursor.to));
      }
    }
  }

  __attribute__((flatten)) void operator()(Index number) const {
    const Index tiles_per_block = layout.tiles_per_block(length);
    const Index group = number / layout.tiles(length);
    const Index repetition = number % layout.tiles(length) / tiles_per_block * layout.block;
    const Index place = number % tiles_per_block * tile_slots;  // It counts from the block's start.
    const Index first = repetition * length + place;
    const Index count = std::min({tile_slots, layout.block * length - place, layout.slots - first});
    Index round = group * layout.run;
    const Index end = std::min(round + layout.run, whole_rounds);
    const bool has_last = whole_rounds < round + layout.run && first < last_slots;

    alignas(64) Word own[tile_slots];
    decltype(Cursor::dense) words = own;
    if constexpr (kind == Kind::gather) std::fill_n(own, count, 0);
    if constexpr (kind == Kind::scatter) {
      Index dense = first % dense_words;
      if (dense + count <= dense_words) words = source + dense;
      for (Index s = 0; words == own && s < count; s += dense_words - std::exchange(dense, 0)) {
        copy_words(own + s, source + dense, std::min(count - s, dense_words - dense), false);
      }
    }

    constexpr bool takes_parts = kind != Kind::both && !Atomic;
    const int parts = takes_parts ? layout.parts : 1;
    const Index each = parts == 1 ? 0 : (end - round) / parts;
    const Index apart = layout.adjacent_rounds ? 1 : each;
    const Index stride = layout.adjacent_rounds ? parts : 1;
    const Tile& tile = tiling[place / tile_slots];
    const Cursor cursor{source + repetition * loads.delta,
                        target + repetition * stores.delta,
                        tile.loads.data(),
                        tile.stores.data(),
                        words,
                        apart * loads.step,
                        apart * stores.step};
    if constexpr (takes_parts) {
      for (Index n = 0; n < each; ++n) {
        parts == few_parts ? move<few_parts>(cursor, tile, round + n * stride, count)
                           : move<many_parts>(cursor, tile, round + n * stride, count);
      }
    }
    for (round += parts * each; round < end + (has_last ? 1 : 0); ++round) {
      move<1>(cursor, tile, round, round < end ? count : std::min(count, last_slots - first));
    }
    if constexpr (kind == Kind::gather)
      copy_words(target + group * layout.slots + first, own, count, layout.bypasses_cache);
  }
};

}  // namespace memstrata::pattern
