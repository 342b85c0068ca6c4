// Traces an NVIDIA GPU with CUPTI. A callback of the driver tells the recorder of each launch, on
// the launching thread, and CUPTI's activity records later give the times of what it started.

#include <pthread.h>

#include <array>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <stdexcept>
#include <thread>
#include <vector>

#include "bench/profile/tool/cupti/events.hpp"
#include "bench/profile/tool/cupti/launch_sampler.hpp"
#include "bench/profile/tool/session.hpp"

namespace memstrata::profile {
namespace {

// A crash loses the times of the buffer that is being filled, which holds about 300 kernels.
constexpr std::size_t activity_buffer_bytes = 65'536;
constexpr std::chrono::milliseconds flush_period{25};
// A program may exit from a signal handler, or beside a kernel that never ends.
constexpr std::chrono::seconds longest_stop{3};

constexpr std::array traced_activities{CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                       CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
                                       CUPTI_ACTIVITY_KIND_MEMSET};

class BlockedSignals {
 public:
  BlockedSignals() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

bool is_communication(std::string_view kernel) {
  const std::string_view name = kernel.substr(0, 32);
  return name.find("nccl") != std::string_view::npos ||
         name.find("nvshmem") != std::string_view::npos;
}

class CuptiTracer final : public Tracer {
 public:
  CuptiTracer(const DriverApi& driver, CUcontext context) : driver_(driver), context_(context) {}

  void start(bool with_counters);
  void describe(RecordHeader& header) const override;
  bool synchronize() override;
  bool read(void* to, const void* from, std::size_t bytes) override;
  void stop() override;

  // CUPTI's buffer callbacks take no pointer of ours.
  static inline CuptiTracer* instance = nullptr;

 private:
  void start_tracing();
  void stop_tracing();
  void on_driver_call(DriverCall call, const CUpti_CallbackData& data);
  void on_launch(DriverCall call, const CUpti_CallbackData& data);
  void on_buffer(CUcontext context, std::uint32_t stream, std::uint8_t* buffer, std::size_t bytes);
  void flush_until_stopped();

  static inline thread_local bool is_reading = false;

