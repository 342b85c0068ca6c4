#pragma once

#include <atomic>
#include <cstdlib>
#include <memory>
#include <new>
#include <utility>

#include "memstrata/heap/block_queue.hpp"
#include "memstrata/heap/small_blocks.hpp"

// In a heap in host memory, each thread caches free blocks of up to 4 KiB. It takes them from the
// pages and returns them in batches, so most calls touch nothing that another thread writes. To the
// pages, a cached block is allocated.
namespace memstrata::heap_detail {

// Gives each running thread an index that no other has. The next new thread gets the index of one
// that has ended, and with it that thread's caches.
class ThreadIndex {
 public:
  // A thread gets this instead of an index if all are taken, or while it is ending.
  static constexpr unsigned none = 1024;

  // A shared library with hidden symbols has a copy of this class, which gives out the same indices
  // again. This address differs between the copies.
  static const void* source() { return taken; }

  static unsigned get() { return own != unknown ? own : acquire(); }

 private:
  static constexpr unsigned unknown = none + 1;

  struct ReleaseAtExit {
    ~ReleaseAtExit() {
      if (own != none) taken[own] = false;
      own = none;
    }
  };

  [[gnu::noinline]] static unsigned acquire() {
    own = 0;
    while (own < none && (taken[own] || taken[own].exchange(true))) ++own;
    [[maybe_unused]] thread_local const ReleaseAtExit release;
    return own;
  }

  static inline std::atomic<bool> taken[none];
  static inline thread_local unsigned own = unknown;
};

// Holds every thread's cache for one heap, and the marks by which they catch double frees.
class ThreadCaches {
 public:
  explicit ThreadCaches(const Pages& pages) : pages_(pages) { clear(); }
  ThreadCaches(const ThreadCaches&) = delete;
  ThreadCaches& operator=(const ThreadCaches&) = delete;
  ~ThreadCaches() {
    for (const std::atomic<Cache*>& cache : caches_) delete cache.load();
  }

  // Allocates a block. `uncached(bytes)` must allocate one from the pages.
  template <class Uncached>
  void* malloc(std::size_t bytes, const Uncached& uncached) {
    if (bytes == 0) return nullptr;
    if (bytes > largest_block) return take_or_reclaim(bytes, uncached);
    const unsigned size_class = class_of(static_cast<unsigned>(bytes));
    Bin* const bin = own_bin(size_class);
    char* block = bin != nullptr ? bin->queue.pop(thieves_) : nullptr;
    if (block == nullptr && bin != nullptr) block = refill(*bin, size_class);
    if (block == nullptr) return take_or_reclaim(bytes, uncached);
    set_mark(block, static_cast<Mark>(size_class));
    return block;
  }

  // Frees a block that came from a cache, or refuses one that is in a cache. Returns false for any
  // other, and in a thread without a cache, so that the caller frees it in the pages. The address
  // must lie in those, at a multiple of the granule.
  bool free(char* block) {
    Mark size_class = __atomic_load_n(mark_of(block), __ATOMIC_RELAXED);
    if (size_class == unmarked) return false;
    // Of two threads that free one block at the same moment, only one can change its mark.
    if (size_class == cached ||
        !__atomic_compare_exchange_n(mark_of(block), &size_class, cached, false, __ATOMIC_RELAXED,
                                     __ATOMIC_RELAXED)) {
      pages_.refuse(&Misuse::double_frees, block);
    } else if (Bin* const bin = own_bin(size_class)) {
      if (bin->queue.size() >= 2 * bin->batch_limit) flush(*bin, size_class);
      bin->queue.push(&block, 1);
    } else {
      set_mark(block, unmarked);
      return false;
    }
    return true;
  }

  // Returns every thread's cached blocks to the pages. No thread may use the heap meanwhile.
  void drain() {
    empty_bins([](unsigned /*index*/, BlockQueue& queue, char** blocks) {
      return queue.take(blocks, BlockQueue::capacity);
    });
  }

