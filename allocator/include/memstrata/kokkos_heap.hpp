#pragma once

#include <Kokkos_Core.hpp>

#include <memory>
#include <type_traits>

#include "memstrata/heap.hpp"
#include "memstrata/heap/census.hpp"

namespace memstrata {

// Owns a heap in a Kokkos memory space. Like a View, it must be destroyed before Kokkos is
// finalized.
template <class MemorySpace = Kokkos::DefaultExecutionSpace::memory_space>
class KokkosHeap {
 public:
  // Allocates `bytes` in the space, which hold both the heap's metadata and its pages. Throws if
  // the size is outside 1 MiB to 16 TiB, or if the memory cannot be allocated.
  explicit KokkosHeap(std::size_t bytes) : memory_(allocate(bytes)), pages_(memory_.data(), bytes) {
    // A GPU's threads cannot see the caches, so a space that they can reach has none.
    if constexpr (std::is_same_v<typename Bytes::memory_space, Kokkos::HostSpace>) {
      caches_ = std::make_unique<heap_detail::ThreadCaches>(pages_);
    }
    clear();
  }

  // Returns the handle that kernels allocate with. It is valid while this object lives.
  Heap get() const { return Heap(pages_, caches_.get()); }

  // Waits for all kernels, and then frees every block.
  void clear() const {
    Kokkos::fence();
    if (caches_) caches_->clear();
    pages_.format([](void* first, int byte, std::size_t bytes) {
      Kokkos::deep_copy(Bytes(static_cast<unsigned char*>(first), bytes),
                        static_cast<unsigned char>(byte));
    });
    Kokkos::fence();
  }

  // Waits for all kernels, and then counts the live blocks and checks the metadata.
  Census census() const {
    Kokkos::fence();
    if (caches_) caches_->drain();
    const auto records = Kokkos::create_mirror_view_and_copy(
        Kokkos::HostSpace(), Bytes(memory_.data(), pages_.record_bytes()));
    return heap_detail::take_census({records.data(), memory_.size()});
  }

 private:
  using Bytes = Kokkos::View<unsigned char*, MemorySpace>;

  // Kokkos aborts on some huge sizes, so those are left for Pages to refuse.
  static Bytes allocate(std::size_t bytes) {
    return Bytes(Kokkos::view_alloc(Kokkos::WithoutInitializing, "memstrata::KokkosHeap"),
                 bytes <= heap_detail::Pages::most_bytes ? bytes : 0);
  }

  Bytes memory_;
  heap_detail::Pages pages_;
  std::unique_ptr<heap_detail::ThreadCaches> caches_;
};

}  // namespace memstrata
