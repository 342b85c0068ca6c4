#pragma once

#include "memstrata/heap/pages.hpp"

// This file hands out and frees the slots of one page. A thread reserves slots with one atomic
// addition to the page's state, which raises its count and its ticket. A ticket below the page's
// capacity is the index of a slot that was never used, so that slot needs no further access.
//
// A freed slot is a hole, and has a bit in the page's bitmap. Once the tickets have passed the
// capacity, a thread with a reservation claims any hole. One is certain to exist, so no step waits
// for another thread.
namespace memstrata::heap_detail {

inline constexpr unsigned no_slot = ~0U;

// Lets span searches try a page again, after a free has found misfit_flag in its state.
MEMSTRATA_HEAP_FUNCTION void forget_misfits(const Pages& pages, unsigned page) {
  compute_from_here(page);
  clear_bits(pages.state_of(page), misfit_flag);
  fence();
  const HintBit hint = pages.hint_bit(page);
  Word* misfits = pages.misfit_hints + hint.stripe;
  MEMSTRATA_HEAP_RARE_LOOP
  for (unsigned n = 0; n < last_class; ++n, misfits += pages.set_words) {
    clear_bits(misfits, hint.mask);
  }
}

// Lowers a page's count, for slots that have become holes or for reservations that got no slot.
// Frees the page if the count reaches 0. Returns the page's state as it was before.
MEMSTRATA_HEAP_FUNCTION Word give_back(const Pages& pages, unsigned page, unsigned slots) {
  const Word before = subtract(pages.state_of(page), Word{slots});
  const Word after = (before - slots) & ~misfit_flag;
  if (!has_class(before)) {
    // A free page's next owner saves a second attempt if no stray tickets are left.
    if (static_cast<unsigned>(after) == 0) compare_and_swap(pages.state_of(page), after, Word{0});
    return before;
  }
  if ((before & misfit_flag) != 0) forget_misfits(pages, page);
  const unsigned tag = tag_of(before);
  const unsigned capacity = blocks_per_page(tag);
  const bool was_full = count_of(before) >= capacity;
  const bool was_sparse = is_sparse(count_of(before), capacity);
  const bool gains_room = was_full && count_of(after) < capacity;
  const bool thins = !was_sparse && is_sparse(count_of(after), capacity);
  if (count_of(after) != 0 && !gains_room && !thins) return before;

  compute_from_here(page);
  const HintBit hint = pages.hint_bit(page);
  if (count_of(after) == 0 && compare_and_swap(pages.state_of(page), after, Word{0}) == after) {
    // All this precedes the page's release, so that it cannot undo the work of its next owner.
    clear_words(pages.slots_of(page), (smaller(ticket_of(after), capacity) - 1) / word_bits + 1);
    hint.add_to(pages.free_hints);
    if (!was_full) hint.drop_from(pages.hints(tag));
    if (was_sparse) hint.drop_from(pages.sparse_hints);
    fence();
    pages.map.release_page(page);
    return before;
  }
  if (gains_room) {
    acquire_fence();
    hint.add_to(pages.hints(tag));
  }
  if (thins) hint.add_to(pages.sparse_hints);
  return before;
}

// Frees the blocks of `bytes` each that `bits` names in one word of a page's bitmap. Those that are
// already free count as double frees.
MEMSTRATA_HEAP_FUNCTION void release_slots(const Pages& pages, unsigned page, unsigned word,
                                           Word bits, unsigned bytes) {
  const Word freed = bits & ~set_bits(pages.slots_of(page) + word, bits);
  Word refused = bits & ~freed;
  if (freed != 0 && !has_class(give_back(pages, page, count_bits(freed)))) {
    // The first free of these blocks has just emptied the page and erased its holes.
    clear_bits(pages.slots_of(page) + word, freed);
    add(pages.state_of(page), Word{count_bits(freed)});
    refused = bits;
  }
  if (refused == 0) return;
  const unsigned slot = word * word_bits + lowest_bit(refused);
  pages.refuse(&Misuse::double_frees, pages.address(page) + std::size_t{slot} * bytes,
               count_bits(refused));
}

// Sets the bits [first, end) of a bitmap.
MEMSTRATA_HEAP_FUNCTION void set_range(Word* bitmap, unsigned first, unsigned end) {
  MEMSTRATA_HEAP_RARE_LOOP
  for (; first < end; first = (first / word_bits + 1) * word_bits) {
    set_bits(bitmap + first / word_bits, bits_within(first / word_bits, first, end));
  }
}

// Turns the unused slots among `count` tickets, drawn from a page in `state`, into holes.
MEMSTRATA_HEAP_FUNCTION void abandon_tickets(const Pages& pages, unsigned page, Word state,
                                             unsigned count) {
  if (!has_class(state)) return;
  const unsigned capacity = blocks_per_page(tag_of(state));
  if (ticket_of(state) >= capacity) return;
  set_range(pages.slots_of(page), ticket_of(state), smaller(ticket_of(state) + count, capacity));
  release_fence();
}

// Returns the word of a page's bitmap in which the search for a ticket's hole starts. The tickets
// sweep the page, and expect about every second slot to be a hole.
MEMSTRATA_HEAP_FUNCTION unsigned word_for_ticket(unsigned ticket, unsigned capacity) {
  return remainder(ticket % page_bytes / (word_bits / 2), (capacity + word_bits - 1) / word_bits);
}

// Claims holes for a thread that has reserved them with this ticket. `pick(holes, turn)` must
// choose some of a word's holes. Returns the word's index and at least one of the chosen holes.
//
// Consecutive tickets start in the same word with consecutive turns, so the lanes of a warp share
// their accesses and still pick different holes.
template <class Pick>
MEMSTRATA_HEAP_FUNCTION Found claim_holes(Word* bitmap, unsigned capacity, unsigned ticket,
                                          const Pick& pick) {
  const unsigned words = (capacity + word_bits - 1) / word_bits;
  unsigned turn = ticket % page_bytes;
  unsigned word = word_for_ticket(ticket, capacity);
  Word holes = load(bitmap + word);
  for (unsigned probes = 0;; turn = scatter(turn + ticket, page_bytes)) {
    if (holes == 0) {
      // The first probes are hashed, because threads that all probed linearly would collide again.
      word = remainder(++probes <= 8 ? scatter(turn + probes, page_bytes) : word + 1, words);
      holes = load(bitmap + word);
      continue;
    }
    const Word asked = pick(holes, turn);
    holes = acquire_clear(bitmap + word, asked);
    if ((holes & asked) != 0) return {word, holes & asked};
  }
}

// Claims a hole for a thread that has reserved one with this ticket, and returns its slot.
MEMSTRATA_HEAP_FUNCTION unsigned claim_hole(Word* bitmap, unsigned capacity, unsigned ticket) {
  const Found found = claim_holes(bitmap, capacity, ticket, [](Word holes, unsigned turn) {
    return bit(nth_bit(holes, remainder(turn, count_bits(holes))));
  });
  return found.index * word_bits + lowest_bit(found.bits);
}

}  // namespace memstrata::heap_detail
