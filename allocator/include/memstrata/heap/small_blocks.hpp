#pragma once

#include "memstrata/heap/lanes.hpp"
#include "memstrata/heap/page_choice.hpp"

// This file allocates blocks of up to one page. A thread first reserves slots by raising a page's
// count, and then finds that many free slots in the page's bitmap. No step waits for another
// thread.
namespace memstrata::heap_detail {

// Lowers a page's count, for blocks whose bits have been cleared or for reservations that are not
// needed. Frees the page if the count reaches 0.
MEMSTRATA_HEAP_FUNCTION void give_back(const Pages& pages, unsigned page, unsigned blocks) {
  const unsigned before = subtract(pages.state_of(page), blocks);
  const unsigned after = before - blocks;
  const unsigned tag = tag_of(before);
  if (!has_class(before)) return;
  const unsigned capacity = blocks_per_page(tag);
  if (count_of(after) == 0 && compare_and_swap(pages.state_of(page), after, 0U) == after) {
    // The hint is set before the page is released, so that the page's next owner finds it and drops
    // it.
    pages.add_hint(free_tag, page);
    if (count_of(before) < capacity) {
      compute_from_here(page);
      pages.review_hint(tag, page);
    } else {
      fence();
    }
    pages.map.release_page(page);
  } else if (count_of(before) >= capacity && count_of(after) < capacity) {
    fence();
    pages.add_hint(tag, page);
  }
}

// Frees the blocks of `bytes` each that `bits` names in one word of a page's bitmap. Those that are
// already free count as double frees.
MEMSTRATA_HEAP_FUNCTION void release_slots(const Pages& pages, unsigned page, unsigned word,
                                           Word bits, unsigned bytes) {
  const Word taken = clear_bits(pages.slots_of(page) + word, bits) & bits;
  if (taken != bits) {
    const unsigned slot = word * word_bits + lowest_bit(bits & ~taken);
    pages.refuse(&Misuse::double_frees, pages.address(page) + std::size_t{slot} * bytes,
                 count_bits(bits & ~taken));
  }
  if (taken != 0) give_back(pages, page, count_bits(taken));
}

// Describes up to 64 adjacent slots, of which those in `bits` have been allocated to the caller.
struct Batch {
  char* first = nullptr;
  Word bits = 0;
};

// Allocates blocks of one size class for a group of threads.
class Taker {
 public:
  // Takers that run at the same time should differ in `identity`.
  MEMSTRATA_HEAP_FUNCTION Taker(const Pages& pages, unsigned size_class, unsigned identity)
      : pages_(pages),
        class_(size_class),
        capacity_(blocks_per_page(size_class)),
        identity_(identity) {}

  // Returns 1 to `wanted` blocks, or none if the heap is full. The caller must call again until it
  // has all of them, since the rest may already be reserved.
  MEMSTRATA_HEAP_FUNCTION Batch next(unsigned wanted) {
    if (promised_ == 0 && !find_page(wanted)) return {};
    const unsigned words = (capacity_ + word_bits - 1) / word_bits;
    Word* const slots = pages_.slots_of(page_);
    for (;;) {
      const Word open = ~seen_ & bits_below(capacity_ - word_ * word_bits);
      if (open == 0) {
        // The next word is chosen by a hash, because threads that all probed linearly would collide
        // again.
        ++probes_;
        word_ =
            probes_ <= 8 ? scatter(identity_ * 4099 + word_ + probes_, words) : (word_ + 1) % words;
        seen_ = load(slots + word_);
        continue;
      }
      const Word asked = open & ~drop_lowest(open, promised_);
      const Word before = acquire_bits(slots + word_, asked);
      const Word got = asked & ~before;
      seen_ = before | asked;
      if (got == 0) continue;
      promised_ -= count_bits(got);
      return {pages_.address(page_) + word_ * word_bits * bytes_of(class_), got};
    }
  }

 private:
  // After this many failures to open a page, the free hints are ignored in favour of the page map.
  static constexpr unsigned most_setbacks = 48;

