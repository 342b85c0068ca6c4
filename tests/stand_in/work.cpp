#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>
#include <string_view>

#include "tests/stand_in/contents.hpp"
#include "tests/stand_in/node.hpp"
#include "tests/stand_in/runtime.hpp"
#include "tests/stand_in/timeline.hpp"

namespace memstrata::stand_in {
namespace {

struct Allocation {
  int gpu = 0;  // Pinned memory too belongs to a context, and ends with it.
  bool is_pinned = false;
  std::size_t bytes = 0;
  Contents contents;
  std::shared_ptr<void> mapping;
};

struct Stream {
  int gpu = 0;
  Queue queue;
};

struct Event {
  int gpu = 0;
  std::shared_ptr<double> seconds;  // It is null until the event is recorded.
};

// The key of each is the handle that the program holds.
std::map<const void*, Allocation> allocations;
std::map<const void*, Stream> streams;
std::map<const void*, Event> events;
std::map<int, Queue> default_streams;

// The only variable on a device is the count of wrong words in core/cuda/fill.cu.
std::map<int, std::int64_t> wrong_words;

std::map<const void*, std::string_view> kernel_names;

struct LaunchShape {
  dim3 grid;
  dim3 block;
  std::size_t shared_bytes = 0;
  cudaStream_t stream = nullptr;
};
thread_local LaunchShape next_launch;

// No handle is used twice, so that a stale one is always found out.
template <class Handle>
Handle new_handle() {
  static std::deque<char> handles;
  return reinterpret_cast<Handle>(&handles.emplace_back());
}

template <class Object>
Object& object_of(std::map<const void*, Object>& objects, const void* handle) {
  require(objects.contains(handle), cudaErrorInvalidResourceHandle);
  context_on(objects.at(handle).gpu);
  return objects.at(handle);
}

int gpu_of_stream(cudaStream_t stream) {
  return stream == nullptr ? current_context().gpu : object_of(streams, stream).gpu;
}

void enqueue(cudaStream_t stream, Operation operation) {
  Queue& queue =
      stream == nullptr ? default_streams[current_context().gpu] : object_of(streams, stream).queue;
  queue.push_back(std::move(operation));
}

// Work takes effect as it is enqueued. Its times are found once the host waits for any of it.
void finish_all() {
  std::vector<Queue*> queues;
  queues.reserve(streams.size() + default_streams.size());
  for (auto& [handle, stream] : streams) queues.push_back(&stream.queue);
  for (auto& [gpu, queue] : default_streams) queues.push_back(&queue);
  run_queues(queues);
}

std::size_t free_bytes(int gpu) {
  auto bytes = static_cast<std::size_t>(setting("memory_gib", gpu) * (1 << 30));
  for (const auto& [address, allocation] : allocations) {
    if (allocation.gpu == gpu && !allocation.is_pinned) bytes -= allocation.bytes;
  }
  return bytes;
}

// A host that touches a GPU's memory crashes, as it would with a real one.
void* allocate(std::size_t bytes, bool is_pinned) {
  const int gpu = current_context().gpu;
  require(is_pinned || bytes <= free_bytes(gpu), cudaErrorMemoryAllocation);
  void* memory = mmap(nullptr, bytes, is_pinned ? PROT_READ | PROT_WRITE : PROT_NONE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  require(memory != MAP_FAILED, cudaErrorMemoryAllocation);
  // The program asks on which NUMA node the first page lies.
  if (is_pinned) *static_cast<volatile char*>(memory) = 0;
  allocations[memory] = {gpu,
                         is_pinned,
                         bytes,
                         is_pinned ? Contents(memory) : Contents(),
                         {memory, [bytes](void* first) { munmap(first, bytes); }}};
  return memory;
}

void release(void* memory, bool is_pinned) {
  if (memory == nullptr) return;
  require(allocations.contains(memory) && allocations.at(memory).is_pinned == is_pinned,
          cudaErrorInvalidValue);
  finish_all();
  allocations.erase(memory);
}

int location_of(const void* memory) {
  const auto found = allocations.find(memory);
  return found == allocations.end() || found->second.is_pinned ? host : found->second.gpu;
}

void copy(void* to, const void* from, std::size_t bytes, cudaStream_t stream) {
  Contents pageable_to(to);
  Contents pageable_from(const_cast<void*>(from));
  const auto contents = [bytes](const void* memory, Contents& pageable) -> Contents& {
    if (!allocations.contains(memory)) return pageable;
    require(bytes <= allocations.at(memory).bytes, cudaErrorInvalidValue);
    return allocations.at(memory).contents;
  };
  Context& context = context_on(gpu_of_stream(stream));
  const bool corrupts = setting("corrupts", context.gpu) != 0;
  require(contents(to, pageable_to)
              .copy_from(contents(from, pageable_from), static_cast<std::int64_t>(bytes), corrupts),
          cudaErrorNotSupported);
  const int source = location_of(from);
  const int destination = location_of(to);
  const bool has_peer_access = context.peers.contains(context.gpu == source ? destination : source);
  enqueue(stream,
          {static_cast<double>(bytes), resources_of_copy(source, destination, has_peer_access)});
  ++activity_on(context.gpu).copies;
  context.sticky_error = static_cast<cudaError_t>(whole_setting("sticky_error", context.gpu));
}

template <class Argument>
const Argument& argument(void** arguments, int place) {
  return *static_cast<const Argument*>(arguments[place]);
}

// Runs the kernels of core/cuda and kernels/transfer, which it knows by their mangled names.
void launch(const void* kernel, void** arguments, cudaStream_t stream) {
  Context& context = current_context();
  require(gpu_of_stream(stream) == context.gpu, cudaErrorInvalidResourceHandle);
  const auto is = [name = kernel_names[kernel]](const char* part) {
    return name.find(part) != std::string_view::npos;
  };
  const auto can_address = [&context](const void* memory, std::int64_t bytes) {
    const int location = location_of(memory);
    const bool can =
        allocations.contains(memory) &&
        static_cast<std::size_t>(bytes) <= allocations.at(memory).bytes &&
        (location == host || location == context.gpu || context.peers.contains(location));
    if (!can) context.sticky_error = cudaErrorIllegalAddress;
    return can;
  };
  require(is("4hold") || is("5visit") || is("10copy_bytes"), cudaErrorNotSupported);
  void* const first = argument<void*>(arguments, 0);
  if (is("4hold")) {
    // If the host waits while the gate is closed, the kernel gives up.
    auto* const flags = static_cast<int*>(first);
    if (!can_address(flags, 2 * sizeof(int))) return;
    enqueue(stream, {.when_done = [flags](double) { flags[1] |= flags[0] == 0 ? 1 : 0; }});
  } else if (is("5visit")) {
    const auto words = argument<std::int64_t>(arguments, 1);
    const auto& fill = argument<Fill>(arguments, 2);
    if (!can_address(first, 8 * words)) return;
    Contents& contents = allocations.at(first).contents;
    if (is("5visitILb1")) return contents.fill(fill);
    wrong_words[context.gpu] += contents.count_wrong(words, fill);
  } else {
    const void* from = argument<void*>(arguments, 1);
    const auto bytes = argument<std::int64_t>(arguments, 2);
    if (can_address(first, bytes) && can_address(from, bytes)) copy(first, from, bytes, stream);
  }
}

}  // namespace

void destroy_resources(int gpu) {
  finish_all();
  const auto is_there = [gpu](const auto& entry) { return entry.second.gpu == gpu; };
  std::erase_if(allocations, is_there);
  std::erase_if(streams, is_there);
  std::erase_if(events, is_there);
}

extern "C" {

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  return api_call([&] {
    *free = free_bytes(current_context().gpu);
    *total = static_cast<std::size_t>(setting("memory_gib", current_context().gpu) * (1 << 30));
  });
}

cudaError_t cudaMalloc(void** devPtr, std::size_t size) {
  return api_call([&] { *devPtr = allocate(size, false); });
}

cudaError_t cudaMallocHost(void** ptr, std::size_t size) {
  return api_call([&] { *ptr = allocate(size, true); });
}

cudaError_t cudaFree(void* devPtr) {
  return api_call([&] { release(devPtr, false); });
}

cudaError_t cudaFreeHost(void* ptr) {
  return api_call([&] { release(ptr, true); });
}

cudaError_t cudaMemcpyAsync(void* dst, const void* src, std::size_t count, cudaMemcpyKind /*kind*/,
                            cudaStream_t stream) {
  return api_call([&] { copy(dst, src, count, stream); });
}

cudaError_t cudaMemcpyToSymbolAsync(const void* /*symbol*/, const void* src, std::size_t count,
                                    std::size_t /*offset*/, cudaMemcpyKind /*kind*/,
                                    cudaStream_t stream) {
  return api_call([&] {
    require(count == sizeof(std::int64_t), cudaErrorNotSupported);
    gpu_of_stream(stream);
    std::memcpy(&wrong_words[current_context().gpu], src, count);
  });
}

cudaError_t cudaMemcpyFromSymbol(void* dst, const void* /*symbol*/, std::size_t count,
                                 std::size_t /*offset*/, cudaMemcpyKind /*kind*/) {
  return api_call([&] {
    require(count == sizeof(std::int64_t), cudaErrorNotSupported);
    std::memcpy(dst, &wrong_words[current_context().gpu], count);
  });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* pStream, unsigned /*flags*/) {
  return api_call(
      [&] { streams[*pStream = new_handle<cudaStream_t>()] = {current_context().gpu}; });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return api_call([&] {
    finish_all();
    require(streams.erase(stream) > 0, cudaErrorInvalidResourceHandle);
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return api_call([&] {
    gpu_of_stream(stream);
    finish_all();
  });
}

cudaError_t cudaDeviceSynchronize() { return cudaStreamSynchronize(nullptr); }

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  return api_call([&] { events[*event = new_handle<cudaEvent_t>()] = {current_context().gpu}; });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return api_call([&] { require(events.erase(event) > 0, cudaErrorInvalidResourceHandle); });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return api_call([&] {
    Event& recorded = object_of(events, event);
    require(recorded.gpu == gpu_of_stream(stream), cudaErrorInvalidResourceHandle);
    recorded.seconds = std::make_shared<double>(-1);
    enqueue(stream, {.when_done = [seconds = recorded.seconds](double now) { *seconds = now; }});
  });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return api_call([&] {
    object_of(events, event);
    finish_all();
  });
}

cudaError_t cudaEventElapsedTime(float* ms, cudaEvent_t start, cudaEvent_t end) {
  return api_call([&] {
    const Event& first = object_of(events, start);
    const Event& last = object_of(events, end);
    require(first.seconds && last.seconds && first.gpu == last.gpu, cudaErrorInvalidResourceHandle);
    require(std::min(*first.seconds, *last.seconds) >= 0, cudaErrorNotReady);
    *ms = static_cast<float>(1e3 * (*last.seconds - *first.seconds));
  });
}

cudaError_t cudaLaunchKernel(const void* func, dim3 gridDim, dim3 blockDim, void** args,
                             std::size_t /*sharedMem*/, cudaStream_t stream) {
  return api_call([&] {
    require(gridDim.x > 0 && blockDim.x > 0, cudaErrorInvalidConfiguration);
    launch(func, args, stream);
  });
}

// The code that nvcc generates calls these. CUDA 12 launches by cudaLaunchKernel instead.
// NOLINTBEGIN(bugprone-reserved-identifier)
void __cudaRegisterFunction(void** /*module*/, const char* function, char* /*device_function*/,
                            const char* name) {
  kernel_names[function] = name;
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, std::size_t shared_bytes,
                                     cudaStream_t stream) {
  next_launch = {grid, block, shared_bytes, stream};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, std::size_t* shared_bytes,
                                       cudaStream_t* stream) {
  std::tie(*grid, *block, *shared_bytes, *stream) =
      std::tie(next_launch.grid, next_launch.block, next_launch.shared_bytes, next_launch.stream);
  return cudaSuccess;
}

cudaError_t __cudaGetKernel(const void** kernel, const void* function) {
  *kernel = function;
  return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                               std::size_t shared_bytes, cudaStream_t stream) {
  return cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
}
// NOLINTEND(bugprone-reserved-identifier)
}

}  // namespace memstrata::stand_in
