#pragma once

#include <cstring>
#include <memory>

#include "memstrata/heap.hpp"
#include "memstrata/heap/census.hpp"

namespace memstrata {

// Owns a heap for host threads.
class HostHeap {
 public:
  // `bytes` includes the heap's records. Throws if it is out of range or cannot be had.
  explicit HostHeap(std::size_t bytes) : memory_(new char[bytes]), pages_(memory_.get(), bytes) {
    clear();
  }

  Heap get() const { return Heap(pages_); }

  // Neither may overlap with a malloc or a free.
  Census census() const { return heap_detail::take_census(pages_); }
  void clear() const {
    pages_.format(
        [](void* first, int byte, std::size_t bytes) { std::memset(first, byte, bytes); });
  }

 private:
  std::unique_ptr<char[]> memory_;
  heap_detail::Pages pages_;
};

}  // namespace memstrata
