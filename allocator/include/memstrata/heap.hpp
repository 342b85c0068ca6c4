#pragma once

#include "memstrata/heap/lanes.hpp"
#include "memstrata/heap/page_runs.hpp"
#include "memstrata/heap/small_blocks.hpp"
#include "memstrata/heap/thread_caches.hpp"

namespace memstrata {

// Provides malloc and free to any thread of any kernel. It is a handle that is passed by value,
// while a KokkosHeap, a DeviceHeap or a HostHeap owns the memory.
class Heap {
 public:
  Heap() = default;
  explicit Heap(const heap_detail::Pages& pages, heap_detail::ThreadCaches* caches = nullptr)
      : pages_(pages), caches_(caches) {}

  // Returns a block that is aligned to 16 bytes, or null if there is no room or `bytes` is 0.
  MEMSTRATA_HEAP_FUNCTION void* malloc(std::size_t bytes) const {
#ifdef MEMSTRATA_HEAP_DEVICE_CODE
    static_cast<void>(caches_);
#else
    if (caches_ != nullptr) {
      return caches_->malloc(bytes, [this](std::size_t wanted) { return take(wanted); });
    }
#endif
    return take(bytes);
  }

  // Frees a block, and ignores null. A double free, or the free of an address that is no block of
  // this heap, changes nothing and is counted in Census::misuse.
  MEMSTRATA_HEAP_FUNCTION void free(void* block) const {
    using namespace heap_detail;
    if (block == nullptr) return;
    const Word offset = reinterpret_cast<Word>(block) - reinterpret_cast<Word>(pages_.first);
    if (offset / page_bytes >= pages_.count || offset % granule != 0) {
      return pages_.refuse(&Misuse::foreign_frees, block);
    }
#ifndef MEMSTRATA_HEAP_DEVICE_CODE
    if (caches_ != nullptr && caches_->free(static_cast<char*>(block))) return;
#endif
    const auto page = static_cast<unsigned>(offset / page_bytes);
    const auto within = static_cast<unsigned>(offset % page_bytes);
    const unsigned tag = tag_of(load(pages_.state_of(page)));
    if (tag == free_tag) {
      const bool in_run = pages_.map.is_taken(page);
      return pages_.refuse(in_run ? &Misuse::foreign_frees : &Misuse::double_frees, block);
    }
    if (tag <= last_class && within % bytes_of(tag) == 0 && within + bytes_of(tag) <= page_bytes) {
      release_small(block, page, within / bytes_of(tag), bytes_of(tag));
    } else if (tag != run_tag || within != 0) {
      pages_.refuse(&Misuse::foreign_frees, block);
    } else if (!release_run(pages_, page)) {
      pages_.refuse(&Misuse::double_frees, block);
    }
  }

 private:
  MEMSTRATA_HEAP_FUNCTION void* take(std::size_t bytes) const {
    using namespace heap_detail;
    if (bytes == 0 || bytes > std::size_t{pages_.count} * page_bytes) return nullptr;
    if (bytes <= page_bytes) return take_small(class_of(static_cast<unsigned>(bytes)));
    const auto length = static_cast<unsigned>((bytes + page_bytes - 1) / page_bytes);
    void* block = take_run(pages_, length, identity() * 32 + Lanes(nullptr).rank());
    fence();
    return block;
  }

  MEMSTRATA_HEAP_FUNCTION void* take_small(unsigned size_class) const {
    using namespace heap_detail;
    const Lanes lanes(pages_.cursors + size_class);
    Taker taker(pages_, size_class, identity());
    char* block = nullptr;
    // The leading lanes of all size classes in a warp run this loop in lockstep.
    unsigned served = 0;
    do {
      Batch batch;
      if (lanes.leads() && served < lanes.size()) batch = taker.next(lanes.size() - served);
      const Word bits = lanes.from_leader(batch.bits);
      const Word first = lanes.from_leader(reinterpret_cast<Word>(batch.first));
      const unsigned place = lanes.rank() - served;
      if (place < count_bits(bits)) {
        block = pages_.first + (first - reinterpret_cast<Word>(pages_.first)) +
                lowest_bit(drop_lowest(bits, place)) * bytes_of(size_class);
      }
      served = bits == 0 ? lanes.size() : served + count_bits(bits);
    } while (lanes.any_here(served < lanes.size()));
    // The leading lane has claimed the page and its slots with acquire ordering. This barrier
    // extends that ordering to the other lanes, so the previous owners' accesses happen before
    // theirs.
    lanes.synchronize();
    return block;
  }

  // Frees a block of at most one page. The leading lane clears the bits of its whole group and
  // reports the group's double frees, so it has no result to send back to the other lanes.
  MEMSTRATA_HEAP_FUNCTION void release_small(void* block, unsigned page, unsigned slot,
                                             unsigned bytes) const {
    using namespace heap_detail;
    Word* const word = pages_.slots_of(page) + slot / word_bits;
    const Lanes lanes(word);
    const Word bits = lanes.unite(bit(slot % word_bits));
    // Fewer bits than lanes means that two lanes of the group are freeing the same block.
    if (count_bits(bits) < lanes.size() && !lanes.first_with(block)) {
      pages_.refuse(&Misuse::double_frees, block);
    }
    lanes.synchronize();
    fence();
    if (lanes.leads()) release_slots(pages_, page, slot / word_bits, bits, bytes);
    lanes.synchronize();
  }

  heap_detail::Pages pages_;
  // Only a heap that no GPU can reach has these.
  heap_detail::ThreadCaches* caches_ = nullptr;
};

}  // namespace memstrata
