#pragma once

#include "allocator/workloads/list_writer.hpp"
#include "allocator/workloads/table.hpp"
#include "core/family/self_timed.hpp"

// AllocWrite and AllocWork do the same work twice: in a heap's blocks, and in one array.
namespace memstrata::alloc {

// Describes the list of bytes that each thread has.
struct Lists {
  Sizes sizes;
  bool generated;  // If set, each list has a random number of granules, up to the size.
  Random keys;     // These are new in every pass.

  MEMSTRATA_PORTABLE std::int64_t bytes(std::int64_t list) const {
    return generated ? 16 * (1 + std::int64_t{sizes.random.below(list, sizes.fixed / 16)})
                     : sizes(list);
  }
  MEMSTRATA_PORTABLE std::int64_t granules(std::int64_t list) const {
    return (bytes(list) + 15) / 16;
  }
  MEMSTRATA_PORTABLE Contents contents(std::int64_t list, int lane, int lanes) const {
    return {keys.bits(list), bytes(list), lane, lanes};
  }
};

// InBlocks and InArray return the address of a list.
struct InBlocks {
  void** blocks;
  MEMSTRATA_PORTABLE void* operator()(std::int64_t list) const { return blocks[list]; }
};

struct InArray {
  Granule* first;
  const std::int64_t* offsets;
  // If all lists have equally many granules, this is their number, and `offsets` is unused.
  std::int64_t each;

  MEMSTRATA_PORTABLE void* operator()(std::int64_t list) const {
    return first + (each > 0 ? list * each : offsets[list]);
  }
};

template <class Where>
struct WriteLists {
  Lists lists;
  Where where;
  int lane_bits;

  MEMSTRATA_PORTABLE void operator()(std::int64_t i) const {
    const int lanes = 1 << lane_bits;
    const ListWriter writer;
    void* const start = where(i >> lane_bits);
    if (lists.generated) return writer.write(lists.contents(i, 0, 1), start);
    if (start == nullptr) return;
    lists.contents(i >> lane_bits, static_cast<int>(i & (lanes - 1)), lanes).write(start);
  }
};

template <class Where>
struct CheckLists {
  Lists lists;
  Where where;
  int lanes;

  MEMSTRATA_PORTABLE std::int64_t operator()(std::int64_t i) const {
    const void* const start = where(i / lanes);
    if (start == nullptr) return 0;
    return lists.contents(i / lanes, static_cast<int>(i % lanes), lanes).is_in(start) ? 0 : 1;
  }
};

struct CountGranules {
  Lists lists;
  std::int64_t* counts;

  MEMSTRATA_PORTABLE std::int64_t operator()(std::int64_t list) const {
    return counts[list] = lists.granules(list);
  }
};

struct HeldBytes {
  Lists lists;
  void** blocks;  // If this is null, all lists count.

  MEMSTRATA_PORTABLE std::int64_t operator()(std::int64_t list) const {
    return blocks == nullptr || blocks[list] != nullptr ? lists.bytes(list) : 0;
  }
};

// Each thread allocates its list. It also writes the list if the lists are generated.
template <class Allocator>
struct AllocateLists {
  Allocator allocator;
  Lists lists;
  void** blocks;

  MEMSTRATA_PORTABLE void operator()(std::int64_t list) const {
    const ListWriter writer;
    void* const block = allocator.malloc(lists.bytes(list));
    blocks[list] = block;
    if (lists.generated) writer.write(lists.contents(list, 0, 1), block);
  }
};

template <class Allocator>
struct FreeLists {
  Allocator allocator;
  Lists lists;
  void** blocks;

