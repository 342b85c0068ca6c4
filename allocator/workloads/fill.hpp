#pragma once

#include "allocator/workloads/chains.hpp"
#include "allocator/workloads/table.hpp"

namespace memstrata::alloc {

// Runs AllocFill. A pass fills a new heap, empties it, churns at another size, and fills it again.
template <class TestedHeap>
class FillWorkload final : public Workload {
 public:
  explicit FillWorkload(const AllocConfig& test)
      : config_(test),
        tested_(test),
        chains_(tested_, test, test.size, 0),
        others_(tested_, {.size = test.other_size(),
                          .threads = std::min(test.threads, test.heap_size / 4 / test.other_size()),
                          .seed = test.seed}) {}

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
    if (auto damage = describe_overlap(damaged_)) return damage;
    if (auto damage = others_.damage()) return damage;
    if (fresh_ == 0) return "no malloc succeeded";
    if (std::max(fresh_, again_) > config_.heap_size) return "the heap gave more than its size";
    return tested_.leak();
  }

  Counters counters(const Timing& /*timing*/) const override {
    const auto heap = static_cast<double>(config_.heap_size);
    return {{"utilization", static_cast<double>(fresh_) / heap},
            {"utilization_after_churn", static_cast<double>(again_) / heap},
            {"failed_malloc_seconds", failed_seconds_}};
  }

 private:
  using Allocator = typename TestedHeap::Allocator;

  std::int64_t fill() {
    chains_.allocate();
    const std::int64_t bytes = chains_.bytes();
    failed_seconds_ = tested_.time(
        "AllocFill::fail", 1,
        TryBlock<Allocator>{tested_.allocator(), config_.size > 0 ? config_.size : most_mixed});
    damaged_ += chains_.release();
    return bytes;
  }

  AllocConfig config_;
  TestedHeap tested_;
  ChainedBlocks<TestedHeap> chains_;
  LiveBlocks<TestedHeap> others_;
  std::int64_t fresh_ = 0;
  std::int64_t again_ = 0;
  std::int64_t damaged_ = 0;
  double failed_seconds_ = 0;
};

}  // namespace memstrata::alloc
