#pragma once

#include <optional>
#include <vector>

#include "allocator/workloads/chains.hpp"

namespace memstrata::alloc {

// Runs AllocDrift. A pass starts with a new heap. In each step, blocks take a share of the heap,
// and all but a few are freed. The size doubles from step to step. At the end, the remaining room
// is tried with the next size.
template <class TestedHeap>
class DriftWorkload final : public Workload {
 public:
  explicit DriftWorkload(const AllocConfig& test) : config_(test), tested_(test) {
    for (int step = 0; step <= test.steps; ++step) {
      generations_.emplace_back(tested_, test, test.size << step, step);
    }
  }

  void reset() override { taken_ = 0; }

  void run() override {
    tested_.renew();
    taken_ = live_ = 0;
    for (int step = 0; step < config_.steps; ++step) {
      ChainedBlocks<TestedHeap>& blocks = generations_[step];
      blocks.allocate(config_.drift_blocks(step));
      taken_ += blocks.bytes();
      damaged_ += blocks.keep(config_.keep_percent);
      live_ += blocks.bytes();
    }
    // Kokkos' pool is told its largest block when it is made.
    if (config_.heap != HeapKind::kokkos) largest_ = find_largest();
    generations_.back().allocate();
    usable_ = generations_.back().bytes();
    for (ChainedBlocks<TestedHeap>& blocks : generations_) damaged_ += blocks.release();
  }

  Work work() const override { return {}; }

  Problem verify() override {
    if (auto damage = describe_overlap(damaged_)) return damage;
    if (taken_ == 0) return "no malloc succeeded";
    if (live_ + usable_ > config_.heap_size) return "the heap gave more than its size";
    return tested_.leak();
  }

  Counters counters(const Timing& /*timing*/) const override {
    const auto share = [this](std::int64_t bytes) {
      return static_cast<double>(bytes) / static_cast<double>(config_.heap_size);
    };
    Counters counters = {{"utilization", share(live_ + usable_)},
                         {"live_share", share(live_)},
                         {"usable_share", share(usable_)}};
    if (largest_) counters["largest_block_bytes"] = static_cast<double>(*largest_);
    return counters;
  }

 private:
  // Finds the largest block that can be allocated, to a thousandth, by bisection.
  std::int64_t find_largest() {
    std::int64_t had = 0;
    for (std::int64_t refused = config_.heap_size + 1; refused - had > 1 + had / 1000;) {
      const std::int64_t bytes = (had + refused) / 2;
      const TryBlock<typename TestedHeap::Allocator> attempt{tested_.allocator(), bytes};
      (tested_.sum("AllocDrift::try", 1, attempt) > 0 ? had : refused) = bytes;
    }
    return had;
  }

  AllocConfig config_;
  TestedHeap tested_;
  std::vector<ChainedBlocks<TestedHeap>> generations_;
  std::int64_t taken_ = 0;
  std::int64_t live_ = 0;
  std::int64_t usable_ = 0;
  std::optional<std::int64_t> largest_;
  std::int64_t damaged_ = 0;
};

}  // namespace memstrata::alloc
