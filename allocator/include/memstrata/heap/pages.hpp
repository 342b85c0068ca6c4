#pragma once

#include <cstddef>
#include <stdexcept>

#include "memstrata/heap/page_map.hpp"
#include "memstrata/heap/size_classes.hpp"

namespace memstrata {

// The frees that a heap has refused.
struct Misuse {
  unsigned long long double_frees;   // of a block that was free
  unsigned long long foreign_frees;  // of an address that is no block of this heap
  unsigned long long first_address;
};

namespace heap_detail {

// A page's state is one word: a tag, and the count of blocks that are taken or promised. The tag is
// a size class or one of these. A page cannot lose its class while the count is above 0.
inline constexpr unsigned free_tag = 0;   // also of a run's later pages
inline constexpr unsigned run_tag = 255;  // of a run's first page

MEMSTRATA_HEAP_FUNCTION unsigned tagged(unsigned tag) { return tag << 24; }
MEMSTRATA_HEAP_FUNCTION unsigned tag_of(unsigned state) { return state >> 24; }
MEMSTRATA_HEAP_FUNCTION unsigned count_of(unsigned state) { return state & 0xffffffU; }
MEMSTRATA_HEAP_FUNCTION bool has_class(unsigned state) { return tag_of(state) - 1 < last_class; }

// The heap's memory: its records, then its pages.
//
// For each tag up to last_class a set of hints tells the pages with room. Page p is bit
// p / stripes of word p % stripes, so threads that take the lowest bit of different words meet
// nowhere, and yet fill the heap from its start. A hint may be stale, but none stays missing.
// Runs would have to change a word for each page, so they leave the hints alone: the free set holds
// every page that has no class, and the map tells which of them can be had.
struct Pages {
  static constexpr unsigned slot_words = page_bytes / granule / word_bits;
  static constexpr unsigned states_per_line = 32;
  static constexpr unsigned tags = last_class + 1;
  static constexpr std::size_t least_bytes = std::size_t{1} << 20;
  static constexpr std::size_t most_bytes = std::size_t{1} << 44;

  Misuse* misuse = nullptr;
  Word* slots = nullptr;        // a bit for each block that is taken, slot_words a page
  Word* class_hints = nullptr;  // the sets of classes 1 and up
  unsigned* cursors = nullptr;  // the page that each shard of threads last used, by class
  unsigned* states = nullptr;
  unsigned* outgrown = nullptr;  // not 0 once the small zone has been full
  Word* free_hints = nullptr;
  PageMap map;
  char* first = nullptr;
  unsigned count = 0;
  unsigned stripes = 0;
  unsigned state_line_bits = 0;  // the states take 2^this cache lines
  unsigned set_words = 0;        // the stripes, and padding
  unsigned shards = 0;
  unsigned hosts = 0;  // the first shards, whose pages the others share while pages are scarce
  // Small blocks keep to the first 7% of the pages while those have room, and runs fill bands of 1%
  // from the end. With two bands and the records, 90% of a lightly used heap is left in one piece.
  unsigned small_zone = 0;
  unsigned run_band = 0;

  Pages() = default;

  // Lays them out, and touches nothing.
  Pages(void* memory, std::size_t bytes) {
    if (bytes < least_bytes || bytes > most_bytes) {
      throw std::invalid_argument("a heap takes 1 MiB to 16 TiB");
    }
    const std::size_t most = bytes / page_bytes;
    stripes = static_cast<unsigned>((most + word_bits - 1) / word_bits);
    set_words = (stripes + words_per_look - 1) / words_per_look * words_per_look;
    // Each shard may keep a page of each class open, which all together must stay a small share.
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

  // Makes the heap empty through `fill(address, byte, length)`. Ones mark every page as free in
  // the hints.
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

  // Adjacent pages are in use together. With adjacent states, one slice of a GPU's L2 would get all
  // their atomics.
  MEMSTRATA_HEAP_FUNCTION unsigned* state_of(unsigned page) const {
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

  // Follows the change of state that made room, and a fence.
  MEMSTRATA_HEAP_FUNCTION void add_hint(unsigned tag, unsigned page) const {
    set_bits(hints(tag) + page % stripes, bit(page / stripes));
  }

  // For a caller that keeps the page from having room.
  MEMSTRATA_HEAP_FUNCTION void drop_hint(unsigned tag, unsigned page) const {
    clear_bits(hints(tag) + page % stripes, bit(page / stripes));
  }

  // Drops a class's hint that seemed stale, and restores it if the page has gained room meanwhile.
  MEMSTRATA_HEAP_FUNCTION void review_hint(unsigned tag, unsigned page) const {
    drop_hint(tag, page);
    fence();
    const unsigned state = load(state_of(page));
    if (tag_of(state) == tag && count_of(state) < blocks_per_page(tag)) {
      add_hint(tag, page);
    }
  }

  MEMSTRATA_HEAP_FUNCTION void refuse(Word Misuse::*kind, const void* block, Word frees = 1) const {
    add(&(misuse->*kind), frees);
    compare_and_swap(&misuse->first_address, Word{0}, reinterpret_cast<Word>(block));
  }
};

}  // namespace heap_detail
}  // namespace memstrata
