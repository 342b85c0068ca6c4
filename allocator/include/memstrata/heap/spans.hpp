#pragma once

#include "memstrata/heap/lanes.hpp"
#include "memstrata/heap/page_choice.hpp"
#include "memstrata/heap/slots.hpp"

// One live block keeps its page's size class, so a few survivors can hold every page of a heap. A
// malloc that finds no page therefore takes a span: adjacent slots in a sparse page of another size
// class. The span's slots after the first are its tail. They are marked in the second half of the
// page's bitmap, and the page has spans_flag until it is free again.
//
// A search that finds no gap in a page adds it to its size class's misfits and sets misfit_flag, so
// that no thread searches there again until give_back has seen that flag.
namespace memstrata::heap_detail {

// A search gives up after this many pages, since it could otherwise go on for as long as other
// threads keep freeing. The misfits that it has found shorten the next search.
inline constexpr unsigned most_visits = 48;

// Returns a sparse page that is not known to lack a gap for this size class, or no_page.
MEMSTRATA_HEAP_FUNCTION unsigned choose_sparse(const Pages& pages, unsigned size_class,
                                               unsigned seed) {
  const Word* const misfits = pages.misfits(size_class);
  const Found found = find_in_set(pages, pages.sparse_hints, seed,
                                  [&](unsigned stripe) { return ~load(misfits + stripe); });
  if (found.bits == 0) return no_page;
  return nth_bit(found.bits, scatter(~seed, count_bits(found.bits))) * pages.stripes + found.index;
}

// Returns the first of `length` adjacent holes among a page's `capacity`, or no_slot.
MEMSTRATA_HEAP_FUNCTION unsigned find_gap(const Word* slots, unsigned capacity, unsigned length) {
  // The holes from here on reach to the start of the current word.
  unsigned start = 0;
  MEMSTRATA_HEAP_RARE_LOOP
  for (unsigned base = 0; base < capacity; base += word_bits) {
    const Word taken = ~load(slots + base / word_bits);
    if (base + (taken != 0 ? lowest_bit(taken) : word_bits) >= start + length) return start;
    const Word lasts = length < word_bits ? ends_of_ones(~taken, 0, length) : 0;
    if (lasts != 0) return base + lowest_bit(lasts) + 1 - length;
    if (taken != 0) start = base + highest_bit(taken) + 1;
  }
  return no_slot;
}

// Takes all of the slots [first, end), for which the caller has a reservation, or else none.
MEMSTRATA_HEAP_FUNCTION bool claim_span(Word* slots, unsigned first, unsigned end) {
  MEMSTRATA_HEAP_RARE_LOOP
  for (unsigned w = first / word_bits; w * word_bits < end; ++w) {
    const Word asked = bits_within(w, first, end);
    const Word before = acquire_clear(slots + w, asked);
    if ((before & asked) == asked) continue;
    set_bits(slots + w, asked & before);
    set_range(slots, first, w * word_bits);
    return false;
  }
  set_range(slots + Pages::tail_words, first + 1, end);
  return true;
}

// Records that a page had no gap for this size class, unless its state is no longer `state`.
MEMSTRATA_HEAP_FUNCTION void mark_misfit(const Pages& pages, unsigned size_class, unsigned page,
                                         Word state) {
  const HintBit hint = pages.hint_bit(page);
  hint.add_to(pages.misfits(size_class));
  fence();
  const Word found = compare_and_swap(pages.state_of(page), state, state | misfit_flag);
  if (found != state && found != (state | misfit_flag)) hint.drop_from(pages.misfits(size_class));
}

// Allocates a block of this size class in a page of another, or returns null. Threads that run at
// the same time should differ in `identity`.
MEMSTRATA_HEAP_FUNCTION char* take_span(const Pages& pages, unsigned size_class,
                                        unsigned identity) {
  const unsigned start = identity * 4099 + moment();
  for (unsigned seed = start; seed - start < most_visits; ++seed) {
    compute_from_here(size_class);
    const unsigned page = choose_sparse(pages, size_class, seed);
    if (page == no_page) return nullptr;
    const Word state = load(pages.state_of(page));
    if (!has_class(state) || count_of(state) == 0) {
      pages.hint_bit(page).drop_from(pages.sparse_hints);
      continue;
    }
    const unsigned slot_bytes = bytes_of(tag_of(state));
    const unsigned capacity = blocks_per_page(tag_of(state));
    const unsigned length = quotient(bytes_of(size_class) - 1, slot_bytes) + 1;
    // A page of the smallest blocks needs all of its bitmap, so it could not mark a tail.
    const bool may_fit = slot_bytes > granule && count_of(state) + length <= capacity;
    // Only holes can form a span, so the page's unused slots first become holes.
    const unsigned unused = may_fit ? capacity - smaller(ticket_of(state), capacity) : 0;
    fence();
    const bool searches = may_fit && unused == 0;
    const unsigned first = searches ? find_gap(pages.slots_of(page), capacity, length) : no_slot;
    if (first == no_slot && unused == 0) {
      mark_misfit(pages, size_class, page, state);
      continue;
    }
    // A span raises the ticket so that mark_misfit sees a change, but never far enough to wrap it.
    const unsigned reserved = unused != 0 ? unused : length;
    const Word ticket = ticket_of(state) % page_bytes + reserved + (unused != 0 ? 0 : page_bytes);
    const Word next = ticket << 32 | (static_cast<unsigned>(state) + reserved) | spans_flag;
    if (compare_and_swap(pages.state_of(page), state, next) != state) continue;
    fence();
    if (unused != 0) {
      abandon_tickets(pages, page, state, unused);
    } else if (claim_span(pages.slots_of(page), first, first + length)) {
      return pages.address(page) + std::size_t{first} * slot_bytes;
    }
    fence();
    give_back(pages, page, reserved);
  }
  return nullptr;
}

// Frees the tail of the block that starts at `slot`, if it has one, and leaves that first slot to
// the caller. Returns false if the slot is itself part of a tail.
MEMSTRATA_HEAP_FUNCTION bool release_tail(const Pages& pages, unsigned page, unsigned slot) {
  Word* const tails = pages.slots_of(page) + Pages::tail_words;
  if ((load(tails + slot / word_bits) & bit(slot % word_bits)) != 0) return false;
  // The end is found before any slot is freed, since another span could then take that slot's
  // place and continue in the next word.
  unsigned end = ++slot;
  MEMSTRATA_HEAP_RARE_LOOP
  for (Word others = 0; others == 0 && end < Pages::tail_words * word_bits;) {
    others = ~load(tails + end / word_bits) & ~bits_below(end % word_bits);
    end = end / word_bits * word_bits + (others != 0 ? lowest_bit(others) : word_bits);
  }
  unsigned freed = 0;
  // Of two threads that free one span at once, each frees the slots whose marks it has cleared.
  MEMSTRATA_HEAP_RARE_LOOP
  for (; slot < end; slot = (slot / word_bits + 1) * word_bits) {
    const Word asked = bits_within(slot / word_bits, slot, end);
    const Word own = clear_bits(tails + slot / word_bits, asked) & asked;
    fence();
    freed += count_bits(~set_bits(pages.slots_of(page) + slot / word_bits, own) & own);
  }
  compute_from_here(page);
  if (freed != 0) give_back(pages, page, freed);
  return true;
}

}  // namespace memstrata::heap_detail
