#pragma once

#include "memstrata/heap/pages.hpp"

// Blocks of up to a page. A taker first raises a page's count, which promises it that many slots,
// and then finds them in the page's bits. No step waits for another thread.
namespace memstrata::heap_detail {

// Lowers a page's count, for blocks whose bits are clear or for promises that are not needed.
MEMSTRATA_HEAP_FUNCTION void give_back(const Pages& pages, unsigned page, unsigned blocks) {
  const unsigned before = subtract(pages.states + page, blocks);
  const unsigned after = before - blocks;
  const unsigned tag = tag_of(before);
  if (tag == free_tag || tag > last_class) return;
  const unsigned capacity = blocks_per_page(tag);
  if (count_of(after) == 0 && compare_and_swap(pages.states + page, after, 0U) == after) {
    if (count_of(before) < capacity) {
      pages.review_hint(tag, page);
    } else {
      fence();
    }
    pages.add_hint(free_tag, page);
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
      const Word before = set_bits(slots + word_, asked);
      const Word got = asked & ~before;
      seen_ = before | asked;
      if (got == 0) continue;
      promised_ -= count_bits(got);
      return {pages_.address(page_) + word_ * word_bits * bytes_of(class_), got};
    }
  }

 private:
  MEMSTRATA_HEAP_FUNCTION bool find_page(unsigned wanted) {
    const unsigned shard = identity_ % pages_.shards;
    unsigned* const cursor = pages_.cursors + shard * Pages::tags + class_;
    // A group that would use much of a page goes its own way. Others share their shard's page,
    // and at first also the choice of the next, or each would open one and leave it nearly empty.
    const bool shares = 2 * wanted < capacity_;
    bool hinted = !shares;
    unsigned tag = class_;
    if (shares) page_ = load(cursor);
    for (;; hinted = true) {
      if (hinted) {
        const unsigned who = shares && tries_ < 4 ? shard : ~identity_;
        if (!pick_page(scatter((who * 64 + class_) * 40503 + page_, pages_.stripes), tag)) {
          promised_ = 0;
          return false;
        }
        ++tries_;
      }
      // A cursor's page that has become free is left alone, since a lower one may be free too.
      promised_ = smaller(wanted, capacity_);
      const unsigned state = hinted ? pages_.claim_if_free(page_, tagged(class_) + promised_)
                                    : load(pages_.states + page_);
      if (hinted && tag_of(state) == free_tag) {
        open_page();
        break;
      }
      if (tries_ < 3 && is_riddled(state)) continue;
      if (reserve(state)) break;
      if (hinted) pages_.review_hint(tag, page_);
    }
    if (shares && hinted) store(cursor, page_);
    return true;
  }

  // The lowest page of the first stripe from `stripe` on that has one, and in which set it was.
  MEMSTRATA_HEAP_FUNCTION bool pick_page(unsigned stripe, unsigned& tag) {
    for (unsigned left = pages_.stripes; left > 0; --left) {
      const Word used = load(pages_.hints(class_) + stripe);
      const Word unused = load(pages_.free_hints + stripe);
      if ((used | unused) != 0) {
        tag = used != 0 ? class_ : free_tag;
        page_ = lowest_bit(used != 0 ? used : unused) * pages_.stripes + stripe;
        return true;
      }
      stripe = stripe + 1 < pages_.stripes ? stripe + 1 : 0;
    }
    return false;
  }

  MEMSTRATA_HEAP_FUNCTION void open_page() {
    if (promised_ < capacity_) {
      fence();
      pages_.add_hint(class_, page_);
    }
    pages_.drop_hint(free_tag, page_);
    word_ = 0;
    seen_ = 0;
  }

  // The few free slots of a page that was filled to its end are scattered, and slow to find.
  MEMSTRATA_HEAP_FUNCTION bool is_riddled(unsigned state) const {
    if (capacity_ <= word_bits || room(state) == 0 || room(state) >= capacity_ / 4) return false;
    const unsigned last = capacity_ - 1;
    return (load(pages_.slots_of(page_) + last / word_bits) & bit(last % word_bits)) != 0;
  }

  // Gets up to `promised_` slots promised, in a page that was seen in that state.
  MEMSTRATA_HEAP_FUNCTION bool reserve(unsigned state) {
    const unsigned asked = smaller(promised_, room(state));
    if (asked == 0) return false;
    state = add(pages_.states + page_, asked);
    promised_ = smaller(asked, room(state));
    if (promised_ < asked) give_back(pages_, page_, asked - promised_);
    if (promised_ == 0) return false;
    if (promised_ == room(state)) pages_.review_hint(class_, page_);
    // In a page that only fills, the count is the first slot that is free.
    word_ = count_of(state) / word_bits;
    seen_ = bits_below(count_of(state) % word_bits);
    return true;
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
