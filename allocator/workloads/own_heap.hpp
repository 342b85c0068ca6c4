#pragma once

#include <string>

#include "allocator/workloads/config.hpp"
#include "core/base/portable.hpp"
#include "core/base/stopwatch.hpp"
#include "memstrata/heap.hpp"
#include "memstrata/heap/census.hpp"

namespace memstrata::alloc {

inline Problem describe_leak(const Census& census) {
  if (census.clean()) return {};
  return "the heap is not empty after the last free: " + std::to_string(census.live_blocks) +
         " live blocks, " + std::to_string(census.damaged_pages) + " damaged pages, " +
         std::to_string(census.misuse.double_frees + census.misuse.foreign_frees) +
         " refused frees";
}

// The TestedHeap for our heap, in the memory of `Owner` and with the kernels of `Launcher`.
template <class Owner, class Launcher>
class TestedOwnHeap : public Launcher {
 public:
  struct Allocator {
    Heap heap;
    MEMSTRATA_PORTABLE void* malloc(std::int64_t bytes) const { return heap.malloc(bytes); }
    MEMSTRATA_PORTABLE void free(void* block, std::int64_t /*bytes*/) const { heap.free(block); }
  };

  explicit TestedOwnHeap(const AllocConfig& test) : heap_(test.heap_size) {}

  Allocator allocator() const { return {heap_.get()}; }
  void renew() const { heap_.clear(); }
  double creation_seconds() const { return creation_seconds_; }
  Problem leak() const { return describe_leak(heap_.census()); }

 private:
  Stopwatch creation_;
  Owner heap_;
  double creation_seconds_ = creation_.seconds();
};

}  // namespace memstrata::alloc
