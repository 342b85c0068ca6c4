#include "bench/profile/tool/cupti/counters.hpp"

#include <array>
#include <cfenv>
#include <cmath>
#include <stdexcept>
#include <string>

namespace memstrata::profile {
namespace {

// These are in the order of the members of Counts. CUPTI takes the list without const.
std::array metric_names{"dram__bytes_read.sum", "dram__bytes_write.sum", "lts__t_bytes.sum",
                        "lts__t_sectors_srcunit_tex.sum",
                        "smsp__thread_inst_executed_pipe_fp64_pred_on.sum"};
constexpr double sector_bytes = 32;

// Keeps CUPTI's arithmetic from a program's floating-point traps and flags.
class FloatingPointGuard {
 public:
  FloatingPointGuard() { std::feholdexcept(&environment_); }
  FloatingPointGuard(const FloatingPointGuard&) = delete;
  FloatingPointGuard& operator=(const FloatingPointGuard&) = delete;
  ~FloatingPointGuard() { std::fesetenv(&environment_); }

 private:
  std::fenv_t environment_{};
};

}  // namespace

// Declares one of CUPTI's parameter structures, each of which begins with its own size.
#define MEMSTRATA_PARAMETERS(Type, name, ...) \
  CUpti_##Type##_Params name { .structSize = CUpti_##Type##_Params_STRUCT_SIZE, __VA_ARGS__ }

RangeCounters::RangeCounters(const CuptiApi& cupti, CUcontext context, CUdevice device)
    : cupti_(cupti), api_{cupti.library} {
  const FloatingPointGuard guard;
  cupti_.load_profiler_library();
  MEMSTRATA_PARAMETERS(Profiler_Initialize, initialize, .pPriv = nullptr);
  cupti_.check(api_.cuptiProfilerInitialize(&initialize), "start its profiler");
  configure_metrics(context, device);
  MEMSTRATA_PARAMETERS(RangeProfiler_Enable, enable, .ctx = context);
  cupti_.check(api_.cuptiRangeProfilerEnable(&enable), "profile this GPU");
  profiler_ = enable.pRangeProfilerObject;
}

RangeCounters::~RangeCounters() {
  MEMSTRATA_PARAMETERS(RangeProfiler_Disable, disable, .pRangeProfilerObject = profiler_);
  api_.cuptiRangeProfilerDisable(&disable);
}

void RangeCounters::configure_metrics(CUcontext context, CUdevice device) {
  MEMSTRATA_PARAMETERS(Device_GetChipName, chip, .deviceIndex = static_cast<std::size_t>(device));
  cupti_.check(api_.cuptiDeviceGetChipName(&chip), "name this GPU's chip");
  MEMSTRATA_PARAMETERS(Profiler_Host_Initialize, host,
                       .profilerType = CUPTI_PROFILER_TYPE_RANGE_PROFILER,
                       .pChipName = chip.pChipName);
  // Asking the driver for its counters takes half a second. Only chips newer than CUPTI need it.
  if (api_.cuptiProfilerHostInitialize(&host) != CUPTI_SUCCESS) {
    MEMSTRATA_PARAMETERS(Profiler_GetCounterAvailability, available, .ctx = context);
    cupti_.check(api_.cuptiProfilerGetCounterAvailability(&available), "list this GPU's counters");
    std::vector<std::uint8_t> image(available.counterAvailabilityImageSize);
    host.pCounterAvailabilityImage = available.pCounterAvailabilityImage = image.data();
    cupti_.check(api_.cuptiProfilerGetCounterAvailability(&available), "list this GPU's counters");
    cupti_.check(api_.cuptiProfilerHostInitialize(&host), "profile this GPU's chip");
  }
  host_ = host.pHostObject;

  MEMSTRATA_PARAMETERS(Profiler_Host_ConfigAddMetrics, metrics, .pHostObject = host_,
                       .ppMetricNames = metric_names.data(), .numMetrics = metric_names.size());
  cupti_.check(api_.cuptiProfilerHostConfigAddMetrics(&metrics), "find this GPU's memory counters");
  MEMSTRATA_PARAMETERS(Profiler_Host_GetConfigImageSize, size, .pHostObject = host_);
  cupti_.check(api_.cuptiProfilerHostGetConfigImageSize(&size), "configure the counters");
  configuration_.resize(size.configImageSize);
  MEMSTRATA_PARAMETERS(Profiler_Host_GetConfigImage, image, .pHostObject = host_,
                       .configImageSize = configuration_.size(),
                       .pConfigImage = configuration_.data());
  cupti_.check(api_.cuptiProfilerHostGetConfigImage(&image), "configure the counters");
  MEMSTRATA_PARAMETERS(Profiler_Host_GetNumOfPasses, passes,
                       .configImageSize = configuration_.size(),
                       .pConfigImage = configuration_.data());
  cupti_.check(api_.cuptiProfilerHostGetNumOfPasses(&passes), "configure the counters");
  if (passes.numOfPasses != 1) {
    throw std::runtime_error("this GPU cannot count DRAM and L2 bytes without replaying kernels");
  }
}

void RangeCounters::start_pass() {
  const FloatingPointGuard guard;
  if (counter_data_.empty()) {
    MEMSTRATA_PARAMETERS(RangeProfiler_GetCounterDataSize, size, .pRangeProfilerObject = profiler_,
                         .pMetricNames = metric_names.data(), .numMetrics = metric_names.size(),
                         .maxNumOfRanges = max_ranges, .maxNumRangeTreeNodes = max_ranges);
    cupti_.check(api_.cuptiRangeProfilerGetCounterDataSize(&size), "size the counters' data");
    counter_data_.resize(size.counterDataSize);
  }
  MEMSTRATA_PARAMETERS(RangeProfiler_CounterDataImage_Initialize, clear,
                       .pRangeProfilerObject = profiler_, .counterDataSize = counter_data_.size(),
                       .pCounterData = counter_data_.data());
  cupti_.check(api_.cuptiRangeProfilerCounterDataImageInitialize(&clear), "clear the counters");
  MEMSTRATA_PARAMETERS(RangeProfiler_SetConfig, configuration, .pRangeProfilerObject = profiler_,
                       .configSize = configuration_.size(), .pConfig = configuration_.data(),
                       .counterDataImageSize = counter_data_.size(),
                       .pCounterDataImage = counter_data_.data(), .range = CUPTI_UserRange,
                       .replayMode = CUPTI_UserReplay, .maxRangesPerPass = max_ranges,
                       .numNestingLevels = 1, .minNestingLevel = 1, .targetNestingLevel = 1);
  cupti_.check(api_.cuptiRangeProfilerSetConfig(&configuration), "configure the counters");
  MEMSTRATA_PARAMETERS(RangeProfiler_Start, start, .pRangeProfilerObject = profiler_);
  cupti_.check(api_.cuptiRangeProfilerStart(&start), "start the counters");
  ranges_ = 0;
}

void RangeCounters::push_range() {
  // Ranges with the same name would be merged.
  const std::string name = std::to_string(ranges_++);
  MEMSTRATA_PARAMETERS(RangeProfiler_PushRange, push, .pRangeProfilerObject = profiler_,
                       .pRangeName = name.c_str());
  cupti_.check(api_.cuptiRangeProfilerPushRange(&push), "begin a sample");
}

void RangeCounters::pop_range() {
  MEMSTRATA_PARAMETERS(RangeProfiler_PopRange, pop, .pRangeProfilerObject = profiler_);
  cupti_.check(api_.cuptiRangeProfilerPopRange(&pop), "end a sample");
}

std::vector<Counts> RangeCounters::end_pass() {
  const FloatingPointGuard guard;
  MEMSTRATA_PARAMETERS(RangeProfiler_Stop, stop, .pRangeProfilerObject = profiler_);
  cupti_.check(api_.cuptiRangeProfilerStop(&stop), "stop the counters");
  if (ranges_ == 0) return {};
  MEMSTRATA_PARAMETERS(RangeProfiler_DecodeData, decode, .pRangeProfilerObject = profiler_);
  cupti_.check(api_.cuptiRangeProfilerDecodeData(&decode), "decode the counters");
  MEMSTRATA_PARAMETERS(RangeProfiler_GetCounterDataInfo, decoded,
                       .pCounterDataImage = counter_data_.data(),
                       .counterDataImageSize = counter_data_.size());
  cupti_.check(api_.cuptiRangeProfilerGetCounterDataInfo(&decoded), "decode the counters");
  if (decoded.numTotalRanges != ranges_) throw std::runtime_error("CUPTI lost samples");
  std::vector<Counts> counts(ranges_);
  for (std::size_t range = 0; range < ranges_; ++range) counts[range] = evaluate(range);
  return counts;
}

Counts RangeCounters::evaluate(std::size_t range) {
  std::array<double, metric_names.size()> values{};
  MEMSTRATA_PARAMETERS(Profiler_Host_EvaluateToGpuValues, evaluation, .pHostObject = host_,
                       .pCounterDataImage = counter_data_.data(),
                       .counterDataImageSize = counter_data_.size(), .rangeIndex = range,
                       .ppMetricNames = metric_names.data(), .numMetrics = metric_names.size(),
                       .pMetricValues = values.data());
  cupti_.check(api_.cuptiProfilerHostEvaluateToGpuValues(&evaluation), "evaluate the counters");
  for (const double value : values) {
    if (!std::isfinite(value)) throw std::runtime_error("this GPU's counters gave no values");
  }
  return {values[0], values[1], values[2], values[3] * sector_bytes, values[4]};
}

#undef MEMSTRATA_PARAMETERS

}  // namespace memstrata::profile
