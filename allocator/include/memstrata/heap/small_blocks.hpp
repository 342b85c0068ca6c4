#pragma once

#include "memstrata/heap/lanes.hpp"
#include "memstrata/heap/page_choice.hpp"
#include "memstrata/heap/slots.hpp"

// This file reserves slots for blocks of up to one page: first in the page that the thread's shard
// used last, and otherwise in one that the hints suggest.
namespace memstrata::heap_detail {

// Describes `count` reserved slots of one page, with consecutive tickets.
struct Grant {
  unsigned page = 0;
  unsigned ticket = 0;
  unsigned count = 0;
};

// Reserves slots of one size class for a group of threads.
class Reserver {
 public:
  // Reservers that run at the same time should differ in `identity`.
  MEMSTRATA_HEAP_FUNCTION Reserver(const Pages& pages, unsigned size_class, unsigned identity)
      : pages_(pages),
        class_(size_class),
        capacity_(blocks_per_page(size_class)),
        identity_(identity) {}

  // Asks the shard's page for `wanted` slots, without reading its state first, since it nearly
  // always has room. Returns all of them, or none. Then the caller must call `search` for as many.
  MEMSTRATA_HEAP_FUNCTION Grant ask_cursor(unsigned wanted) {
    cursor_ = shares(wanted) ? load(cursor(own_shard())) : used_up;
    if (cursor_ % 2 == 0) return {};
    state_ = acquire_add(pages_.state_of(cursor_ / 4), reservation(wanted));
    // Once only holes are left, a borrowed or nearly riddled page needs the bookkeeping of
    // `search`.
    const bool is_fresh = ticket_of(state_) + wanted < capacity_;
    const bool stays = cursor_ % 4 == in_use && room(state_) > wanted + least_room() &&
                       ticket_of(state_) < last_ticket;
    const bool serves = is_fresh ? room(state_) > wanted : stays;
    return {cursor_ / 4, ticket_of(state_), serves ? wanted : 0};
  }

  // Returns 1 to `wanted` slots, or none if no page has room.
  MEMSTRATA_HEAP_FUNCTION Grant search(unsigned wanted) {
    unsigned page = cursor_ / 4;
    unsigned asked = cursor_ % 2 == 1 ? wanted : 0;
    // This is the page's state just before `asked` slots were added to it.
    Word state = state_;
    // A newcomer's shard has no page of this size class, and may borrow that of a host shard.
    bool borrows = cursor_ % 4 == borrowed;
    bool newcomer = cursor_ == 0 || borrows || (asked != 0 && tag_of(state) != class_);
    bool moved = false;
    bool stale_hint = false;
    unsigned shard = own_shard();
    unsigned granted = 0;
    for (unsigned tries = 0, setbacks = 0;;) {
      compute_from_here(class_, capacity_, identity_, wanted);
      granted = asked != 0 ? settle(page, state, asked) : 0;
      if (granted != 0) break;
      if (stale_hint) pages_.review_hint(class_, page);
      // A shard opens its last page again if that is free and low. In a program that fills and
      // empties the heap in cycles, no other shard then competes for it.
      const bool reopens =
          !moved && !borrows && asked != 0 && tag_of(state) == free_tag && page < pages_.small_zone;
      if (!moved || tries == 3) {
        shard = own_shard();
        borrows = false;
      }
      if (tries == 3) newcomer = false;
      moved = true;

      const unsigned who = shares(wanted) && tries < 4 ? shard : ~identity_ + moment() * 8191;
      const unsigned seed = (who * 64 + class_) * 40503 + page;
      // Groups that want pages of their own spread over several of a stripe's pages if they are
      // many.
      const bool spreads = !shares(wanted) && (setbacks > 0 || identity_ >= many_warps);
      Choice choice{page, true};
      if (!reopens) {
        choice = choose_in_stripe(pages_, class_, scatter(seed, pages_.stripes),
                                  spreads ? seed / 4 % 4 : 0);
      }
      if (!reopens && newcomer && shard >= pages_.hosts && is_scarce(pages_, choice)) {
        // If the host's page has become free, it is not opened again, since a lower one may be free
        // too.
        shard = scatter(shard, pages_.hosts);
        borrows = true;
        stale_hint = false;
        choice = {load(cursor(shard)) / 4, false};
      } else {
        if (setbacks >= most_setbacks && choice.is_free) choice = {};
        choice = reconsider(pages_, class_, seed, choice);
        if (choice.page == no_page) return finish({}, 0);
        stale_hint = !choice.is_free;
        ++tries;
      }
      page = choice.page;
      state = 0;
      asked = 0;
      if (choice.is_free) {
        granted = open_page(page, wanted);
        if (granted != 0) break;
        if (++setbacks < 8 && !shares(wanted)) continue;
      }
      state = load(pages_.state_of(page));
      if (choice.is_free) {
        // Another thread may be about to give the page a size class, so its state is read a few
        // more times. If it still has none, it belongs to a run, and many other hinted pages may
        // too.
        MEMSTRATA_HEAP_RARE_LOOP
        for (int n = 0; n < 4 && !has_class(state); ++n) state = load(pages_.state_of(page));
        if (!has_class(state)) setbacks += most_setbacks / 3;
        // A newcomer gets a page of its own only after pages of this size class have filled up, so
        // other failures do not count as tries.
        if (newcomer && tag_of(state) != class_) --tries;
      }
      if (tries < 3 && is_riddled(state)) {
        pages_.hint_bit(page).drop_from(pages_.sparse_hints);
        stale_hint = false;
        continue;
      }
      asked = smaller(wanted, room(state));
      if (asked != 0) state = acquire_add(pages_.state_of(page), reservation(asked));
    }
    const bool fills = count_of(state) + granted >= capacity_;
    const bool leaves = fills || is_riddled(state + reservation(granted));
    if (shares(wanted) && borrows) {
      // A page that is used over and over would stay borrowed after pages have ceased to be scarce.
      const bool is_fresh = !leaves && ticket_of(state) + granted < capacity_;
      store(cursor(own_shard()), is_fresh ? 4 * page + borrowed : 0);
    }
    if (shares(wanted) && (moved || (leaves && !borrows))) {
      store(cursor(shard), 4 * page + (leaves ? used_up : in_use));
    }
    if (leaves && state != 0) {
      pages_.hint_bit(page).drop_from(pages_.sparse_hints);
      if (fills) pages_.review_hint(class_, page);
    }
    // A ticket beyond the capacity only spreads the search for holes, so its low bits are enough.
    const unsigned ticket = ticket_of(state);
    return finish({page, ticket < last_ticket ? ticket : page_bytes + ticket % page_bytes, granted},
                  page);
  }

