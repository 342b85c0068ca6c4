#pragma once

#include "allocator/workloads/table.hpp"
#include "core/family/self_timed.hpp"

namespace memstrata::alloc {

// Runs Alloc and AllocChurn, which measure the rates of malloc and free.
template <class TestedHeap>
class RateWorkload final : public SelfTimed {
 public:
  explicit RateWorkload(const AllocConfig& test)
      : config_(test), tested_(test), blocks_(tested_, test) {
    if (test.cold) return;
    blocks_.allocate();
    if (churns()) {
      settle();
    } else {
      blocks_.release();
    }
  }

  void reset() override {
    if (churns() && blocks_.live() == 0) {
      blocks_.allocate();
      settle();
    }
    totals_ = {};
  }

  Work work() const override { return {}; }

  Problem verify() override {
    totals_.live = static_cast<double>(blocks_.live());
    blocks_.release();
    if (auto damage = blocks_.damage()) return damage;
    if (totals_.mallocs == 0) return "no malloc succeeded";
    return tested_.leak();
  }

  Counters counters(const Timing& /*timing*/) const override {
    const Totals& t = totals_;
    const auto threads = static_cast<double>(config_.threads);
    Counters counters = {
        {"pairs_per_second", std::min(t.mallocs, t.frees) / t.seconds},
        {"operations", t.mallocs + t.frees},
        {"null_fraction", 1 - (churns() ? t.live : t.mallocs / t.passes) / threads}};
    if (config_.heap != HeapKind::system) counters["create_seconds"] = tested_.creation_seconds();
    counters["mallocs_per_second"] = t.mallocs / (t.seconds - t.free_seconds);
    counters["frees_per_second"] = t.frees / (churns() ? t.seconds : t.free_seconds);
    return counters;
  }

 private:
  bool churns() const { return config_.test == Test::churn; }

  // After this many steps, few of the first blocks are left.
  void settle() {
    for (int step = 0; step < 6; ++step) blocks_.churn();
  }

  double timed_pass() override {
    if (config_.cold) tested_.renew();
    const auto first = churns() ? blocks_.churn() : blocks_.allocate();
    const auto second = churns() ? decltype(first){} : blocks_.release();
    totals_.seconds += first.seconds + second.seconds;
    totals_.free_seconds += second.seconds;
    totals_.mallocs += static_cast<double>(first.mallocs);
    totals_.frees += static_cast<double>(first.frees + second.frees);
    ++totals_.passes;
    return first.seconds + second.seconds;
  }

  struct Totals {
    double seconds = 0;
    double free_seconds = 0;
    double mallocs = 0;
    double frees = 0;
    double passes = 0;
    double live = 0;
  };

  AllocConfig config_;
  TestedHeap tested_;
  LiveBlocks<TestedHeap> blocks_;
  Totals totals_;
};

}  // namespace memstrata::alloc