  // Forgets all blocks, cached or live. No thread may use the heap meanwhile.
  void clear() {
    // Unlike memset, calloc leaves the marks of unused pages without physical memory.
    void* const marks =
        std::calloc(coarse_marks_ + std::size_t{pages_.count} * page_bytes / granule + line, 1);
    if (marks == nullptr) throw std::bad_alloc();
    mark_memory_.reset(marks);
    marks_ = static_cast<Mark*>(marks) + (line - reinterpret_cast<Word>(marks) % line);
    for (unsigned index = 0; index < used_caches_; ++index) delete caches_[index].exchange(nullptr);
  }

 private:
  // The size classes from 1 to cached_classes hold the blocks of up to largest_block bytes.
  static constexpr unsigned largest_block = 4096;
  static constexpr unsigned cached_classes = 28;
  static constexpr unsigned line = 128;
  static constexpr unsigned coarse_step = 256;

  // Each granule of the pages has a mark, for the block that starts there. A live block that came
  // from a cache is marked with its size class.
  using Mark = unsigned char;
  static constexpr Mark unmarked = 0;
  static constexpr Mark cached = 255;

  // Holds one thread's free blocks of one size class: at most two full batches.
  struct Bin {
    // The next refill takes this many blocks. The number starts at 1 and doubles, so a thread never
    // takes more than twice the blocks that it has asked for.
    std::atomic<unsigned> batch{1};
    unsigned batch_limit = 0;
    BlockQueue queue;
  };

  struct alignas(line) Cache {
    Cache() {
      for (unsigned n = 0; n < cached_classes; ++n) {
        bins[n].batch_limit = smaller(BlockQueue::capacity / 2, blocks_per_page(n + 1) / 2);
      }
    }
    Bin bins[cached_classes];
  };

  struct FreeMarks {
    void operator()(void* marks) const { std::free(marks); }
  };

  // Large blocks start at multiples of coarse_step. Those addresses have a table of their own, in
  // which the marks lie closer together, and so miss the caches and the TLB less often.
  Mark* mark_of(const char* block) const {
    const auto offset = static_cast<std::size_t>(block - pages_.first);
    const std::size_t fine = coarse_marks_ + offset / granule;
    return marks_ + (offset % coarse_step == 0 ? offset / coarse_step : fine);
  }

  void set_mark(const char* block, Mark mark) const {
    __atomic_store_n(mark_of(block), mark, __ATOMIC_RELAXED);
  }

  unsigned own_index() const {
    return index_source_ == ThreadIndex::source() ? ThreadIndex::get() : ThreadIndex::none;
  }

  // Returns null if this thread can have no cache.
  Bin* own_bin(unsigned size_class) {
    const unsigned index = own_index();
    if (index == ThreadIndex::none) return nullptr;
    Cache* cache = caches_[index].load(std::memory_order_relaxed);
    if (cache == nullptr) cache = add_cache(index);
    return cache != nullptr ? &cache->bins[size_class - 1] : nullptr;
  }

  [[gnu::noinline]] Cache* add_cache(unsigned index) {
    unsigned used = used_caches_;
    while (used <= index && !used_caches_.compare_exchange_weak(used, index + 1)) {
    }
    return caches_[index] = new (std::nothrow) Cache;
  }

  // Takes a batch from the pages. Returns one of its blocks, or null if they have no room, and puts
  // the others into the bin, which must be empty.
  [[gnu::noinline]] char* refill(Bin& bin, unsigned size_class) const {
    const unsigned wanted = bin.batch.load(std::memory_order_relaxed);
    bin.batch.store(smaller(2 * wanted, bin.batch_limit), std::memory_order_relaxed);
    const std::size_t bytes = bytes_of(size_class);
    Taker taker(pages_, size_class, identity());
    char* blocks[BlockQueue::capacity];
    unsigned count = 0;
    while (count < wanted) {
      const Batch batch = taker.next(wanted - count);
      if (batch.bits == 0) break;
      for (Word bits = batch.bits; bits != 0; bits &= bits - 1) {
        blocks[count] = batch.first + lowest_bit(bits) * bytes;
        set_mark(blocks[count++], cached);
      }
    }
    if (count == 0) return nullptr;
    bin.queue.push(blocks + 1, count - 1);
    return blocks[0];
  }

