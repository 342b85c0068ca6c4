#pragma once

#include <cstring>
#include <memory>

#include "memstrata/heap.hpp"
#include "memstrata/heap/census.hpp"

namespace memstrata {

// Owns a heap for host threads.
class HostHeap {
 public:
  // Allocates `bytes` of host memory, which hold both the heap's metadata and its pages. Throws if
  // the size is outside 1 MiB to 16 TiB, or if the memory cannot be allocated.
  explicit HostHeap(std::size_t bytes)
      : memory_(new Line[bytes / sizeof(Line) + 1]),
        pages_(memory_.get(), bytes),
        caches_(std::make_unique<heap_detail::ThreadCaches>(pages_)) {
    clear();
  }

  // Returns the handle that threads allocate with. It is valid while this object lives.
  Heap get() const { return Heap(pages_, caches_.get()); }

  // `census` counts the live blocks and checks the metadata, and `clear` frees every block. Neither
  // may run at the same time as a malloc or a free.
  Census census() const {
    caches_->drain();
    return heap_detail::take_census(pages_);
  }
  void clear() const {
    caches_->clear();
    pages_.format(
        [](void* first, int byte, std::size_t bytes) { std::memset(first, byte, bytes); });
  }

 private:
  // The pages start on a cache line, so that two threads' batches of blocks seldom share one.
  struct alignas(128) Line {
    char bytes[128];
  };

  std::unique_ptr<Line[]> memory_;
  heap_detail::Pages pages_;
  std::unique_ptr<heap_detail::ThreadCaches> caches_;
};

}  // namespace memstrata
