#pragma once

#include <cstddef>

#include "memstrata/heap/atomics.hpp"

namespace memstrata::heap_detail {

inline constexpr unsigned no_page = ~0U;

// This bitmap tells which pages are taken, by small blocks or by a run of pages. Page p is bit p %
// 64 of word p / 64. The thread that sets a page's bit owns the page.
struct PageMap {
  // The bitmap's words lie this many words apart. Neighbouring pages are opened at the same time,
  // and a GPU serializes the atomics on one cache line.
  static constexpr unsigned spacing = 16;

  Word* taken = nullptr;
  // This summary has a bit for each word of `taken` that is full. A bit may be missing, but none
  // stays set for a word that has a free page.
  Word* full = nullptr;

  MEMSTRATA_HEAP_FUNCTION Word* word(unsigned w) const { return taken + std::size_t{w} * spacing; }

  MEMSTRATA_HEAP_FUNCTION bool is_taken(unsigned page) const {
    return (load(word(page / word_bits)) & bit(page % word_bits)) != 0;
  }

  // Tries to take the page, and returns its word as it was before. If the page was free there, it
  // has called `publish` immediately, because competing threads look for what that writes.
  template <class Publish>
  MEMSTRATA_HEAP_FUNCTION Word claim_page(unsigned page, const Publish& publish) const {
    const Word own = bit(page % word_bits);
    const Word before = acquire_bits(word(page / word_bits), own);
    if ((before & own) == 0) publish();
    if (~before == own) mark_full(page / word_bits);
    return before;
  }

  // Takes all pages of [first, end) and returns `end`, or takes none and returns a page that was
  // already taken. Threads that compete for one range collide at its first word, and the gap that
  // is left above is too short for further attempts.
  MEMSTRATA_HEAP_FUNCTION unsigned claim(unsigned first, unsigned end) const {
    unsigned next = first;
    unsigned lost = no_page;
    while (next < end && lost == no_page) {
      const unsigned w = next / word_bits;
      const unsigned whole =
          next == first ? 0 : smaller((end - next) / word_bits, accesses_at_once);
      lost = whole > 0 ? claim_words(w, whole) : claim_bits(w, bits_within(w, next, end));
      if (lost == no_page) next = (w + (whole > 0 ? whole : 1)) * word_bits;
    }
    if (lost == no_page) return end;
    if (next > first) release(first, next);
    return lost;
  }

  MEMSTRATA_HEAP_FUNCTION void release_page(unsigned page) const {
    release_bits(page / word_bits, bit(page % word_bits));
  }

  MEMSTRATA_HEAP_FUNCTION void release(unsigned first, unsigned end) const {
    const unsigned low = first / word_bits;
    const unsigned high = (end - 1) / word_bits;
    if (low == high) return release_bits(low, bits_within(low, first, end));
    MEMSTRATA_HEAP_RARE_LOOP
    for (unsigned w = low; w <= high; ++w) clear_bits(word(w), bits_within(w, first, end));
    unmark(low, high + 1);
  }

  // Returns the first page of the highest `length` adjacent free pages in [floor, end), or no_page.
  MEMSTRATA_HEAP_FUNCTION unsigned highest_gap(unsigned length, unsigned floor,
                                               unsigned end) const {
    for (bool skips = true;;) {
      if (skips && end > 0) end = below_full_words(end);
      if (end < floor + length) return no_page;
      if (length > word_bits) {
        const unsigned obstacle = lowest_taken(end - length, end);
        if (obstacle == end) return end - length;
        end = obstacle;
        continue;
      }
      const unsigned w = (end - 1) / word_bits;
      const Word upper = load(word(w));
      const Word lower = w > 0 ? load(word(w - 1)) : ~Word{0};
      const Word lasts = ends_of_ones(~upper, ~lower, length) & bits_below(end - w * word_bits);
      if (lasts != 0) {
        const unsigned first = w * word_bits + highest_bit(lasts) + 1 - length;
        return first >= floor ? first : no_page;
      }
      end = w * word_bits;
      skips = ~lower == 0;
    }
  }

  // Returns the lowest free page in [first, end), or no_page.
  MEMSTRATA_HEAP_FUNCTION unsigned lowest_free(unsigned first, unsigned end) const {
    while (first < end) {
      const unsigned w = first / word_bits;
      const Word open = ~load(word(w)) >> first % word_bits;
      const Word later = ~load(full + w / word_bits) >> w % word_bits >> 1;
      if (open != 0) return first + lowest_bit(open) < end ? first + lowest_bit(open) : no_page;
      first = (1 + (later != 0 ? w + lowest_bit(later) : w | (word_bits - 1))) * word_bits;
    }
    return no_page;
  }

