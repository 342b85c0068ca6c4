// Puts the launches that the recorder chooses into ranges, and gives it their counts.

#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "bench/profile/tool/cupti/counters.hpp"
#include "bench/profile/tool/timeline.hpp"

namespace memstrata::profile {

// After any error it samples no more, and the record gets the reason.
class LaunchSampler {
 public:
  LaunchSampler(const DriverApi& driver, const CuptiApi& cupti) : driver_(driver), cupti_(cupti) {}

  // Starts the counters of the current context. Throws the reason if it cannot.
  void start(CUcontext context, CUdevice device);
  bool active() const { return active_; }

  // The launching thread calls these just before and after a launch. `alone` says that no other
  // thread started work on the GPU meanwhile, without which the counts are dropped.
  void begin(std::uint32_t correlation);
  void end(std::uint32_t correlation, bool alone);

  // Reports the remaining samples, and releases the counters.
  void stop();

 private:
  struct Range {
    std::uint32_t correlation;
    bool alone = false;
  };

  template <class Step>
  void or_give_up(const Step& step);
  void report_pass();

  const DriverApi& driver_;
  const CuptiApi& cupti_;
  std::atomic<bool> active_ = false;
  std::mutex mutex_;
  std::unique_ptr<RangeCounters> counters_;
  std::vector<Range> ranges_;
  bool range_is_open_ = false;
  Interval before_{};
  std::uint64_t start_ns_ = 0, next_report_ns_ = 0;
};

}  // namespace memstrata::profile
