#pragma once

#include "memstrata/heap/lanes.hpp"
#include "memstrata/heap/page_runs.hpp"
#include "memstrata/heap/spans.hpp"
#include "memstrata/heap/thread_caches.hpp"
#include "memstrata/heap/warp_blocks.hpp"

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
    using namespace heap_detail;
#ifdef MEMSTRATA_HEAP_DEVICE_CODE
    static_cast<void>(caches_);
    void* block = take(bytes);
#else
    const auto uncached = [this](std::size_t wanted) { return take(wanted); };
    void* block = caches_ != nullptr ? caches_->malloc(bytes, uncached) : take(bytes);
#endif
    if (block == nullptr && bytes > 0 && bytes <= page_bytes) {
      block = take_span(pages_, class_of(static_cast<unsigned>(bytes)), lane_identity());
    }
    return block;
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
    const Word state = load(pages_.state_of(page));
    const unsigned tag = tag_of(state);
    if (!has_class(state) && tag != run_tag) {
      const bool in_run = pages_.map.is_taken(page);
      return pages_.refuse(in_run ? &Misuse::foreign_frees : &Misuse::double_frees, block);
    }
    const unsigned bytes = bytes_of(smaller(tag, last_class));
    const unsigned slot = quotient(within, bytes);
    if (tag <= last_class && slot * bytes == within && within + bytes <= page_bytes) {
      if (slot >= ticket_of(state)) return pages_.refuse(&Misuse::double_frees, block);
      if (has_spans(state) && !release_tail(pages_, page, slot)) {
        return pages_.refuse(&Misuse::foreign_frees, block);
      }
      release_small(pages_, block, page, slot, bytes);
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
    if (bytes <= page_bytes) return take_small(pages_, class_of(static_cast<unsigned>(bytes)));
    const auto length = static_cast<unsigned>((bytes + page_bytes - 1) / page_bytes);
    void* block = take_run(pages_, length, lane_identity());
    heap_detail::fence();
    return block;
  }

  heap_detail::Pages pages_;
  // Only a heap that no GPU can reach has these.
  heap_detail::ThreadCaches* caches_ = nullptr;
};

}  // namespace memstrata
