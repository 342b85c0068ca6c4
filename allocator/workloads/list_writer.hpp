#pragma once

#include "allocator/workloads/blocks.hpp"

namespace memstrata::alloc {

// Stores the list that each thread generates, in any heap's block or in the array.
//
// If each lane of a warp stored its own granules, each store would fill half a sector. With all
// threads at work, such sectors leave L2 before their other half arrives, and the kernel would be
// the faster the more its malloc held threads back. So a lane generates a few granules at a time,
// and adjacent lanes exchange them, which lets them store whole sectors of one list together.
class ListWriter {
 public:
  // All lanes must construct this before anything that can make them diverge.
  MEMSTRATA_PORTABLE ListWriter() {
#ifdef __CUDA_ARCH__
    has_whole_warp_ = __activemask() == ~0U;
#endif
  }

  // The list must consist of whole granules. Nothing is stored if `start` is null.
  MEMSTRATA_PORTABLE void write(const Contents& contents, void* start) const {
#ifdef __CUDA_ARCH__
    if (has_whole_warp_) return write_together(contents, static_cast<Granule*>(start));
#endif
    if (start != nullptr) contents.write(start);
  }

 private:
#ifdef __CUDA_ARCH__
  // This many lanes exchange as many granules.
  static constexpr int width = 4;

  // Returns how many granules lie between the last multiple of `width` granules and `start`.
  __device__ static int phase(const Granule* start) {
    return static_cast<int>(reinterpret_cast<std::uintptr_t>(start) / sizeof(Granule) % width);
  }

  // Afterwards granule k of lane l is what granule l of lane k was.
  __device__ static void transpose(Granule (&granules)[width], int lane) {
#pragma unroll
    for (int step = 1; step < width; step *= 2) {
#pragma unroll
      for (int k = 0; k < width; ++k) {
        if ((k & step) != 0) continue;
        const bool is_upper = (lane & step) != 0;
        const Granule low = granules[k];
        const Granule high = granules[k + step];
        const Granule got{__shfl_xor_sync(~0U, is_upper ? low.low : high.low, step),
                          __shfl_xor_sync(~0U, is_upper ? low.high : high.high, step)};
        granules[k] = {is_upper ? got.low : low.low, is_upper ? got.high : low.high};
        granules[k + step] = {is_upper ? high.low : got.low, is_upper ? high.high : got.high};
      }
    }
  }

  __device__ static void write_together(const Contents& contents, Granule* start) {
    const int lane = static_cast<int>((threadIdx.y * blockDim.x + threadIdx.x) % width);
    const int count = start != nullptr ? static_cast<int>(contents.bytes / 16) : 0;
    Granule* starts[width];
    unsigned counts[width];
#pragma unroll
    for (int k = 0; k < width; ++k) {
      const auto own = reinterpret_cast<std::uintptr_t>(start);
      starts[k] = reinterpret_cast<Granule*>(__shfl_sync(~0U, own, k, width));
      counts[k] = __shfl_sync(~0U, count, k, width);
    }
    for (int base = 0; __any_sync(~0U, base < phase(start) + count); base += width) {
      Granule granules[width];
#pragma unroll
      for (int k = 0; k < width; ++k) granules[k] = contents.at(base - phase(start) + k);
      transpose(granules, lane);
#pragma unroll
      for (int k = 0; k < width; ++k) {
        const auto g = static_cast<unsigned>(base - phase(starts[k]) + lane);
        if (g < counts[k]) starts[k][g] = granules[k];
      }
    }
  }
#endif

  [[maybe_unused]] bool has_whole_warp_ = false;
};

}  // namespace memstrata::alloc
