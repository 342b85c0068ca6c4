#pragma once

#include "memstrata/heap/pages.hpp"

namespace memstrata {

// A heap's contents while no thread uses it.
struct Census {
  std::size_t capacity_bytes = 0;  // its size less its records
  std::size_t live_blocks = 0;
  std::size_t live_bytes = 0;     // as rounded up by the heap
  std::size_t damaged_pages = 0;  // whose records contradict each other
  Misuse misuse = {};

  // Everything was freed, and freed once.
  bool clean() const {
    return live_blocks + damaged_pages + misuse.double_frees + misuse.foreign_frees == 0;
  }
};

namespace heap_detail {

// Reads only the records, so they may be a copy.
inline Census take_census(const Pages& pages) {
  Census census;
  census.capacity_bytes = std::size_t{pages.count} * page_bytes;
  census.misuse = *pages.misuse;
  Word left_of_run = 0;
  for (unsigned page = 0; page < pages.count; ++page) {
    const unsigned tag = tag_of(pages.states[page]);
    const unsigned count = count_of(pages.states[page]);
    const Word* const slots = pages.slots_of(page);
    bool sound = (tag == rest_of_run_tag) == (left_of_run > 0);
    if (tag > last_class) {
      left_of_run = (tag == first_of_run_tag ? slots[0] : left_of_run) - 1;
      census.live_blocks += tag == first_of_run_tag ? 1 : 0;
      census.live_bytes += page_bytes;
    } else {
      unsigned taken = 0;
      for (unsigned w = 0; w < Pages::slot_words; ++w) {
        if (slots[w] != 0) taken += count_bits(slots[w]);
      }
      const bool hinted = (pages.hints(tag)[page % pages.stripes] & bit(page / pages.stripes)) != 0;
      sound = sound && taken == count && (count == 0) == (tag == free_tag) &&
              (hinted || (tag != free_tag && count == blocks_per_page(tag)));
      census.live_blocks += count;
      census.live_bytes += std::size_t{count} * bytes_of(tag);
    }
    census.damaged_pages += sound ? 0 : 1;
  }
  return census;
}

}  // namespace heap_detail
}  // namespace memstrata