  MEMSTRATA_PORTABLE void operator()(std::int64_t list) const {
    if (blocks[list] != nullptr) allocator.free(blocks[list], lists.bytes(list));
  }
};

template <class TestedHeap>
class ArrayWorkload final : public SelfTimed {
 public:
  explicit ArrayWorkload(const AllocConfig& test)
      : config_(test),
        tested_(test),
        lists_{{test.size, {test.seed, 0}}, test.test == Test::work, {test.seed, 1}},
        lanes_(lanes_for<TestedHeap>(test.size)),
        blocks_(tested_.template array<void*>(test.threads)),
        counts_(tested_.template array<std::int64_t>(test.threads)),
        offsets_(tested_.template array<std::int64_t>(test.threads)),
        array_(tested_.template array<Granule>(
            tested_.sum("Alloc::count", test.threads, CountGranules{lists_, counts_.get()}))),
        in_array_{array_.get(), offsets_.get(), lists_.generated ? 0 : (test.size + 15) / 16},
        all_bytes_(tested_.sum("Alloc::bytes", test.threads, HeldBytes{lists_, nullptr})) {
    tested_.scan(counts_.get(), offsets_.get(), test.threads);
  }

  void reset() override { totals_ = {}; }

  Work work() const override { return {}; }

  Problem verify() override {
    if (auto damage = describe_overlap(damaged_)) return damage;
    if (totals_.bytes == 0) return "no malloc succeeded";
    return tested_.leak();
  }

  Counters counters(const Timing& /*timing*/) const override {
    const double heap = totals_.bytes / totals_.seconds;
    const double array = totals_.array_bytes / totals_.array_seconds;
    return {{"heap_bytes_per_second", heap},
            {"array_bytes_per_second", array},
            {"heap_over_array", heap / array},
            {"null_fraction", 1 - totals_.bytes / totals_.array_bytes}};
  }

 private:
  using Allocator = typename TestedHeap::Allocator;

  double timed_pass() override {
    const std::int64_t count = config_.threads;
    lists_.keys = {config_.seed, ++passes_};
    const InBlocks in_blocks{blocks_.get()};
    const double taking =
        tested_.time("Alloc::malloc", count,
                     AllocateLists<Allocator>{tested_.allocator(), lists_, blocks_.get()});
    const double writing = lists_.generated ? 0 : write("Alloc::write", in_blocks);
    check(in_blocks);
    totals_.bytes +=
        static_cast<double>(tested_.sum("Alloc::bytes", count, HeldBytes{lists_, blocks_.get()}));
    const double freeing = tested_.time(
        "Alloc::free", count, FreeLists<Allocator>{tested_.allocator(), lists_, blocks_.get()});
    const double seconds = lists_.generated ? taking + freeing : writing;
    totals_.seconds += seconds;

    if (lists_.generated) {
      totals_.array_seconds +=
          tested_.time("Alloc::count", count, CountGranules{lists_, counts_.get()});
      totals_.array_seconds += tested_.scan(counts_.get(), offsets_.get(), count);
    }
    totals_.array_seconds += write("Alloc::write_array", in_array_);
    check(in_array_);
    totals_.array_bytes += static_cast<double>(all_bytes_);
    return seconds;
  }

  template <class Where>
  double write(const char* label, const Where& where) {
    const int bits = lists_.generated ? 0 : std::countr_zero<unsigned>(lanes_);
    return tested_.time(label, config_.threads << bits, WriteLists<Where>{lists_, where, bits});
  }

  template <class Where>
  void check(const Where& where) {
    damaged_ += tested_.sum("Alloc::verify", config_.threads * lanes_,
                            CheckLists<Where>{lists_, where, lanes_});
  }

  struct Totals {
    double bytes = 0;
    double seconds = 0;
    double array_bytes = 0;
    double array_seconds = 0;
  };

  AllocConfig config_;
  TestedHeap tested_;
  Lists lists_;
  int lanes_;
  std::shared_ptr<void*[]> blocks_;
  std::shared_ptr<std::int64_t[]> counts_;
  std::shared_ptr<std::int64_t[]> offsets_;
  std::shared_ptr<Granule[]> array_;
  InArray in_array_;
  std::int64_t all_bytes_;
  std::uint64_t passes_ = 1;
  std::int64_t damaged_ = 0;
  Totals totals_;
};

}  // namespace memstrata::alloc
