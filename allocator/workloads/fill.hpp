#pragma once

#include <stdexcept>

#include "allocator/workloads/rates.hpp"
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

  MEMSTRATA_PORTABLE std::int64_t owner(std::int64_t thread, std::int64_t place) const {
    return place * count + thread;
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

  MEMSTRATA_PORTABLE std::int64_t operator()(std::int64_t thread) const {
    Chains::Chain chain = all.chains[thread];
    for (int n = 0; n < blocks_per_call && !chain.ended; ++n) {
      const std::int64_t own = all.owner(thread, chain.length);
      auto* link = static_cast<Chains::Link*>(allocator.malloc(all.sizes(own)));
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

// Counts the chains that are damaged, or else frees the blocks.
template <class Allocator, bool Frees>
struct WalkChains {
  Allocator allocator;
  Chains all;

  MEMSTRATA_PORTABLE std::int64_t operator()(std::int64_t thread) const {
    void* block = all.chains[thread].last;
    for (std::int64_t place = all.chains[thread].length - 1; place >= 0; --place) {
      const std::int64_t own = all.owner(thread, place);
      const Chains::Link link = *static_cast<Chains::Link*>(block);
      if (link.seal != all.seal(own, link.previous)) return 1;
      if constexpr (Frees) {
        allocator.free(block, all.sizes(own));
      } else if (!all.rest(own).is_in(static_cast<Chains::Link*>(block) + 1)) {
        return 1;
      }
      block = link.previous;
    }
    return 0;
  }
};

struct ChainBytes {
  Chains all;
  MEMSTRATA_PORTABLE std::int64_t operator()(std::int64_t t) const { return all.chains[t].bytes; }
};

// AllocFill. A pass fills a new heap, empties it, churns at another size, and fills it again.
template <class TestedHeap>
class FillWorkload final : public Workload {
 public:
  explicit FillWorkload(const Case& test)
      : case_(test),
        tested_(test),
        chains_(tested_.template array<Chains::Chain>(test.threads)),
        others_(tested_, std::min(test.threads, test.heap_size / 4 / test.other_size()),
                test.other_size(), test.seed) {}

  void reset() override { fresh_ = again_ = 0; }

  void run() override {
    tested_.renew();
    fresh_ = fill();
    others_.allocate();
    for (int step = 0; step < 4; ++step) others_.churn();
    others_.release();
    again_ = fill();
  }

  Work work() const override { return {}; }

  Problem verify() override {
    if (damaged_ > 0) return "blocks overlap: a thread found another's pattern";
    if (auto damage = others_.damage()) return damage;
    if (fresh_ == 0) return "no malloc succeeded";
    if (std::max(fresh_, again_) > case_.heap_size) return "the heap gave more than its size";
    return tested_.leak();
  }

  Counters counters(const Timing& /*timing*/) const override {
    const auto heap = static_cast<double>(case_.heap_size);
    return {{"utilization", static_cast<double>(fresh_) / heap},
            {"utilization_after_churn", static_cast<double>(again_) / heap}};
  }

 private:
  using Allocator = typename TestedHeap::Allocator;

  std::int64_t fill() {
    const std::int64_t threads = case_.threads;
    const Chains all{chains_.get(), threads, {case_.size, {case_.seed, 3}}, {case_.seed, 4}};
    const Stopwatch stopwatch;
    tested_.run("AllocFill::start", threads, StartChains{all});
    while (
        tested_.sum("AllocFill::grow", threads, GrowChains<Allocator>{tested_.allocator(), all})) {
      if (stopwatch.seconds() < 60) continue;
      throw std::runtime_error("the heap was not full after 60 s; try a smaller heap_size");
    }
    damaged_ += tested_.sum("AllocFill::verify", threads,
                            WalkChains<Allocator, false>{tested_.allocator(), all});
    damaged_ += tested_.sum("AllocFill::free", threads,
                            WalkChains<Allocator, true>{tested_.allocator(), all});
    return tested_.sum("AllocFill::bytes", threads, ChainBytes{all});
  }

  Case case_;
  TestedHeap tested_;
  std::shared_ptr<Chains::Chain[]> chains_;
  LiveBlocks<TestedHeap> others_;
  std::int64_t fresh_ = 0;
  std::int64_t again_ = 0;
  std::int64_t damaged_ = 0;
};

template <class TestedHeap>
std::unique_ptr<Workload> make_workload(const Case& test) {
  if (test.test == Test::fill) return std::make_unique<FillWorkload<TestedHeap>>(test);
  return std::make_unique<RateWorkload<TestedHeap>>(test);
}

}  // namespace memstrata::alloc
