#include "core/cuda/resources.cuh"

#include <new>

namespace memstrata::cuda {
namespace {

int ordinal_of(Side side) {
  int ordinal = cudaCpuDeviceId;
  if (side == Side::device) check(cudaGetDevice(&ordinal), "to name the current device");
  return ordinal;
}

#if CUDART_VERSION >= 13000
cudaMemLocation location_of(int ordinal) {
  if (ordinal == cudaCpuDeviceId) return {cudaMemLocationTypeHost, 0};
  return {cudaMemLocationTypeDevice, ordinal};
}
#else
int location_of(int ordinal) { return ordinal; }
#endif

cudaError_t try_advice(const void* memory, std::int64_t bytes, cudaMemoryAdvise advice,
                       int ordinal) {
  return cudaMemAdvise(memory, bytes, advice, location_of(ordinal));
}

}  // namespace

// A failure to free stays the last error, which the next fence reports.
Buffer allocate(Space space, std::int64_t bytes) {
  constexpr std::align_val_t page{4096};
  void* memory = nullptr;
  switch (space) {
    case Space::device:
      check(cudaMalloc(&memory, bytes), "to allocate device memory");
      return {memory, cudaFree};
    case Space::managed:
      check(cudaMallocManaged(&memory, bytes), "to allocate managed memory");
      return {memory, cudaFree};
    case Space::pinned:
      check(cudaMallocHost(&memory, bytes), "to allocate pinned memory");
      return {memory, cudaFreeHost};
    case Space::pageable:
      return {operator new(bytes, page), [page](void* first) { operator delete(first, page); }};
    case Space::registered:
      break;
  }
  const Buffer pages = allocate(Space::pageable, bytes);
  check(cudaHostRegister(pages.get(), bytes, cudaHostRegisterDefault), "to pin host memory");
  return {pages.get(), [pages](void* first) { cudaHostUnregister(first); }};
}

Stream make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "to create a stream");
  return {stream, cudaStreamDestroy};
}

void wait_for(const Stream& stream) {
  check(cudaStreamSynchronize(stream.get()), "while the device ran");
}

Event::Event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreate(&event), "to create an event");
  event_.reset(event, cudaEventDestroy);
}

void Event::record(const Stream& stream) const {
  check(cudaEventRecord(event_.get(), stream.get()), "to record an event");
}

double Event::seconds_since(const Event& start) const {
  check(cudaEventSynchronize(start.event_.get()), "while the device ran");
  check(cudaEventSynchronize(event_.get()), "while the device ran");
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start.event_.get(), event_.get()), "to time events");
  return milliseconds * 1e-3;
}

void prefetch(const void* memory, std::int64_t bytes, Side to, const Stream& stream) {
#if CUDART_VERSION >= 13000
  check(cudaMemPrefetchAsync(memory, bytes, location_of(ordinal_of(to)), 0, stream.get()),
        "to prefetch");
#else
  check(cudaMemPrefetchAsync(memory, bytes, ordinal_of(to), stream.get()), "to prefetch");
#endif
}

void advise(const void* memory, std::int64_t bytes, cudaMemoryAdvise advice, Side side) {
  check(try_advice(memory, bytes, advice, ordinal_of(side)), "to take advice");
}

Buffer keep_on_host(const Buffer& memory, std::int64_t bytes) {
  advise(memory.get(), bytes, cudaMemAdviseSetPreferredLocation, Side::host);
  advise(memory.get(), bytes, cudaMemAdviseSetAccessedBy, Side::device);
  // Advice on pageable memory would outlive the buffer, and hold for whatever lies there next.
  return {memory.get(), [memory, bytes, ordinal = ordinal_of(Side::device)](void* first) {
            try_advice(first, bytes, cudaMemAdviseUnsetPreferredLocation, cudaCpuDeviceId);
            try_advice(first, bytes, cudaMemAdviseUnsetAccessedBy, ordinal);
          }};
}

}  // namespace memstrata::cuda
