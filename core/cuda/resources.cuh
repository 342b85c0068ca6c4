#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <memory>

#include "core/cuda/check.cuh"

// Owners of what the CUDA runtime hands out. Each function throws if CUDA fails.
namespace memstrata::cuda {

enum class Space {
  device,
  managed,
  pinned,
  pageable,
  registered,  // pageable memory that was pinned afterwards
};

using Buffer = std::shared_ptr<void>;
Buffer allocate(Space space, std::int64_t bytes);

template <class T>
std::shared_ptr<T[]> allocate(Space space, std::int64_t count) {
  return std::static_pointer_cast<T[]>(allocate(space, count * std::int64_t{sizeof(T)}));
}

// Calls `release` with that GPU as the current one. Unlike OnDevice it throws nothing, so it suits
// destructors.
template <class Release>
void release_on(int gpu, const Release& release) {
  int previous = gpu;
  cudaGetDevice(&previous);
  if (cudaSetDevice(gpu) == cudaSuccess) release();
  cudaSetDevice(previous);
}

// It does not wait for the default stream.
using Stream = std::shared_ptr<CUstream_st>;
Stream make_stream();
void wait_for(const Stream& stream);

class Event {
 public:
  Event();
  void record(const Stream& stream) const;
  // Waits for this event.
  double seconds_since(const Event& start) const;

 private:
  std::shared_ptr<CUevent_st> event_;
};

// For managed memory. CUDA 12 and 13 name a location differently.
enum class Side { host, device };
void prefetch(const void* memory, std::int64_t bytes, Side to, const Stream& stream);
void advise(const void* memory, std::int64_t bytes, cudaMemoryAdvise advice, Side side);

// While the result lives, leaves the pages on the host and maps them into the GPU. For managed
// memory, and for pageable memory where the GPU can address it.
[[nodiscard]] Buffer keep_on_host(const Buffer& memory, std::int64_t bytes);

// Nanoseconds, the same on all multiprocessors. For deadlines: it can tick once a microsecond.
__device__ inline std::uint64_t global_time() {
  std::uint64_t nanoseconds = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
  return nanoseconds;
}

}  // namespace memstrata::cuda
