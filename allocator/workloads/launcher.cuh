#pragma once

#include <cub/device/device_scan.cuh>
#include <set>
#include <span>

#include "core/base/sizes.hpp"
#include "core/cuda/device.hpp"
#include "core/cuda/gate.cuh"

namespace memstrata::alloc {

inline constexpr int launch_block = 256;

template <class Function>
__global__ void for_each(std::int64_t count, const __grid_constant__ Function function) {
  const std::int64_t i = std::int64_t{blockIdx.x} * launch_block + threadIdx.x;
  if (i < count) function(i);
}

template <class Function>
__global__ void sum_up(std::int64_t count, const __grid_constant__ Function function,
                       unsigned long long* total) {
  __shared__ unsigned long long part;
  if (threadIdx.x == 0) part = 0;
  __syncthreads();
  const std::int64_t i = std::int64_t{blockIdx.x} * launch_block + threadIdx.x;
  std::int64_t value = i < count ? function(i) : 0;
  for (int step = 16; step > 0; step /= 2) value += __shfl_down_sync(~0U, value, step);
  if (threadIdx.x % 32 == 0 && value != 0) atomicAdd(&part, value);
  __syncthreads();
  if (threadIdx.x == 0 && part != 0) atomicAdd(total, part);
}

// The part of a TestedHeap that runs native CUDA kernels.
class Launcher {
 public:
  static int lanes() { return 32; }

  template <class T>
  std::shared_ptr<T[]> array(std::int64_t count) const {
    return cuda::allocate<T>(cuda::Space::device, count);
  }

  template <class T>
  std::shared_ptr<T[]> upload(std::span<const T> values) const {
    auto copy = array<T>(std::ssize(values));
    cuda::check(cudaMemcpy(copy.get(), values.data(), values.size_bytes(), cudaMemcpyHostToDevice),
                "to copy an input");
    cuda::synchronize();
    return copy;
  }

  template <class Function>
  void run(const char* /*label*/, std::int64_t count, const Function& function) const {
    for_each<<<blocks(count), launch_block, 0, stream_.get()>>>(count, function);
    cuda::check_launches();
    cuda::wait_for(stream_);
  }

  // A kernel takes some 20 us, so its launch must stay out of the time. Its first launch loads it,
  // which cannot be done behind the gate.
  template <class Function>
  double time(const char* label, std::int64_t count, const Function& function) {
    if (loaded_.insert(label).second) run(label, 0, function);
    return time_launches(
        [&] { for_each<<<blocks(count), launch_block, 0, stream_.get()>>>(count, function); });
  }

  double scan(const std::int64_t* from, std::int64_t* to, std::int64_t count) {
    const auto enqueue = [&] {
      cuda::check(cub::DeviceScan::ExclusiveSum(scan_memory_.get(), scan_bytes_, from, to,
                                                static_cast<int>(count), stream_.get()),
                  "to make a prefix sum");
    };
    if (!scan_memory_) {
      enqueue();  // This call only finds how much memory the scan needs.
      scan_memory_ = array<char>(static_cast<std::int64_t>(scan_bytes_));
      enqueue();
      cuda::wait_for(stream_);
    }
    return time_launches(enqueue);
  }

  template <class Function>
  std::int64_t sum(const char* /*label*/, std::int64_t count, const Function& function) const {
    unsigned long long total = 0;
    cuda::check(cudaMemsetAsync(total_.get(), 0, sizeof(total), stream_.get()), "to clear a sum");
    sum_up<<<blocks(count), launch_block, 0, stream_.get()>>>(count, function, total_.get());
    cuda::check_launches();
    cuda::wait_for(stream_);
    cuda::check(cudaMemcpy(&total, total_.get(), sizeof(total), cudaMemcpyDeviceToHost),
                "to read a sum");
    return static_cast<std::int64_t>(total);
  }

 private:
  template <class Enqueue>
  double time_launches(const Enqueue& enqueue) {
    gate_.close(stream_);
    start_.record(stream_);
    enqueue();
    end_.record(stream_);
    gate_.open();
    cuda::check_launches();
    const double seconds = end_.seconds_since(start_);
    gate_.check_held();
    return seconds;
  }

  static unsigned blocks(std::int64_t count) {
    return count == 0 ? 1 : static_cast<unsigned>(divide_up(count, launch_block));
  }

  cuda::Stream stream_ = cuda::make_stream();
  cuda::Gate gate_;
  cuda::Event start_;
  cuda::Event end_;
  std::shared_ptr<unsigned long long[]> total_ = array<unsigned long long>(1);
  std::set<std::string> loaded_;
  std::shared_ptr<char[]> scan_memory_;  // This suits one count only.
  std::size_t scan_bytes_ = 0;
};

}  // namespace memstrata::alloc
