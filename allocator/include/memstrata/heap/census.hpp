#pragma once

#include "memstrata/heap/pages.hpp"

namespace memstrata {

// Describes a heap's contents at a time when no thread uses it.
struct Census {
  // This is the heap's size without its metadata.
  std::size_t capacity_bytes = 0;
  std::size_t live_blocks = 0;
  // Each block counts with the size that the heap has rounded it up to.
  std::size_t live_bytes = 0;
  // A page is damaged if its metadata is inconsistent.
  std::size_t damaged_pages = 0;
  Misuse misuse = {};

  // Returns true if every block was freed exactly once and no page is damaged.
  bool clean() const {
    return live_blocks + damaged_pages + misuse.double_frees + misuse.foreign_frees == 0;
  }
};

namespace heap_detail {

// Reads only the metadata, so `pages` may describe a host copy of a device heap's metadata.
inline Census take_census(const Pages& pages) {
  Census census;
  census.capacity_bytes = std::size_t{pages.count} * page_bytes;
  census.misuse = *pages.misuse;
  Word left_of_run = 0;
  for (unsigned page = 0; page < pages.count; ++page) {
    const unsigned tag = tag_of(*pages.state_of(page));
    const unsigned count = count_of(*pages.state_of(page));
    const Word* const slots = pages.slots_of(page);
    const unsigned w = page / word_bits;
    const bool owned = (*pages.map.word(w) & bit(page % word_bits)) != 0;
    const bool marked_full = (pages.map.full[w / word_bits] & bit(w % word_bits)) != 0;
    const unsigned set = has_class(*pages.state_of(page)) ? tag : free_tag;
    const bool hinted = (pages.hints(set)[page % pages.stripes] & bit(page / pages.stripes)) != 0;
    bool sound = owned == (tag != free_tag || left_of_run > 0) && (owned || !marked_full);
    if (tag == run_tag || left_of_run > 0) {
      sound = sound && hinted && count == 0 && (left_of_run == 0 || tag == free_tag);
      left_of_run = (tag == run_tag ? slots[0] : left_of_run) - 1;
      census.live_blocks += tag == run_tag ? 1 : 0;
      census.live_bytes += page_bytes;
    } else {
      const Word state = *pages.state_of(page);
      const unsigned words = has_spans(state) ? Pages::tail_words : Pages::slot_words;
      const unsigned used = has_class(state) ? smaller(ticket_of(state), blocks_per_page(tag)) : 0;
      unsigned holes = 0;
      unsigned tails = 0;
      for (unsigned n = 0; n < Pages::slot_words; ++n) {
        if (slots[n] == 0) continue;
        (n < words ? holes : tails) += count_bits(slots[n]);
        sound = sound && n % words * word_bits + highest_bit(slots[n]) < used &&
                (n < words || (slots[n] & slots[n - words]) == 0);
      }
      sound = sound && holes + count == used && (count == 0) == (tag == free_tag) &&
              (hinted || (tag != free_tag && count == blocks_per_page(tag)));
      census.live_blocks += count - smaller(tails, count);
      census.live_bytes += std::size_t{count} * bytes_of(tag);
    }
    census.damaged_pages += sound ? 0 : 1;
  }
  return census;
}

}  // namespace heap_detail
}  // namespace memstrata
