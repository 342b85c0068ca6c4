// The functions of CUDA's driver and of CUPTI. They are looked up at run time, so that the library
// loads on a node that has neither.

#pragma once

#include <cuda.h>
#include <cupti.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

namespace memstrata::profile {

// A shared library that stays loaded. Looking up a function that it lacks throws.
class SharedLibrary {
 public:
  explicit SharedLibrary(void* handle) : handle_(handle) {}

  void* function(const char* name) const;

 private:
  void* handle_;
};

// Declares a member with the name and type of a function, which it finds in the member `library`.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define MEMSTRATA_LOADED(name) \
  decltype(&::name) name = reinterpret_cast<decltype(&::name)>(library.function(#name))
// NOLINTEND(bugprone-macro-parentheses)

struct DriverApi {
  // Throws if the program has not loaded the driver.
  DriverApi();

  SharedLibrary library;
  MEMSTRATA_LOADED(cuCtxGetCurrent);
  MEMSTRATA_LOADED(cuCtxSetCurrent);
  MEMSTRATA_LOADED(cuCtxGetDevice);
  MEMSTRATA_LOADED(cuCtxSynchronize);
  MEMSTRATA_LOADED(cuDeviceGetName);
  MEMSTRATA_LOADED(cuDeviceGetUuid_v2);
  MEMSTRATA_LOADED(cuMemcpyDtoH_v2);
};

struct CuptiApi {
  // Throws the reason if CUPTI cannot be loaded.
  CuptiApi();

  // CUPTI loads its profiler's library by name alone, which fails where its folder is not on the
  // loader's path.
  void load_profiler_library() const;

  // Throws an error that says in a clause why `action` failed, unless it succeeded.
  void check(CUptiResult result, const char* action) const;

  SharedLibrary library;
  MEMSTRATA_LOADED(cuptiGetResultString);
  MEMSTRATA_LOADED(cuptiSubscribe);
  MEMSTRATA_LOADED(cuptiUnsubscribe);
  MEMSTRATA_LOADED(cuptiGetCallbackName);
  MEMSTRATA_LOADED(cuptiEnableCallback);
  MEMSTRATA_LOADED(cuptiActivityRegisterTimestampCallback);
  MEMSTRATA_LOADED(cuptiActivityRegisterCallbacks);
  MEMSTRATA_LOADED(cuptiActivityEnable);
  MEMSTRATA_LOADED(cuptiActivityDisable);
  MEMSTRATA_LOADED(cuptiActivityFlushAll);
  MEMSTRATA_LOADED(cuptiActivityGetNextRecord);
  MEMSTRATA_LOADED(cuptiActivityGetNumDroppedRecords);
};

// These are apart, so that a CUPTI without them still traces.
struct ProfilerApi {
  SharedLibrary library;
  MEMSTRATA_LOADED(cuptiProfilerInitialize);
  MEMSTRATA_LOADED(cuptiDeviceGetChipName);
  MEMSTRATA_LOADED(cuptiProfilerGetCounterAvailability);
  MEMSTRATA_LOADED(cuptiProfilerHostInitialize);
  MEMSTRATA_LOADED(cuptiProfilerHostConfigAddMetrics);
  MEMSTRATA_LOADED(cuptiProfilerHostGetConfigImageSize);
  MEMSTRATA_LOADED(cuptiProfilerHostGetConfigImage);
  MEMSTRATA_LOADED(cuptiProfilerHostGetNumOfPasses);
  MEMSTRATA_LOADED(cuptiProfilerHostEvaluateToGpuValues);
  MEMSTRATA_LOADED(cuptiRangeProfilerEnable);
  MEMSTRATA_LOADED(cuptiRangeProfilerDisable);
  MEMSTRATA_LOADED(cuptiRangeProfilerGetCounterDataSize);
  MEMSTRATA_LOADED(cuptiRangeProfilerCounterDataImageInitialize);
  MEMSTRATA_LOADED(cuptiRangeProfilerSetConfig);
  MEMSTRATA_LOADED(cuptiRangeProfilerStart);
  MEMSTRATA_LOADED(cuptiRangeProfilerStop);
  MEMSTRATA_LOADED(cuptiRangeProfilerPushRange);
  MEMSTRATA_LOADED(cuptiRangeProfilerPopRange);
  MEMSTRATA_LOADED(cuptiRangeProfilerDecodeData);
  MEMSTRATA_LOADED(cuptiRangeProfilerGetCounterDataInfo);
};

#undef MEMSTRATA_LOADED

}  // namespace memstrata::profile