 private:
  // A grant's ticket is below this one.
  static constexpr unsigned last_ticket = 1U << 24;
  // After this many failures to open a page, the free hints are ignored in favour of the page map.
  static constexpr unsigned most_setbacks = 48;
  // A warp's identity is its index in the grid, so one of this or more shows a large launch.
  static constexpr unsigned many_warps = 256;

  // A cursor is 0 until its shard has had a page. Then it is 4 times that page, plus one of these.
  // The odd ones mean that the page is expected to have room.
  static constexpr unsigned in_use = 1;
  static constexpr unsigned used_up = 2;
  static constexpr unsigned borrowed = 3;

  // Makes a further search start as if the shard had used up `page`.
  MEMSTRATA_HEAP_FUNCTION Grant finish(Grant grant, unsigned page) {
    cursor_ = 4 * page + used_up;
    state_ = 0;
    return grant;
  }

  // A group that needs half a page or more looks for a page of its own. Smaller groups share their
  // shard's page, and at first also choose the same next page. Otherwise each would open one and
  // leave it nearly empty.
  MEMSTRATA_HEAP_FUNCTION bool shares(unsigned wanted) const { return 2 * wanted < capacity_; }

  MEMSTRATA_HEAP_FUNCTION unsigned own_shard() const {
    return remainder(identity_ % page_bytes, pages_.shards);
  }

  MEMSTRATA_HEAP_FUNCTION unsigned* cursor(unsigned shard) const {
    return pages_.cursors + (shard * Pages::tags + class_);
  }

  MEMSTRATA_HEAP_FUNCTION unsigned room(Word state) const {
    return tag_of(state) == class_ ? capacity_ - smaller(capacity_, count_of(state)) : 0;
  }

  // A page is riddled if it has only holes left, and so few that they are slow to find. In a bitmap
  // of one word they never are.
  MEMSTRATA_HEAP_FUNCTION unsigned least_room() const {
    return capacity_ > word_bits ? capacity_ / 4 : 0;
  }

  MEMSTRATA_HEAP_FUNCTION bool is_riddled(Word state) const {
    return ticket_of(state) >= capacity_ && room(state) > 0 && room(state) < least_room();
  }

