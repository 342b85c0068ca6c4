#pragma once

#include <limits>
#include <stdexcept>
#include <utility>

#include "allocator/workloads/blocks.hpp"
#include "core/base/stopwatch.hpp"

namespace memstrata::alloc {

// Each thread keeps its blocks in a list through their first granules, so that a heap of any number
// of blocks needs no table beside it.
struct Chains {
  struct Chain {
    void* last;
    std::int64_t length;
    std::int64_t bytes;
    bool ended;
  };

  struct Link {
    void* previous;
    std::uint64_t seal;
  };

  Chain* chains;
  std::int64_t count;
  Sizes sizes;
  Random keys;
  int kept_percent = 100;

  MEMSTRATA_PORTABLE std::int64_t owner(std::int64_t thread, std::int64_t place) const {
    return place * count + thread;
  }
  MEMSTRATA_PORTABLE bool holds(std::int64_t own) const {
    return static_cast<int>(keys.below(~own, 100)) < kept_percent;
  }
  MEMSTRATA_PORTABLE Contents rest(std::int64_t own) const {
    return {keys.bits(own), sizes(own) - 16};
  }
  MEMSTRATA_PORTABLE std::uint64_t seal(std::int64_t own, const void* previous) const {
    return keys.bits(own) ^ reinterpret_cast<std::uintptr_t>(previous);
  }
};

struct StartChains {
  Chains all;
  MEMSTRATA_PORTABLE void operator()(std::int64_t thread) const { all.chains[thread] = {}; }
};

// Counts the threads that have not yet got null.
template <class Allocator>
struct GrowChains {
  static constexpr int blocks_per_call = 64;
  Allocator allocator;
  Chains all;
  std::int64_t most;

  MEMSTRATA_PORTABLE std::int64_t operator()(std::int64_t thread) const {
    Chains::Chain chain = all.chains[thread];
    for (int n = 0; n < blocks_per_call && !chain.ended; ++n) {
      const std::int64_t own = all.owner(thread, chain.length);
      auto* link =
          static_cast<Chains::Link*>(own < most ? allocator.malloc(all.sizes(own)) : nullptr);
      chain.ended = link == nullptr;
      if (chain.ended) break;
      *link = {chain.last, all.seal(own, chain.last)};
      all.rest(own).write(link + 1);
      chain = {link, chain.length + 1, chain.bytes + all.sizes(own), false};
    }
    all.chains[thread] = chain;
    return chain.ended ? 0 : 1;
  }
};

// Calls visit(owner, link) from the last block to the first. Returns false if a block's seal is
// broken, which means that something overwrote it.
template <class Visit>
MEMSTRATA_PORTABLE bool walk(const Chains& all, std::int64_t thread, Visit& visit) {
  auto* block = static_cast<Chains::Link*>(all.chains[thread].last);
  for (std::int64_t place = all.chains[thread].length - 1; place >= 0; --place) {
    const std::int64_t own = all.owner(thread, place);
    if (!all.holds(own)) continue;
    if (block == nullptr) return false;
    const Chains::Link link = *block;
    if (link.seal != all.seal(own, link.previous)) return false;
    visit(own, block);
    block = static_cast<Chains::Link*>(link.previous);
  }
  return true;
}

// Counts the chains that are damaged.
struct CheckChains {
  Chains all;

  MEMSTRATA_PORTABLE std::int64_t operator()(std::int64_t thread) const {
    bool sound = true;
    auto check = [&](std::int64_t own, const Chains::Link* block) {
      sound = sound && all.rest(own).is_in(block + 1);
    };
    return walk(all, thread, check) && sound ? 0 : 1;
  }
};

// Frees the blocks that `thinned` does not hold, and links the others again.
template <class Allocator>
struct ThinChains {
  Allocator allocator;
  Chains all;
  Chains thinned;

  MEMSTRATA_PORTABLE void operator()(std::int64_t thread) const {
    Chains::Chain chain{nullptr, all.chains[thread].length, 0, true};
    Chains::Link* later = nullptr;
    std::int64_t later_owner = 0;
    auto thin = [&](std::int64_t own, Chains::Link* block) {
      if (!thinned.holds(own)) return allocator.free(block, all.sizes(own));
      if (later == nullptr) chain.last = block;
      if (later != nullptr) *later = {block, all.seal(later_owner, block)};
      *block = {nullptr, all.seal(own, nullptr)};
      later = block;
      later_owner = own;
      chain.bytes += all.sizes(own);
    };
    walk(all, thread, thin);
    all.chains[thread] = chain;
  }
};

struct ChainBytes {
  Chains all;
  MEMSTRATA_PORTABLE std::int64_t operator()(std::int64_t t) const { return all.chains[t].bytes; }
};

// Owns the blocks that all threads hold, which have one size or mixed sizes.
template <class TestedHeap>
class ChainedBlocks {
 public:
  // Objects that live at one time must differ in `sequence`.
  ChainedBlocks(TestedHeap& tested, const AllocConfig& test, std::int64_t size,
                std::uint64_t sequence)
      : tested_(tested),
        chains_(tested.template array<Chains::Chain>(test.threads)),
        all_{chains_.get(), test.threads, {size, {test.seed, 3}}, {test.seed, 4 + sequence}} {}

  // Allocates until each thread has got null, or there are `most` blocks.
  void allocate(std::int64_t most = std::numeric_limits<std::int64_t>::max()) {
    const Stopwatch stopwatch;
    all_.kept_percent = 100;
    tested_.run("Alloc::start", all_.count, StartChains{all_});
    while (tested_.sum("Alloc::grow", all_.count,
                       GrowChains<Allocator>{tested_.allocator(), all_, most})) {
      if (stopwatch.seconds() < 60) continue;
      throw std::runtime_error("the heap was not full after 60 s; try a smaller heap_size");
    }
  }

  // `check`, `keep` and `release` first check every block, and return how many chains are damaged.
  std::int64_t check() { return tested_.sum("Alloc::verify", all_.count, CheckChains{all_}); }
  std::int64_t keep(int percent) {
    const std::int64_t damaged = check();
    Chains thinned = all_;
    thinned.kept_percent = percent;
    tested_.run("Alloc::thin", all_.count,
                ThinChains<Allocator>{tested_.allocator(), std::exchange(all_, thinned), thinned});
    return damaged;
  }
  std::int64_t release() { return keep(0); }

  std::int64_t bytes() { return tested_.sum("Alloc::bytes", all_.count, ChainBytes{all_}); }

 private:
  using Allocator = typename TestedHeap::Allocator;

  TestedHeap& tested_;
  std::shared_ptr<Chains::Chain[]> chains_;
  Chains all_;
};

// Returns 1 if a block of that size can be allocated, and frees it at once.
template <class Allocator>
struct TryBlock {
  Allocator allocator;
  std::int64_t bytes;

  MEMSTRATA_PORTABLE std::int64_t operator()(std::int64_t /*thread*/) const {
    auto* const block = static_cast<volatile char*>(allocator.malloc(bytes));
    if (block == nullptr) return 0;
    block[0] = 1;
    block[bytes - 1] = 1;
    allocator.free(const_cast<char*>(block), bytes);
    return 1;
  }
};

}  // namespace memstrata::alloc
