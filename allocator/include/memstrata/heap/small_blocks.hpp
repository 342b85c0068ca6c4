#pragma once

#include "memstrata/heap/lanes.hpp"
#include "memstrata/heap/page_choice.hpp"

// Blocks of up to a page. A taker first raises a page's count, which promises it that many slots,
// and then finds them in the page's bits. No step waits for another thread.
namespace memstrata::heap_detail {

// Lowers a page's count, for blocks whose bits are clear or for promises that are not needed.
MEMSTRATA_HEAP_FUNCTION void give_back(const Pages& pages, unsigned page, unsigned blocks) {
  const unsigned before = subtract(pages.state_of(page), blocks);
  const unsigned after = before - blocks;
  const unsigned tag = tag_of(before);
  if (!has_class(before)) return;
  const unsigned capacity = blocks_per_page(tag);
  if (count_of(after) == 0 && compare_and_swap(pages.state_of(page), after, 0U) == after) {
    // The hint comes first, so that the page's next owner finds it there to drop.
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

// Up to 64 adjacent slots, of which `bits` are the taker's.
struct Batch {
  char* first = nullptr;
  Word bits = 0;
};

// Takes blocks of one class for a group of threads.
class Taker {
 public:
  // Takers that run at the same time should differ in `identity`.
  MEMSTRATA_HEAP_FUNCTION Taker(const Pages& pages, unsigned size_class, unsigned identity)
      : pages_(pages),
        class_(size_class),
        capacity_(blocks_per_page(size_class)),
        identity_(identity) {}

  // 1 to `wanted` blocks, or none if the heap is full. Call it again until all are there.
  MEMSTRATA_HEAP_FUNCTION Batch next(unsigned wanted) {
    if (promised_ == 0 && !find_page(wanted)) return {};
    const unsigned words = (capacity_ + word_bits - 1) / word_bits;
    Word* const slots = pages_.slots_of(page_);
    for (;;) {
      const Word open = ~seen_ & bits_below(capacity_ - word_ * word_bits);
      if (open == 0) {
        // Takers that all went on to the next word would queue behind each other.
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
  // After so many failures to open a page, the free set is no longer believed.
  static constexpr unsigned most_setbacks = 48;

  MEMSTRATA_HEAP_FUNCTION bool find_page(unsigned wanted) {
    // A group that would use much of a page goes its own way. Others share their shard's page,
    // and at first also the choice of the next, or each would open one and leave it nearly empty.
    const bool shares = 2 * wanted < capacity_;
    bool newcomer = false;  // its shard has no page of this class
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
        // A cursor's page that has become free is left alone, since a lower one may be free too.
        page_ = load(cursor(shard));
      }
      if (opens) {
        if (open_page(wanted, shares)) break;
        if (++setbacks < 8 && !shares) continue;
      }
      unsigned state = load(pages_.state_of(page_));
      // A rival may be about to give it a class. If not, it is in a run, as many more may be.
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
      // Only pages of this class that fill up earn a guest a page for its own shard.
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

  // The search for `promised` slots begins at this one. False if there are none.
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
    // A page that is shared stays in one of the sets, for those of the shard who come late.
    if (!shares) pages_.drop_hint(free_tag, page_);
    if (asked < capacity_) {
      fence();
      pages_.add_hint(class_, page_);
    }
    if (shares) pages_.drop_hint(free_tag, page_);
    return start_at(0, asked);
  }

  // The few free slots of a page that was filled to its end are scattered, and slow to find.
  MEMSTRATA_HEAP_FUNCTION bool is_riddled(unsigned state) const {
    if (capacity_ <= word_bits || room(state) == 0 || room(state) >= capacity_ / 4) return false;
    const unsigned last = capacity_ - 1;
    return (load(pages_.slots_of(page_) + last / word_bits) & bit(last % word_bits)) != 0;
  }

  // Gets up to `wanted` slots promised, in a page that was seen in that state.
  MEMSTRATA_HEAP_FUNCTION bool reserve(unsigned state, unsigned wanted) {
    const unsigned asked = smaller(wanted, room(state));
    if (asked == 0) return false;
    state = acquire_add(pages_.state_of(page_), asked);
    const unsigned promised = smaller(asked, room(state));
    if (promised < asked) give_back(pages_, page_, asked - promised);
    if (promised == 0) return false;
    if (promised == room(state)) pages_.review_hint(class_, page_);
    // In a page that only fills, the count is the first slot that is free.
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