  MEMSTRATA_HEAP_FUNCTION bool find_page(unsigned wanted) {
    // A group that needs half a page or more looks for a page of its own. Smaller groups share
    // their shard's page, and at first also choose the same next page. Otherwise each would open
    // one and leave it nearly empty.
    const bool shares = 2 * wanted < capacity_;
    // This is true while the thread's shard has no page of this size class.
    bool newcomer = false;
    unsigned shard = identity_ % pages_.shards;
    unsigned setbacks = 0;
    for (bool hinted = !shares;;) {
      compute_from_here(class_, capacity_, identity_, wanted);
      bool opens = false;
      if (hinted) {
        const unsigned who = shares && tries_ < 4 ? shard : ~identity_ + moment() * 8191;
        const unsigned seed = (who * 64 + class_) * 40503 + page_;
        Choice choice = choose_in_stripe(pages_, class_, scatter(seed, pages_.stripes));
        if (newcomer && shard >= pages_.hosts && is_scarce(pages_, choice)) {
          shard = scatter(shard, pages_.hosts);
          hinted = false;
          continue;
        }
        if (setbacks >= most_setbacks && choice.is_free) choice = {};
        choice = reconsider(pages_, class_, seed, choice);
        if (choice.page == no_page) return start_at(0, 0);
        page_ = choice.page;
        opens = choice.is_free;
        ++tries_;
      } else {
        // If the cursor's page has become free, it is not opened again, since a lower one may be
        // free too.
        page_ = load(cursor(shard));
      }
      if (opens) {
        if (open_page(wanted, shares)) break;
        if (++setbacks < 8 && !shares) continue;
      }
      unsigned state = load(pages_.state_of(page_));
      // Another thread may be about to give the page a size class, so its state is read again. If
      // it still has none, it belongs to a run, and many other hinted pages may too.
      if (opens && !has_class(state)) state = load(pages_.state_of(page_));
      if (opens && !has_class(state)) setbacks += most_setbacks / 3;
      if (tries_ >= 3 || !is_riddled(state)) {
        if (reserve(state, wanted)) {
          if (!hinted) return true;
          break;
        }
        if (hinted && !opens) pages_.review_hint(class_, page_);
      }
      if (!hinted) newcomer = tag_of(state) != class_;
      // A shard that shares a host's pages gets its own only after pages of this size class have
      // filled up, so other failures do not count as tries.
      if (opens && newcomer && tag_of(state) != class_) --tries_;
      if (tries_ == 3) {
        shard = identity_ % pages_.shards;
        newcomer = false;
      }
      hinted = true;
    }
    if (shares) store(cursor(shard), page_);
    return true;
  }

  // Starts the search for `promised` reserved slots at `slot`. Returns false if none are reserved.
  MEMSTRATA_HEAP_FUNCTION bool start_at(unsigned slot, unsigned promised) {
    promised_ = promised;
    probes_ = 0;
    word_ = slot / word_bits;
    seen_ = bits_below(slot % word_bits);
    return promised > 0;
  }

  MEMSTRATA_HEAP_FUNCTION unsigned* cursor(unsigned shard) const {
    return pages_.cursors + shard * Pages::tags + class_;
  }

  MEMSTRATA_HEAP_FUNCTION bool open_page(unsigned wanted, bool shares) {
    const unsigned asked = smaller(wanted, capacity_);
    const auto publish = [&] { acquire_add(pages_.state_of(page_), tagged(class_) + asked); };
    if (!pages_.map.claim_page(page_, publish)) return false;
    // A shared page always stays in one of the hint sets, so that late threads of the shard find
    // it.
    if (!shares) pages_.drop_hint(free_tag, page_);
    if (asked < capacity_) {
      fence();
      pages_.add_hint(class_, page_);
    }
    if (shares) pages_.drop_hint(free_tag, page_);
    return start_at(0, asked);
  }

  // Returns whether the page was filled to its end and has few free slots. Those are scattered, and
  // so slow to find.
  MEMSTRATA_HEAP_FUNCTION bool is_riddled(unsigned state) const {
    if (capacity_ <= word_bits || room(state) == 0 || room(state) >= capacity_ / 4) return false;
    const unsigned last = capacity_ - 1;
    return (load(pages_.slots_of(page_) + last / word_bits) & bit(last % word_bits)) != 0;
  }

  // Reserves up to `wanted` slots in the current page, whose state was last read as `state`.
  // Returns false if it got none.
  MEMSTRATA_HEAP_FUNCTION bool reserve(unsigned state, unsigned wanted) {
    const unsigned asked = smaller(wanted, room(state));
    if (asked == 0) return false;
    state = acquire_add(pages_.state_of(page_), asked);
    const unsigned promised = smaller(asked, room(state));
    if (promised < asked) give_back(pages_, page_, asked - promised);
    if (promised == 0) return false;
    if (promised == room(state)) pages_.review_hint(class_, page_);
    // If no block of the page has been freed, its count is the index of its first free slot.
    return start_at(count_of(state), promised);
  }

  MEMSTRATA_HEAP_FUNCTION unsigned room(unsigned state) const {
    return tag_of(state) == class_ ? capacity_ - smaller(capacity_, count_of(state)) : 0;
  }

  const Pages& pages_;
  unsigned class_;
  unsigned capacity_;
  unsigned identity_;
  unsigned tries_ = 0;
  unsigned probes_ = 0;
  unsigned page_ = 0;
  unsigned promised_ = 0;
  unsigned word_ = 0;
  Word seen_ = 0;
};

}  // namespace memstrata::heap_detail
