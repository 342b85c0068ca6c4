#pragma once

#include <algorithm>
#include <bit>
#include <memory>
#include <numeric>
#include <string>
#include <utility>

#include "allocator/workloads/blocks.hpp"
#include "core/base/permutation.hpp"

namespace memstrata::alloc {

// Holds one block, or null, for each thread.
struct Table {
  void** blocks;
  std::uint32_t* births;  // These are the steps in which the blocks were allocated.
  std::int64_t count;
  Sizes sizes;
  Random keys;

  MEMSTRATA_PORTABLE std::int64_t owner(std::int64_t slot, std::uint32_t birth) const {
    return birth * count + slot;
  }

  MEMSTRATA_PORTABLE Contents contents(std::int64_t slot, int lane, int lanes) const {
    const std::int64_t own = owner(slot, births[slot]);
    return {keys.bits(own), sizes(own), lane, lanes};
  }
};

template <class Allocator>
struct MallocAll {
  Allocator allocator;
  Table table;
  std::uint32_t step;

  MEMSTRATA_PORTABLE void operator()(std::int64_t slot) const {
    table.blocks[slot] = allocator.malloc(table.sizes(table.owner(slot, step)));
    table.births[slot] = step;
  }
};

template <class Allocator>
struct FreeAll {
  Allocator allocator;
  Table table;

  MEMSTRATA_PORTABLE void operator()(std::int64_t slot) const {
    void* const block = table.blocks[slot];
    if (block != nullptr) allocator.free(block, table.sizes(table.owner(slot, table.births[slot])));
  }
};

struct Handed {
  void* block;
  std::int64_t bytes;
};

struct HandOver {
  Table table;
  Permutation order;
  Handed* handed;

  MEMSTRATA_PORTABLE void operator()(std::int64_t thread) const {
    const std::int64_t slot = order(thread);
    handed[thread] = {table.blocks[slot], table.sizes(table.owner(slot, table.births[slot]))};
  }
};

template <class Allocator>
struct FreeHanded {
  Allocator allocator;
  const Handed* handed;

  MEMSTRATA_PORTABLE void operator()(std::int64_t thread) const {
    const Handed own = handed[thread];
    if (own.block != nullptr) allocator.free(own.block, own.bytes);
  }
};

// Only the first of each 2^`lane_bits` threads takes part.
template <class Function>
struct FirstLanes {
  Function function;
  int lane_bits;

  MEMSTRATA_PORTABLE void operator()(std::int64_t i) const {
    if ((i >> lane_bits << lane_bits) == i) function(i >> lane_bits);
  }
};

// Returns how many threads share a block's bytes, which is a power of two. `size` is 0 for mixed
// blocks.
template <class TestedHeap>
int lanes_for(std::int64_t size) {
  const std::int64_t warp = TestedHeap::lanes();
  if (size == 0 || warp == 1) return static_cast<int>(warp);
  const std::int64_t lanes = std::clamp<std::int64_t>(size / 16, 1, std::max(warp, size / 1024));
  return static_cast<int>(std::bit_floor<std::uint64_t>(lanes));
}

// About half of the threads each free some slot's block, and allocate its successor.
template <class Allocator>
struct Replace {
  Allocator allocator;
  Table table;
  std::uint32_t step;
  std::int64_t stride;  // This is coprime to the count, so that no two threads take one slot.
  std::int64_t shift;

  MEMSTRATA_PORTABLE void operator()(std::int64_t thread) const {
    if (thread > 0 && table.keys.bits(-1 - table.owner(thread, step)) % 2 == 0) return;
    const std::int64_t slot = (thread * stride + shift) % table.count;
    FreeAll<Allocator>{allocator, table}(slot);
    MallocAll<Allocator>{allocator, table, step}(slot);
  }
};

// Fills the blocks of one step, and counts them.
struct WriteNew {
  Table table;
  std::uint32_t step;
  int lanes;

  MEMSTRATA_PORTABLE std::int64_t operator()(std::int64_t i) const {
    const std::int64_t slot = i / lanes;
    if (table.births[slot] != step || table.blocks[slot] == nullptr) return 0;
    table.contents(slot, static_cast<int>(i % lanes), lanes).write(table.blocks[slot]);
    return i % lanes == 0 ? 1 : 0;
  }
};

struct CountDamaged {
  Table table;
  int lanes;

