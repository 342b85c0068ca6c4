// Reads a GPU's counters around single launches, with CUPTI's range profiler.

#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "bench/profile/tool/cupti/api.hpp"
#include "bench/profile/tool/record.hpp"

namespace memstrata::profile {

// One pass stays open while the program runs, which slows no kernel outside a range. On an H100 a
// range costs 1 ms, and ending a pass and starting the next costs 23 ms. So a pass holds many
// ranges. Every function needs the context to be current, and throws the reason if CUPTI fails.
class RangeCounters {
 public:
  // Room for each range adds 1 ms to the start of the first pass.
  static constexpr std::size_t max_ranges = 32;

  RangeCounters(const CuptiApi& cupti, CUcontext context, CUdevice device);
  RangeCounters(const RangeCounters&) = delete;
  RangeCounters& operator=(const RangeCounters&) = delete;
  ~RangeCounters();

  void start_pass();
  void push_range();
  void pop_range();
  // Returns the counts of the pass's ranges, in their order.
  std::vector<Counts> end_pass();

 private:
  void configure_metrics(CUcontext context, CUdevice device);
  Counts evaluate(std::size_t range);

  const CuptiApi& cupti_;
  ProfilerApi api_;
  CUpti_Profiler_Host_Object* host_ = nullptr;
  CUpti_RangeProfiler_Object* profiler_ = nullptr;
  std::vector<std::uint8_t> configuration_, counter_data_;
  std::size_t ranges_ = 0;
};

}  // namespace memstrata::profile