  // Returns how many of the `asked` slots that were added to a page in `state` the caller has got,
  // and gives back the others.
  MEMSTRATA_HEAP_FUNCTION unsigned settle(unsigned page, Word state, unsigned asked) const {
    const unsigned ticket = ticket_of(state);
    if (ticket >= last_ticket && has_class(state)) {
      // A ticket that wrapped around would name a slot in use. Of all threads that try to set it
      // back before then, only one needs to succeed.
      const Word now = state + reservation(asked);
      compare_and_swap(pages_.state_of(page), now, Word{page_bytes} << 32 | (now & 0xffffffffU));
    }
    unsigned granted = 0;
    if (tag_of(state) == class_) {
      // The count can be too high for a moment, but unused slots belong to their tickets.
      const unsigned unused = capacity_ - smaller(ticket, capacity_);
      granted = smaller(asked, unused > room(state) ? unused : room(state));
    } else {
      abandon_tickets(pages_, page, state, asked);
    }
    if (granted < asked) give_back(pages_, page, asked - granted);
    return granted;
  }

  // Gives `page`, or a free neighbour, this size class. Returns how many of its first slots the
  // caller has got, which is 0 if other threads have taken those pages.
  MEMSTRATA_HEAP_FUNCTION unsigned open_page(unsigned& page, unsigned wanted) const {
    const unsigned asked = smaller(wanted, capacity_);
    // Threads with a stale cursor may have added to the free page's state. Their count stays, since
    // they will subtract it again, but their tickets are void.
    const auto publish = [&] {
      if (!shares(wanted)) pages_.hint_bit(page).drop_from(pages_.free_hints);
      for (Word expected = 0;;) {
        const Word opened =
            Word{asked} << 32 | static_cast<unsigned>(expected + tagged(class_) + asked);
        const Word found = compare_and_swap(pages_.state_of(page), expected, opened);
        if (found == expected) return;
        expected = found;
      }
    };
    for (unsigned attempt = 0;; ++attempt) {
      const Word before = pages_.map.claim_page(page, publish);
      if ((before & bit(page % word_bits)) == 0) break;
      // A failed claim shows which neighbours are free, so trying one of them costs no search.
      const unsigned first = page / word_bits * word_bits;
      const unsigned end = page < pages_.small_zone ? pages_.small_zone : pages_.count;
      const Word open = ~before & bits_below(end - first);
      if (shares(wanted) || open == 0 || attempt == 8) return 0;
      page = first + nth_bit(open, scatter(identity_ + page, count_bits(open)));
    }
    // A shared page always stays in one of the hint sets, so that late threads of the shard find
    // it.
    const HintBit hint = pages_.hint_bit(page);
    if (shares(wanted)) hint.add_to(pages_.sparse_hints);
    if (asked < capacity_) {
      acquire_fence();
      hint.add_to(pages_.hints(class_));
    }
    if (shares(wanted)) hint.drop_from(pages_.free_hints);
    return asked;
  }

  const Pages& pages_;
  unsigned class_;
  unsigned capacity_;
  unsigned identity_;
  // These hand the outcome of ask_cursor to `search`.
  unsigned cursor_ = used_up;
  Word state_ = 0;
};

// Describes up to 64 adjacent slots, of which those in `bits` have been allocated to the caller.
struct Batch {
  char* first = nullptr;
  Word bits = 0;
};

// Allocates many blocks of one size class for a single thread.
class Taker {
 public:
  Taker(const Pages& pages, unsigned size_class, unsigned identity)
      : pages_(pages), class_(size_class), identity_(identity) {}

  // Returns 1 to `wanted` blocks, or none if no page has room. The caller must call again until it
  // has all of them, since the rest may already be reserved.
  MEMSTRATA_HEAP_FUNCTION Batch next(unsigned wanted) {
    if (grant_.count == 0) {
      Reserver reserver(pages_, class_, identity_);
      grant_ = reserver.ask_cursor(wanted);
      if (grant_.count == 0) grant_ = reserver.search(wanted);
      if (grant_.count == 0) return {};
    }
    const unsigned capacity = blocks_per_page(class_);
    unsigned slot = grant_.ticket;
    Word bits = 0;
    if (slot < capacity) {
      bits = bits_below(smaller(grant_.count, capacity - slot));
    } else {
      const Found found =
          claim_holes(pages_.slots_of(grant_.page), capacity, grant_.ticket,
                      [&](Word holes, unsigned) { return keep_lowest(holes, grant_.count); });
      slot = found.index * word_bits;
      bits = found.bits;
    }
    grant_.count -= count_bits(bits);
    grant_.ticket += count_bits(bits);
    return {pages_.address(grant_.page) + std::size_t{slot} * bytes_of(class_), bits};
  }

 private:
  const Pages& pages_;
  unsigned class_;
  unsigned identity_;
  Grant grant_;
};

}  // namespace memstrata::heap_detail
