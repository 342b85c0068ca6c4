#pragma once

#include <cstddef>
#include <stdexcept>

#include "memstrata/heap/page_map.hpp"
#include "memstrata/heap/size_classes.hpp"

namespace memstrata {

// Counts the frees that a heap has refused.
struct Misuse {
  // The block was already free.
  unsigned long long double_frees;
  // The address is not that of a block of this heap.
  unsigned long long foreign_frees;
  // This is the address of the first refused free.
  unsigned long long first_address;
};

namespace heap_detail {

// A page's state is one word. From its lowest bit up, it holds:
//
//   22 bits  the count of slots that are allocated or reserved
//    2 bits  the flags misfit_flag and spans_flag, which spans.hpp explains
//    8 bits  the tag: a size class, free_tag or run_tag
//   32 bits  the ticket: how many slots have been asked for since the page was opened
//
// A page keeps its size class while its count is above 0. The first page of a run has run_tag, and
// its later pages have free_tag. A double free can lower a free page's state below 0 for a moment,
// so the highest tag must not be in use.
inline constexpr unsigned free_tag = 0;
inline constexpr unsigned run_tag = 128;
inline constexpr Word misfit_flag = 1U << 22;
inline constexpr Word spans_flag = 1U << 23;

MEMSTRATA_HEAP_FUNCTION Word tagged(unsigned tag) { return tag << 24; }
MEMSTRATA_HEAP_FUNCTION Word reservation(unsigned slots) { return Word{slots} << 32 | slots; }
MEMSTRATA_HEAP_FUNCTION unsigned count_of(Word state) { return state & (misfit_flag - 1); }
MEMSTRATA_HEAP_FUNCTION unsigned tag_of(Word state) { return static_cast<unsigned>(state) >> 24; }
MEMSTRATA_HEAP_FUNCTION unsigned ticket_of(Word state) {
  return static_cast<unsigned>(state >> 32);
}
MEMSTRATA_HEAP_FUNCTION bool has_class(Word state) { return tag_of(state) - 1 < last_class; }
MEMSTRATA_HEAP_FUNCTION bool has_spans(Word state) { return (state & spans_flag) != 0; }

// A page is sparse if more than half of its slots are free.
MEMSTRATA_HEAP_FUNCTION bool is_sparse(unsigned count, unsigned capacity) {
  return 2 * count < capacity;
}

// Names a page's bit in any set of hints.
struct HintBit {
  unsigned stripe;
  Word mask;

  MEMSTRATA_HEAP_FUNCTION void add_to(Word* set) const { set_bits(set + stripe, mask); }
  MEMSTRATA_HEAP_FUNCTION void drop_from(Word* set) const { clear_bits(set + stripe, mask); }
};

// Describes the layout of the heap's memory, which is its metadata followed by its pages.
//
// For each tag up to last_class, a bitmap of hints tells which pages have room. Page p is bit p /
// stripes of word p % stripes, and each word is called a stripe. So threads that take the lowest
// bit of different words never collide, and still fill the heap from its start. A hint may be
// stale, but a page with room never stays without one.
//
// A run would have to change a word for each of its pages, so runs leave the hints alone. The free
// hints therefore hold every page that has no size class, and the page map tells which of those are
// really free.
struct Pages {
  static constexpr unsigned slot_words = page_bytes / granule / word_bits;
  // Blocks of 32 bytes or more leave the second half of those words to spans.hpp.
  static constexpr unsigned tail_words = slot_words / 2;
  static constexpr unsigned states_per_line = 16;
  static constexpr unsigned tags = last_class + 1;
  static constexpr std::size_t least_bytes = std::size_t{1} << 20;
  static constexpr std::size_t most_bytes = std::size_t{1} << 44;

  Misuse* misuse = nullptr;
  // Each page has slot_words words here, with a bit for each hole: a slot that has been freed.
  Word* slots = nullptr;
  // These are the hint sets of the size classes, from class 1 up.
  Word* class_hints = nullptr;
  // Threads are divided into shards. This holds the page that each shard last used, by size class.
  unsigned* cursors = nullptr;
  Word* states = nullptr;
  // This set holds the pages of any size class that have become sparse, until they fill up again.
  // It only guides the choice of a page, so a bit may be stale or missing.
  Word* sparse_hints = nullptr;
  // For each size class, from class 1 up, this set holds the pages that have no gap for its span.
  Word* misfit_hints = nullptr;
  // This flag is set once the small zone has been full.
  unsigned* outgrown = nullptr;
  Word* free_hints = nullptr;
  PageMap map;
  char* first = nullptr;
  unsigned count = 0;
  unsigned stripes = 0;
  // The states take 2^state_line_bits cache lines.
  unsigned state_line_bits = 0;
  // A hint set has this many words: one for each stripe, and padding.
  unsigned set_words = 0;
  unsigned shards = 0;
  // The first `hosts` shards share their pages with the others while pages are scarce.
  unsigned hosts = 0;
  // Small blocks keep to the small zone, the first 7% of the pages, while that has room. Runs fill
  // bands of 1% from the heap's end. After two bands and the metadata, 90% of a lightly used heap
  // is still contiguous.
  unsigned small_zone = 0;
  unsigned run_band = 0;