 private:
  // Returns the lowest set bit in [first, end) of the bitmap whose n-th word is `read(n)`, or `end`
  // if there is none.
  template <class Read>
  MEMSTRATA_HEAP_FUNCTION static unsigned lowest_where(unsigned first, unsigned end,
                                                       const Read& read) {
    const unsigned low = first / word_bits;
    const Word head = ~bits_below(first % word_bits);
    const Found found = first_not_zero((end - 1) / word_bits - low + 1, [&](unsigned n) {
      return read(low + n) & (n == 0 ? head : ~Word{0});
    });
    if (found.bits == 0) return end;
    return smaller((low + found.index) * word_bits + lowest_bit(found.bits), end);
  }

  MEMSTRATA_HEAP_FUNCTION unsigned lowest_taken(unsigned first, unsigned end) const {
    return lowest_where(first, end, [this](unsigned w) { return load(word(w)); });
  }

  // Returns `end`, lowered past the full words that lie just below it.
  MEMSTRATA_HEAP_FUNCTION unsigned below_full_words(unsigned end) const {
    const unsigned last = (end - 1) / word_bits;
    const unsigned top = last / word_bits;
    const Word head = bits_below(last % word_bits + 1);
    const Found found = first_not_zero(
        top + 1, [&](unsigned n) { return ~load(full + top - n) & (n == 0 ? head : ~Word{0}); });
    if (found.bits == 0) return 0;
    return smaller(end,
                   ((top - found.index) * word_bits + highest_bit(found.bits) + 1) * word_bits);
  }

  // claim_bits and claim_words take all of their pages and return no_page, or take none and return
  // a page that was already taken.
  MEMSTRATA_HEAP_FUNCTION unsigned claim_bits(unsigned w, Word bits) const {
    const Word before = set_bits(word(w), bits);
    if ((before & bits) == 0) {
      if (~before == bits) mark_full(w);
      return no_page;
    }
    if ((bits & ~before) != 0) release_bits(w, bits & ~before);
    return w * word_bits + lowest_bit(before & bits);
  }

  MEMSTRATA_HEAP_FUNCTION unsigned claim_words(unsigned low, unsigned count) const {
    unsigned won = 0;
    Word before[accesses_at_once];
    for (unsigned n = 0; n < accesses_at_once; ++n) {
      before[n] = n < count ? compare_and_swap(word(low + n), Word{0}, ~Word{0}) : 1;
    }
    for (unsigned n = 0; n < accesses_at_once; ++n) won |= before[n] == 0 ? 1U << n : 0;
    if (won == bits_below(count)) {
      // No other thread can free one of these pages, so the summary bits need no second check.
      MEMSTRATA_HEAP_RARE_LOOP
      for (unsigned n = low / word_bits; n * word_bits < low + count; ++n) {
        set_bits(full + n, bits_within(n, low, low + count));
      }
      return no_page;
    }
    MEMSTRATA_HEAP_RARE_LOOP
    for (Word left = won; left != 0; left &= left - 1)
      release_bits(low + lowest_bit(left), ~Word{0});
    const unsigned w = low + lowest_bit(~Word{won});
    const Word others = load(word(w));
    return w * word_bits + (others != 0 ? lowest_bit(others) : 0);
  }

  MEMSTRATA_HEAP_FUNCTION void release_bits(unsigned w, Word bits) const {
    if (~clear_bits(word(w), bits) != 0) return;
    fence();
    clear_bits(full + w / word_bits, bit(w % word_bits));
  }

  // Sets the summary bit of word `w`, and then checks the word again, because another thread may
  // have freed a page and cleared that bit just before.
  MEMSTRATA_HEAP_FUNCTION void mark_full(unsigned w) const {
    set_bits(full + w / word_bits, bit(w % word_bits));
    fence();
    if (~load(word(w)) != 0) clear_bits(full + w / word_bits, bit(w % word_bits));
  }

  MEMSTRATA_HEAP_FUNCTION void unmark(unsigned low, unsigned end) const {
    fence();
    MEMSTRATA_HEAP_RARE_LOOP
    for (unsigned n = low / word_bits; n * word_bits < end; ++n) {
      clear_bits(full + n, bits_within(n, low, end));
    }
  }
};

}  // namespace memstrata::heap_detail
