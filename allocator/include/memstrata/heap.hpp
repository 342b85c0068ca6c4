#pragma once

#include "memstrata/heap/lanes.hpp"
#include "memstrata/heap/page_runs.hpp"
#include "memstrata/heap/small_blocks.hpp"

namespace memstrata {

// malloc and free for any thread of any kernel. It is a handle, to be passed by value: a DeviceHeap
// or a HostHeap owns the memory.
class Heap {
 public:
  Heap() = default;
  explicit Heap(const heap_detail::Pages& pages) : pages_(pages) {}

  // Aligned to 16 bytes. Null if there is no room, or for 0 bytes.
  MEMSTRATA_HEAP_FUNCTION void* malloc(std::size_t bytes) const {
    using namespace heap_detail;
    if (bytes == 0 || bytes > std::size_t{pages_.count} * page_bytes) return nullptr;
    if (bytes <= page_bytes) return take_small(class_of(static_cast<unsigned>(bytes)));
    const auto length = static_cast<unsigned>((bytes + page_bytes - 1) / page_bytes);
    void* block = take_run(pages_, length, identity() * 32 + Lanes(nullptr).rank());
    fence();
    return block;
  }

  // Null is ignored. A double or foreign free changes nothing, and is counted in the census.
  MEMSTRATA_HEAP_FUNCTION void free(void* block) const {
    using namespace heap_detail;
    if (block == nullptr) return;
    const Word offset = reinterpret_cast<Word>(block) - reinterpret_cast<Word>(pages_.first);
    if (offset / page_bytes >= pages_.count || offset % granule != 0) {
      return pages_.refuse(&Misuse::foreign_frees, block);
    }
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
  MEMSTRATA_HEAP_FUNCTION void* take_small(unsigned size_class) const {
    using namespace heap_detail;
    const Lanes lanes(pages_.cursors + size_class);
    Taker taker(pages_, size_class, identity());
    char* block = nullptr;
    // The leaders of all classes in a warp go through this loop side by side.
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
    // The leader has acquired the page and its slots, so earlier owners' accesses come first.
    lanes.synchronize();
    return block;
  }

  // The leader reports the double frees of all, so no value passes between the lanes after its
  // part.
  MEMSTRATA_HEAP_FUNCTION void release_small(void* block, unsigned page, unsigned slot,
                                             unsigned bytes) const {
    using namespace heap_detail;
    Word* const word = pages_.slots_of(page) + slot / word_bits;
    const Lanes lanes(word);
    const Word bits = lanes.unite(bit(slot % word_bits));
    // Two of these threads may have freed one block.
    if (count_bits(bits) < lanes.size() && !lanes.first_with(block)) {
      pages_.refuse(&Misuse::double_frees, block);
    }
    lanes.synchronize();
    fence();
    if (lanes.leads()) {
      const Word taken = clear_bits(word, bits) & bits;
      if (taken != bits) {
        char* const first = static_cast<char*>(block) - std::size_t{slot % word_bits} * bytes;
        pages_.refuse(&Misuse::double_frees, first + std::size_t{lowest_bit(bits & ~taken)} * bytes,
                      count_bits(bits & ~taken));
      }
      if (taken != 0) give_back(pages_, page, count_bits(taken));
    }
    lanes.synchronize();
  }

  heap_detail::Pages pages_;
};

}  // namespace memstrata
