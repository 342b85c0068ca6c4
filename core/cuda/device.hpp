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
// MEMSTRATA_HAS_CUDA. A function that takes no ordinal acts on the current device.
namespace memstrata::cuda {

// 0 where there is no driver or no card.
int device_count();

// Returns CUDA's message if it cannot start. It is empty if there is no driver, if
// CUDA_VISIBLE_DEVICES hides all GPUs, or if a limit on the address space can explain the error.
std::optional<std::string> start_error(bool address_space_is_limited);

// Starts a context on that GPU and makes it current. Returns CUDA's message if that fails, unless
// the GPU does not exist or is only taken.
std::optional<std::string> context_error(int ordinal);

int current_device();
void select_device(int ordinal);
Device describe_device();
std::int64_t free_bytes();

// It starts no context on them.
std::vector<Device> describe_other_devices();

// Starts this process's context on another GPU, and ends it with the result, since in
// exclusive-process mode it would keep other processes out. In other modes a `lasting` one is kept
// for later cases, since a start is slow. The current device stays.
[[nodiscard]] std::shared_ptr<void> open_device(int ordinal, bool lasting);

// Ends the lasting contexts that open_device has started. None of their resources may be in use.
void close_other_devices();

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