  MEMSTRATA_PORTABLE std::int64_t operator()(std::int64_t i) const {
    const void* const block = table.blocks[i / lanes];
    if (block == nullptr) return 0;
    return table.contents(i / lanes, static_cast<int>(i % lanes), lanes).is_in(block) ? 0 : 1;
  }
};

struct CountLive {
  Table table;
  MEMSTRATA_PORTABLE std::int64_t operator()(std::int64_t slot) const {
    return table.blocks[slot] != nullptr ? 1 : 0;
  }
};

// The blocks that a case holds. After each step that allocates, the new ones are filled and all
// are checked, untimed.
template <class TestedHeap>
class LiveBlocks {
 public:
  struct Step {
    double seconds = 0;
    std::int64_t mallocs = 0;  // This counts those that succeeded.
    std::int64_t frees = 0;
  };

  LiveBlocks(TestedHeap& tested, const AllocConfig& test)
      : tested_(tested),
        blocks_(tested.template array<void*>(test.threads)),
        births_(tested.template array<std::uint32_t>(test.threads)),
        handed_(test.shuffled ? tested.template array<Handed>(test.threads) : nullptr),
        table_{blocks_.get(),
               births_.get(),
               test.threads,
               {test.size, {test.seed, 0}},
               {test.seed, 1}},
        lanes_(lanes_for<TestedHeap>(test.size)),
        one_lane_(test.one_lane) {}

  Step allocate() {
    const double seconds =
        time("Alloc::malloc", MallocAll<Allocator>{tested_.allocator(), table_, ++step_});
    live_ = fill_and_check();
    return {seconds, live_, 0};
  }

  Step churn() {
    const Random random(++step_, 2);
    std::int64_t stride = random.below(0, table_.count);
    while (std::gcd(stride, table_.count) != 1) ++stride;
    const double seconds = tested_.time("Alloc::churn", table_.count,
                                        Replace<Allocator>{tested_.allocator(), table_, step_,
                                                           stride, random.below(1, table_.count)});
    const std::int64_t before = live_;
    const std::int64_t mallocs = fill_and_check();
    live_ = tested_.sum("Alloc::count", table_.count, CountLive{table_});
    return {seconds, mallocs, before + mallocs - live_};
  }

  Step release() {
    if (live_ == 0) return {};
    if (handed_) {
      tested_.run("Alloc::shuffle", table_.count,
                  HandOver{table_, {table_.count, step_}, handed_.get()});
    }
    const double seconds =
        handed_ ? time("Alloc::free", FreeHanded<Allocator>{tested_.allocator(), handed_.get()})
                : time("Alloc::free", FreeAll<Allocator>{tested_.allocator(), table_});
    return {seconds, 0, std::exchange(live_, 0)};
  }

  std::int64_t live() const { return live_; }

  // Returns the damage that any step has found so far.
  Problem damage() const { return describe_overlap(damaged_); }

 private:
  using Allocator = typename TestedHeap::Allocator;

  template <class Function>
  double time(const char* label, const Function& function) {
    if (!one_lane_) return tested_.time(label, table_.count, function);
    const int bits = std::countr_zero<unsigned>(TestedHeap::lanes());
    return tested_.time(label, table_.count << bits, FirstLanes<Function>{function, bits});
  }

  std::int64_t fill_and_check() {
    const std::int64_t parts = table_.count * lanes_;
    const std::int64_t filled = tested_.sum("Alloc::fill", parts, WriteNew{table_, step_, lanes_});
    damaged_ += tested_.sum("Alloc::verify", parts, CountDamaged{table_, lanes_});
    return filled;
  }

  TestedHeap& tested_;
  std::shared_ptr<void*[]> blocks_;
  std::shared_ptr<std::uint32_t[]> births_;
  std::shared_ptr<Handed[]> handed_;
  Table table_;
  int lanes_;
  bool one_lane_;
  std::uint32_t step_ = 0;
  std::int64_t live_ = 0;
  std::int64_t damaged_ = 0;
};

}  // namespace memstrata::alloc
