#include <set>

#include "allocator/service/application.cuh"
#include "allocator/service/host_calls.cuh"
#include "allocator/service/servers.cuh"
#include "allocator/workloads/native_heap.hpp"
#include "core/base/interrupt.hpp"
#include "core/family/self_timed.hpp"
#include "memstrata/device_heap.cuh"

namespace memstrata::alloc::service {
namespace {

using Route = Mode::Route;

// Each multiprocessor runs one block, whose index gives its role.
template <Route route, class Calls>
__global__ __launch_bounds__(threads_per_sm) void play(const __grid_constant__ Shared shared,
                                                       bool async) {
  if (threadIdx.x == 0) asm volatile("mov.u32 %0, %%smid;" : "=r"(shared.sm_ids[blockIdx.x]));
  const int server = static_cast<int>(blockIdx.x) - shared.app_sms;
  if (route == Route::service && server >= 0) {
    const bool manages = server < shared.manager_sms;
    const int sms = manages ? shared.manager_sms : shared.collector_sms;
    const int sm = manages ? server : server - shared.manager_sms;
    const Duty duty = duty_of(threadIdx.x, sm, sms, shared.mailboxes, shared.block_mailboxes);
    if (manages && shared.fault != Fault::stalled_manager) manage<Calls>(shared, duty);
    if (!manages && shared.fault != Fault::stalled_collector) collect<Calls>(shared, duty);
  } else if (threadIdx.x < shared.block) {
    Application application(shared);
    Word rounds = route == Route::direct    ? application.run_direct<Calls>()
                  : route == Route::service ? application.run_served(async)
                                            : application.run_callbacks();
    Word messages = application.messages();
    for (int step = 16; step > 0; step /= 2) {
      rounds += __shfl_down_sync(~0U, rounds, step);
      messages += __shfl_down_sync(~0U, messages, step);
    }
    if (threadIdx.x % 32 != 0) return;
    atomicAdd(&shared.tally->rounds, rounds);
    atomicAdd(&shared.tally->messages, messages);
  }
}

template <class Calls>
auto kernel_for(Route route) {
  return route == Route::direct    ? play<Route::direct, Calls>
         : route == Route::service ? play<Route::service, Calls>
                                   : play<Route::host, OurHeap>;
}

const char* describe(Error error) {
  switch (error) {
    case Error::exhausted:
      return "the heap is exhausted; raise heap_size, or lower size";
    case Error::damaged:
      return "verification failed: a thread read another's pattern from its block";
    case Error::wrong_result:
      return "verification failed: a callback brought a wrong result";
    case Error::interrupted:
      return "interrupted";
    default:
      return "a role stalled, and a wait for it passed its deadline";
  }
}

std::vector<HostCalls::Function> register_functions(int count) {
  std::vector<HostCalls::Function> table;
  for (unsigned n = 0; n < static_cast<unsigned>(count); ++n) {
    table.emplace_back([n](unsigned x) { return 3 * x + n * (2 * x + 1); });
  }
  return table;
}

class ServiceWorkload final : public SelfTimed {
 public:
  explicit ServiceWorkload(const ServiceConfig& service)
      : config_(service),
        mailboxes_(service.threads() / service.members()),
        words_(cuda::allocate<Word>(cuda::Space::device, word_count())),
        sm_ids_(cuda::allocate<unsigned>(cuda::Space::pinned, service.sms())),
        kernel_(service.on_cuda_heap ? kernel_for<CudaHeap>(service.mode.route)
                                     : kernel_for<OurHeap>(service.mode.route)) {
    if (service.mode.route == Route::host) {
      host_.emplace(service.threads(), register_functions(service.callbacks));
    } else if (!service.on_cuda_heap) {
      heap_.emplace(service.heap_size);
    }
    if (service.fault == Fault::one_block_for_all) {
      common_block_ = cuda::allocate<char>(cuda::Space::device, service.size);
    }
    // With more than half of a multiprocessor's shared memory, a block has it to itself.
    int device = 0;
    cuda::check(cudaGetDevice(&device), "to name the current device");
    cuda::check(
        cudaDeviceGetAttribute(&scratch_, cudaDevAttrMaxSharedMemoryPerMultiprocessor, device),
        "to describe the device");
    scratch_ = scratch_ / 2 + 1024;
    cuda::check(
        cudaFuncSetAttribute(kernel_, cudaFuncAttributeMaxDynamicSharedMemorySize, scratch_),
        "to reserve shared memory");
  }

  void reset() override { launches_ = rounds_ = messages_ = 0; }

  Work work() const override { return {.passes = config_.iterations}; }

  Problem verify() override {
    if (launches_ == 0 || rounds_ != launches_ * config_.threads() * config_.rounds) {
      return "the application did not finish its rounds";
    }
    if (shared_an_sm_) return "two blocks ran on one multiprocessor";
    return heap_ ? describe_leak(heap_->census()) : Problem();
  }

