#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "core/machine/machine.hpp"

namespace memstrata {

// Whether the native CUDA families were compiled.
inline constexpr bool has_native_cuda = MEMSTRATA_NATIVE_CUDA != 0;

}  // namespace memstrata

// The CUDA runtime, for code that does not pass through nvcc. Defined only in a build with
// MEMSTRATA_HAS_CUDA. All but device_count and the versions act on the current device.
namespace memstrata::cuda {

// 0 where there is no driver or no card.
int device_count();

void select_device(int ordinal);
Device describe_device();
std::int64_t free_bytes();

// It starts no context on them.
std::vector<Device> describe_other_devices();

// Starts this process's context on another GPU, and ends it with the result, since in
// exclusive-process mode it would keep other processes out. In other modes a `lasting` one is kept
// for later cases, since a start is slow. The current device stays.
[[nodiscard]] std::shared_ptr<void> open_device(int ordinal, bool lasting);

// Makes a device the current one while it lives.
class OnDevice {
 public:
  explicit OnDevice(int ordinal);
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;
  ~OnDevice();

 private:
  int previous_;
};

// Throws if an earlier launch failed.
void check_launches();

// Waits for all streams. Throws if any of their work failed.
void synchronize();

std::string runtime_version();
std::string driver_version();  // the newest CUDA that the driver supports

// While it lives, an L2 miss of this process fetches no more than `bytes`. This is a hint to the
// process's CUDA context, not a setting of the card.
class FetchGranularity {
 public:
  explicit FetchGranularity(std::size_t bytes);
  FetchGranularity(const FetchGranularity&) = delete;
  FetchGranularity& operator=(const FetchGranularity&) = delete;
  ~FetchGranularity();

 private:
  std::size_t previous_ = 0;
};

}  // namespace memstrata::cuda