  // Calls `take(index, queue, blocks)` for each queue that is not empty, and returns to the pages
  // as many `blocks` as its result says. Tells whether there was such a queue.
  template <class Take>
  bool empty_bins(const Take& take) {
    bool any_cached = false;
    for (unsigned index = 0, end = used_caches_; index < end; ++index) {
      Cache* const cache = caches_[index];
      for (unsigned n = 0; cache != nullptr && n < cached_classes; ++n) {
        Bin& bin = cache->bins[n];
        if (bin.queue.size() == 0) continue;
        any_cached = true;
        char* blocks[BlockQueue::capacity];
        release(blocks, take(index, bin.queue, blocks), n + 1);
        bin.batch.store(1, std::memory_order_relaxed);
      }
    }
    return any_cached;
  }

  // Returns every thread's cached blocks to the pages, and tells whether there were any. Other
  // threads may use the heap meanwhile.
  bool reclaim() {
    const unsigned own = own_index();
    bool entered = false;
    bool may_steal = false;
    const bool any_cached = empty_bins([&](unsigned index, BlockQueue& queue, char** blocks) {
      if (index == own) return queue.take(blocks, BlockQueue::capacity);
      // The barrier is slow, and in a full heap the caches are mostly empty.
      if (!std::exchange(entered, true)) may_steal = thieves_.enter();
      return may_steal ? queue.steal(blocks) : 0;
    });
    if (entered) thieves_.leave();
    return any_cached;
  }

  // Allocates from the pages. If they have no room, the room may be in the caches. Busy threads can
  // take it back at once, so it is reclaimed a few times.
  template <class Uncached>
  [[gnu::noinline]] void* take_or_reclaim(std::size_t bytes, const Uncached& uncached) {
    void* block = uncached(bytes);
    bool any_cached = true;
    for (unsigned tries = 0; block == nullptr && any_cached && tries < 4; ++tries) {
      any_cached = reclaim();
      block = uncached(bytes);
    }
    return block;
  }

  // Returns the older half of a full bin to the pages.
  [[gnu::noinline]] void flush(Bin& bin, unsigned size_class) const {
    char* blocks[BlockQueue::capacity];
    release(blocks, bin.queue.take(blocks, bin.batch_limit), size_class);
  }

  // Frees blocks in the pages. A small hash table gathers those that share a word of a page's
  // bitmap, so that each word is changed about once, in whatever order the blocks were freed.
  void release(char* const* blocks, unsigned count, unsigned size_class) const {
    constexpr unsigned groups = 64;
    Word keys[groups] = {};
    Word slots[groups] = {};
    Word used = 0;
    const unsigned bytes = bytes_of(size_class);
    const auto release_group = [&](unsigned group) {
      release_slots(pages_, static_cast<unsigned>(keys[group] / Pages::slot_words),
                    static_cast<unsigned>(keys[group] % Pages::slot_words),
                    std::exchange(slots[group], 0), bytes);
    };
    // Multiplying by this and shifting by 32 divides any offset within a page by the block's size.
    const Word reciprocal = (Word{1} << 32) / bytes + 1;
    for (unsigned n = 0; n < count; ++n) {
      set_mark(blocks[n], unmarked);
      const auto offset = static_cast<Word>(blocks[n] - pages_.first);
      const auto slot = static_cast<unsigned>(offset % page_bytes * reciprocal >> 32);
      const Word key = offset / page_bytes * Pages::slot_words + slot / word_bits;
      const auto group = static_cast<unsigned>(key * 0x9e3779b97f4a7c15U >> 58);
      // One test, which seldom holds, is predicted better than two.
      if (slots[group] * (keys[group] != key ? 1 : 0) != 0) release_group(group);
      keys[group] = key;
      slots[group] |= bit(slot % word_bits);
      used |= bit(group);
    }
    for (; used != 0; used &= used - 1) release_group(lowest_bit(used));
  }

  Pages pages_;
  std::unique_ptr<void, FreeMarks> mark_memory_;
  Mark* marks_ = nullptr;
  std::size_t coarse_marks_ = std::size_t{pages_.count} * page_bytes / coarse_step;
  Thieves thieves_;
  const void* index_source_ = ThreadIndex::source();
  // No cache has an index of this or more.
  std::atomic<unsigned> used_caches_{0};
  std::atomic<Cache*> caches_[ThreadIndex::none] = {};
};

}  // namespace memstrata::heap_detail
