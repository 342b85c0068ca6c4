#pragma once

#include "memstrata/heap/pages.hpp"

// Blocks of several pages. They come from the end of the heap, away from the small ones. A run's
// length is kept in its first page's slot bits.
namespace memstrata::heap_detail {

MEMSTRATA_HEAP_FUNCTION void release_pages(const Pages& pages, unsigned first, unsigned length) {
  fence();
  for (unsigned p = first; p < first + length; ++p) {
    subtract(pages.states + p, tagged(rest_of_run_tag));
  }
  fence();
  for (unsigned p = first; p < first + length; ++p) pages.add_hint(free_tag, p);
}

// Returns `length`, or else the place of a page that was not free. Rivals for one run meet at its
// first page.
MEMSTRATA_HEAP_FUNCTION unsigned claim_run(const Pages& pages, unsigned first, unsigned length) {
  for (unsigned n = 0; n < length; ++n) {
    if (tag_of(pages.claim_if_free(first + n, tagged(rest_of_run_tag))) != free_tag) {
      if (n > 0) release_pages(pages, first, n);
      return n;
    }
    pages.drop_hint(free_tag, first + n);
  }
  set_bits(pages.slots_of(first), length);
  subtract(pages.states + first, tagged(rest_of_run_tag - first_of_run_tag));
  return length;
}

// Adjacent pages are one bit of adjacent words, so many threads can look in different places.
MEMSTRATA_HEAP_FUNCTION char* take_run_by_hints(const Pages& pages, unsigned length,
                                                unsigned identity) {
  const unsigned groups = pages.stripes / length;
  unsigned group = scatter(identity, groups);
  for (unsigned left = groups; left > 0; --left, group = (group + 1) % groups) {
    Word rows = ~Word{0};
    for (unsigned n = 0; n < length && rows != 0; ++n) {
      rows &= load(pages.free_hints + group * length + n);
    }
    for (; rows != 0; rows &= ~bit(highest_bit(rows))) {
      const unsigned first = highest_bit(rows) * pages.stripes + group * length;
      if (first + length > pages.count) continue;
      if (claim_run(pages, first, length) == length) return pages.address(first);
    }
  }
  return nullptr;
}

MEMSTRATA_HEAP_FUNCTION char* take_run(const Pages& pages, unsigned length, unsigned identity) {
  if (char* block = take_run_by_hints(pages, length, identity)) return block;
  // One walk down the states finds any gap that is long enough.
  for (unsigned end = pages.count; end >= length;) {
    const unsigned first = end - length;
    unsigned open = 0;
    while (open < length && tag_of(load(pages.states + first + open)) == free_tag) ++open;
    if (open == length) open = claim_run(pages, first, length);
    if (open == length) return pages.address(first);
    end = first + open;
  }
  return nullptr;
}

// False if another thread has freed it.
MEMSTRATA_HEAP_FUNCTION bool release_run(const Pages& pages, unsigned first) {
  const auto length = static_cast<unsigned>(clear_bits(pages.slots_of(first), ~Word{0}));
  if (length == 0) return false;
  add(pages.states + first, tagged(rest_of_run_tag - first_of_run_tag));
  release_pages(pages, first, length);
  return true;
}

}  // namespace memstrata::heap_detail