  Pages() = default;

  // Computes the layout within `memory` without accessing it, so that may be device memory.
  Pages(void* memory, std::size_t bytes) {
    if (bytes < least_bytes || bytes > most_bytes) {
      throw std::invalid_argument("a heap takes 1 MiB to 16 TiB");
    }
    const std::size_t most = bytes / page_bytes;
    stripes = static_cast<unsigned>((most + word_bits - 1) / word_bits);
    set_words = (stripes + words_per_look - 1) / words_per_look * words_per_look;
    // Each shard may keep a page of each size class open, and all those pages together must stay a
    // small share of the heap.
    shards = smaller(static_cast<unsigned>(most / 256 + 1), 1024);
    hosts = shards / 16 + 1;
    char* next = static_cast<char*>(memory);
    const auto place = [&next](auto*& array, std::size_t length) {
      array = reinterpret_cast<decltype(+array)>(next);
      next += (length * sizeof(*array) + 255) / 256 * 256;
    };
    place(misuse, 1);
    place(slots, most * slot_words);
    place(class_hints, std::size_t{last_class} * set_words);
    place(sparse_hints, set_words);
    place(misfit_hints, std::size_t{last_class} * set_words);
    place(cursors, std::size_t{tags} * shards);
    while ((std::size_t{states_per_line} << state_line_bits) < most) ++state_line_bits;
    place(states, std::size_t{states_per_line} << state_line_bits);
    place(outgrown, 1);
    place(map.taken, std::size_t{PageMap::spacing} * stripes);
    place(map.full, (stripes + word_bits - 1) / word_bits);
    place(free_hints, stripes);
    first = next;
    count = static_cast<unsigned>((bytes - record_bytes()) / page_bytes);
    small_zone = count / 14;
    run_band = count / 98 + 1;
  }

  std::size_t record_bytes() const { return first - reinterpret_cast<char*>(misuse); }

  // Makes the heap empty by calling `fill(address, byte, length)`, which works like memset. The
  // free hints are filled with ones, which marks every page as free.
  template <class Fill>
  void format(const Fill& fill) const {
    char* const start = reinterpret_cast<char*>(misuse);
    char* const ones = reinterpret_cast<char*>(free_hints);
    fill(start, 0, static_cast<std::size_t>(ones - start));
    fill(ones, 0xff, static_cast<std::size_t>(first - ones));
  }

  MEMSTRATA_HEAP_FUNCTION char* address(unsigned page) const {
    return first + std::size_t{page} * page_bytes;
  }

  // Adjacent pages are in use at the same time, so their states lie in different cache lines.
  // Otherwise one slice of a GPU's L2 cache would receive all their atomics.
  MEMSTRATA_HEAP_FUNCTION Word* state_of(unsigned page) const {
    const unsigned place = page >> state_line_bits;
    const unsigned index = (page - (place << state_line_bits)) * states_per_line + place;
    return states + index;
  }

  MEMSTRATA_HEAP_FUNCTION Word* slots_of(unsigned page) const {
    return slots + std::size_t{page} * slot_words;
  }

  MEMSTRATA_HEAP_FUNCTION Word* hints(unsigned tag) const {
    return tag == free_tag ? free_hints : class_hints + std::size_t{tag - 1} * set_words;
  }

  MEMSTRATA_HEAP_FUNCTION Word* misfits(unsigned size_class) const {
    return misfit_hints + std::size_t{size_class - 1} * set_words;
  }

  // Before adding a page to a size class's hints, a thread must change the page's state so that it
  // has room, and then issue an acquire fence. Before dropping it, the thread must own the page, or
  // else check it again as review_hint does.
  MEMSTRATA_HEAP_FUNCTION HintBit hint_bit(unsigned page) const {
    return {page % stripes, bit(page / stripes)};
  }

  // Drops a hint that seemed stale, and restores it if the page has gained room in the meantime.
  MEMSTRATA_HEAP_FUNCTION void review_hint(unsigned tag, unsigned page) const {
    const HintBit hint = hint_bit(page);
    hint.drop_from(hints(tag));
    // Unlike a load, this addition also releases the drop to the next thread that makes room.
    release_fence();
    const Word state = add(state_of(page), Word{0});
    if (tag_of(state) == tag && count_of(state) < blocks_per_page(tag)) hint.add_to(hints(tag));
  }

  MEMSTRATA_HEAP_FUNCTION void refuse(Word Misuse::*kind, const void* block, Word frees = 1) const {
    add(&(misuse->*kind), frees);
    compare_and_swap(&misuse->first_address, Word{0}, reinterpret_cast<Word>(block));
  }
};

}  // namespace heap_detail
}  // namespace memstrata