  DriverApi driver_;
  CUcontext context_;
  CUdevice device_ = 0;
  CuptiApi cupti_;
  LaunchSampler sampler_{driver_, cupti_};
  std::string no_counters_reason_ = "only times were asked for";
  CUpti_SubscriberHandle subscriber_ = nullptr;
  std::array<DriverCall, CUPTI_DRIVER_TRACE_CBID_SIZE> driver_calls_{};
  // Waiting for the GPU would invalidate a stream's capture.
  std::atomic<int> captures_ = 0;
  std::atomic<std::uint64_t> launches_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  bool stopping_ = false, stopped_ = false;
};

void CuptiTracer::start_tracing() {
  const auto on_callback = [](void*, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                              const void* data) {
    unnoticed([&] {
      if (domain == CUPTI_CB_DOMAIN_DRIVER_API) {
        instance->on_driver_call(instance->driver_calls_.at(id),
                                 *static_cast<const CUpti_CallbackData*>(data));
      } else if (static_cast<const CUpti_ResourceData*>(data)->context == instance->context_) {
        instance->sampler_.stop();
      }
    });
  };
  const auto give_buffer = [](std::uint8_t** buffer, std::size_t* bytes, std::size_t* max_records) {
    *buffer = static_cast<std::uint8_t*>(std::malloc(activity_buffer_bytes));
    *bytes = *buffer != nullptr ? activity_buffer_bytes : 0;
    *max_records = 0;
  };
  const auto take_buffer = [](CUcontext context, std::uint32_t stream, std::uint8_t* buffer,
                              std::size_t, std::size_t bytes) {
    unnoticed([&] { instance->on_buffer(context, stream, buffer, bytes); });
    std::free(buffer);
  };

  const auto check = [&](CUptiResult result) { cupti_.check(result, "trace this GPU"); };
  check(cupti_.cuptiSubscribe(&subscriber_, on_callback, nullptr));
  for (CUpti_CallbackId id = 1; id < driver_calls_.size(); ++id) {
    const char* name = nullptr;
    if (cupti_.cuptiGetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) != CUPTI_SUCCESS)
      continue;
    driver_calls_[id] = classify_driver_call(name);
    if (driver_calls_[id] == DriverCall::other) continue;
    check(cupti_.cuptiEnableCallback(1, subscriber_, CUPTI_CB_DOMAIN_DRIVER_API, id));
  }
  check(cupti_.cuptiEnableCallback(1, subscriber_, CUPTI_CB_DOMAIN_RESOURCE,
                                   CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING));
  check(cupti_.cuptiActivityRegisterTimestampCallback(clock_ns));
  check(cupti_.cuptiActivityRegisterCallbacks(give_buffer, take_buffer));
  for (const CUpti_ActivityKind kind : traced_activities) check(cupti_.cuptiActivityEnable(kind));
}

void CuptiTracer::stop_tracing() {
  if (subscriber_ == nullptr) return;
  cupti_.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  for (const CUpti_ActivityKind kind : traced_activities) cupti_.cuptiActivityDisable(kind);
  cupti_.cuptiUnsubscribe(subscriber_);
}

void CuptiTracer::start(bool with_counters) {
  driver_.cuCtxGetDevice(&device_);
  // The threads that start here inherit this mask, so the program's signals go to its own threads.
  const BlockedSignals blocked;
  try {
    start_tracing();
    std::thread([this] { flush_until_stopped(); }).detach();
  } catch (const std::exception&) {
    stop_tracing();
    throw;
  }
  if (!with_counters) return;
  try {
    sampler_.start(context_, device_);
    no_counters_reason_.clear();
  } catch (const std::exception& error) {
    no_counters_reason_ = error.what();
  }
}

void CuptiTracer::flush_until_stopped() {
  std::unique_lock lock(mutex_);
  while (!changed_.wait_for(lock, flush_period, [&] { return stopping_; })) {
    lock.unlock();
    cupti_.cuptiActivityFlushAll(0);
    lock.lock();
  }
  lock.unlock();
  if (sampler_.active()) {
    driver_.cuCtxSetCurrent(context_);
    unnoticed([&] { sampler_.stop(); });
  }
  stop_tracing();
  lock.lock();
  stopped_ = true;
  changed_.notify_all();
}

void CuptiTracer::stop() {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  changed_.notify_all();
  changed_.wait_for(lock, longest_stop, [&] { return stopped_; });
}

void CuptiTracer::describe(RecordHeader& header) const {
  set_text(header.no_counters_reason, no_counters_reason_);
  driver_.cuDeviceGetName(header.gpu.data(), static_cast<int>(header.gpu.size()) - 1, device_);
  CUuuid uuid{};
  if (driver_.cuDeviceGetUuid_v2(&uuid, device_) != CUDA_SUCCESS) return;
  std::string text = "GPU";
  for (int place = 0; place < 16; ++place) {
    if (place == 0 || (place >= 4 && place <= 10 && place % 2 == 0)) text += '-';
    const auto byte = static_cast<unsigned char>(uuid.bytes[place]);
    text += {"0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]};
  }
  set_text(header.gpu_uuid, text);
}

bool CuptiTracer::synchronize() {
  return captures_ == 0 && driver_.cuCtxSynchronize() == CUDA_SUCCESS;
}

bool CuptiTracer::read(void* to, const void* from, std::size_t bytes) {
  is_reading = true;
  const CUresult result = driver_.cuMemcpyDtoH_v2(to, reinterpret_cast<CUdeviceptr>(from), bytes);
  is_reading = false;
  return result == CUDA_SUCCESS;
}

void CuptiTracer::on_driver_call(DriverCall call, const CUpti_CallbackData& data) {
  const bool entering = data.callbackSite == CUPTI_API_ENTER;
  if (call == DriverCall::begin_capture || call == DriverCall::end_capture) {
    if (entering) {
      captures_ += call == DriverCall::begin_capture ? 1 : 0;
      return;
    }
    const auto result = *static_cast<const CUresult*>(data.functionReturnValue);
    const bool is_over =
        call == DriverCall::begin_capture
            ? result != CUDA_SUCCESS
            : result == CUDA_SUCCESS || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    captures_ -= is_over ? 1 : 0;
  } else if (entering) {
    on_launch(call, data);
  } else if (call == DriverCall::other_work) {
    with_recorder(
        [&](auto& recorder) { recorder->gpu_calls().returned(data.correlationId, clock_ns()); });
  } else if (*data.correlationData != 0) {
    sampler_.end(data.correlationId, *data.correlationData == launches_);
  }
}

// For a sampled launch, `correlationData` carries the number of launches so far to its exit.
void CuptiTracer::on_launch(DriverCall call, const CUpti_CallbackData& data) {
  *data.correlationData = 0;
  const std::uint64_t number = ++launches_;
  GpuLaunch launch = describe_launch(call, data);
  // A captured kernel does not run now. Without its name, only what the GPU reports counts as a
  // call.
  if (captures_ > 0) launch.kernel = {};
  // The kernels of communication libraries wait for kernels that may not be launched yet.
  launch.may_sample = launch.threads > 0 && sampler_.active() && captures_ == 0 &&
                      data.context == context_ && !is_communication(launch.kernel);
  bool sampled = false;
  with_recorder([&](auto& recorder) {
    if (is_reading) {
      recorder->gpu_calls().ignore(launch.correlation);
    } else {
      sampled = recorder->launch(launch, clock_ns());
    }
  });
  if (!sampled) return;
  *data.correlationData = number;
  sampler_.begin(launch.correlation);
}

void CuptiTracer::on_buffer(CUcontext context, std::uint32_t stream, std::uint8_t* buffer,
                            std::size_t bytes) {
  std::vector<GpuOperation> operations;
  CUpti_Activity* activity = nullptr;
  while (cupti_.cuptiActivityGetNextRecord(buffer, bytes, &activity) == CUPTI_SUCCESS) {
    if (const auto operation = operation_of(*activity)) operations.push_back(*operation);
  }
  std::size_t dropped = 0;
  cupti_.cuptiActivityGetNumDroppedRecords(context, stream, &dropped);
  with_recorder([&](auto& recorder) {
    recorder->ledger().header().lost_gpu_records += dropped;
    recorder->gpu_calls().complete(operations);
  });
}

}  // namespace

Tracer* start_tracer(bool with_counters) {
  const DriverApi driver;
  CUcontext context = nullptr;
  if (driver.cuCtxGetCurrent(&context) != CUDA_SUCCESS || context == nullptr) {
    throw std::runtime_error("the program uses no NVIDIA GPU");
  }
  CuptiTracer::instance = new CuptiTracer(driver, context);
  CuptiTracer::instance->start(with_counters);
  return CuptiTracer::instance;
}

}  // namespace memstrata::profile