  Counters counters(const Timing& timing) const override {
    const double seconds = timing.pass_seconds * static_cast<double>(launches_);
    Counters counters = {
        {"requests_per_second", static_cast<double>((host_ ? 1 : 2) * rounds_) / seconds},
        {"distinct_sms", static_cast<double>(distinct_sms())}};
    if (messages_ > 0) counters["messages_per_second"] = static_cast<double>(messages_) / seconds;
    return counters;
  }

 private:
  std::int64_t word_count() const { return std::int64_t{mailboxes_} * (depth + 4) + 16; }

  int distinct_sms() const {
    return static_cast<int>(std::set(sm_ids_.get(), sm_ids_.get() + config_.sms()).size());
  }

  Shared share() {
    Word* const first = words_.get() + 16;  // The tally has the first cache line to itself.
    return {.heap = heap_ ? heap_->get() : Heap(),
            .asks = first,
            .releases = first + mailboxes_,
            .records = first + 2 * mailboxes_,
            .progress = first + (depth + 2) * mailboxes_,
            .calls = host_ ? host_->calls() : nullptr,
            .results = host_ ? host_->results() : nullptr,
            .tally = reinterpret_cast<Tally*>(words_.get()),
            .sm_ids = sm_ids_.get(),
            .common_block = common_block_.get(),
            .mailboxes = mailboxes_,
            .block_mailboxes = config_.mode.group == Mode::Group::block,
            .members = config_.members(),
            .size = config_.size,
            .block = config_.block,
            .rounds = config_.rounds,
            .callbacks = config_.callbacks,
            .app_sms = config_.app_sms,
            .manager_sms = config_.manager_sms,
            .collector_sms = config_.collector_sms,
            .timeout = static_cast<Word>(config_.timeout_seconds * 1e9),
            .random = {config_.seed, sequence_++},
            .fault = config_.fault};
  }

  // Only a cooperative launch promises that all blocks run at once.
  double timed_pass() override {
    const Interruptible::Running running;
    Shared shared = share();
    bool async = config_.mode.async;
    void* arguments[] = {&shared, &async};
    if (host_) host_->clear();
    cuda::check(cudaMemsetAsync(words_.get(), 0, word_count() * sizeof(Word), stream_.get()),
                "to clear the mailboxes");
    start_.record(stream_);
    cuda::check(cudaLaunchCooperativeKernel(kernel_, config_.sms(), threads_per_sm, arguments,
                                            scratch_, stream_.get()),
                "to launch the three roles together");
    end_.record(stream_);
    attend(shared.tally);
    const double seconds = end_.seconds_since(start_);

    Tally tally{};
    cuda::check(cudaMemcpy(&tally, shared.tally, sizeof(tally), cudaMemcpyDeviceToHost),
                "to read the tally");
    if (tally.error != 0) throw std::runtime_error(describe(static_cast<Error>(tally.error)));
    ++launches_;
    rounds_ += static_cast<std::int64_t>(tally.rounds);
    messages_ += static_cast<std::int64_t>(tally.messages);
    shared_an_sm_ = shared_an_sm_ || distinct_sms() != config_.sms();
    return seconds;
  }

  // Returns when the kernel has ended, which it must, since all of its waits have a deadline.
  void attend(Tally* tally) const {
    static constexpr Error interrupted = Error::interrupted;
    while (cudaStreamQuery(stream_.get()) == cudaErrorNotReady) {
      if (host_ && config_.fault != Fault::stalled_host) host_->serve();
      if (!Interruptible::requested()) continue;
      cuda::check(cudaMemcpy(&tally->error, &interrupted, sizeof(Error), cudaMemcpyHostToDevice),
                  "to stop the roles");
    }
  }

  ServiceConfig config_;
  Interruptible interruptible_;
  int mailboxes_;
  std::shared_ptr<Word[]> words_;
  std::shared_ptr<unsigned[]> sm_ids_;
  std::shared_ptr<char[]> common_block_;
  void (*kernel_)(Shared, bool);
  int scratch_ = 0;
  std::optional<DeviceHeap> heap_;
  std::optional<HostCalls> host_;
  cuda::Stream stream_ = cuda::make_stream();
  cuda::Event start_;
  cuda::Event end_;
  std::uint64_t sequence_ = 0;
  std::int64_t launches_ = 0;
  std::int64_t rounds_ = 0;
  std::int64_t messages_ = 0;
  bool shared_an_sm_ = false;
};

}  // namespace

std::unique_ptr<Workload> create_workload(const ServiceConfig& service) {
  const auto make = [service]() -> std::unique_ptr<Workload> {
    return std::make_unique<ServiceWorkload>(service);
  };
  return service.on_cuda_heap ? in_own_context(service.heap_size, false, make) : make();
}

}  // namespace memstrata::alloc::service
