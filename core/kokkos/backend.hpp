#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/machine/sensors.hpp"

namespace memstrata {

// Whether kernels were compiled in their form for a GPU; see form.hpp.
inline constexpr bool has_gpu_backend = MEMSTRATA_HAS_GPU_BACKEND != 0;

// The running Kokkos runtime, with the machine and the sensors that it finds.
// A process has one.
class Backend {
 public:
  // `arguments` are --kokkos-* flags. Throws UsageError for an unknown one or a missing device.
  // `host_peak` is the bytes a second of the host's memory, in place of what its DIMMs say.
  Backend(const std::vector<std::string>& arguments, std::optional<int> device,
          const std::string& powercap_folder = "", std::optional<double> host_peak = {});
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  ~Backend();

  // With the memory that is free at the time of the call.
  Machine machine() const;
  const Sensors& sensors() const { return *sensors_; }

 private:
  Machine without_meters() const;

  Machine machine_;
  std::vector<std::string> own_path_kinds_;
  std::optional<Sensors> sensors_;
};

// Neither needs a device.
std::string backend_name();
std::string kokkos_version();

// Whether a profiler or another tool sees every kernel, which can slow them severalfold.
bool kokkos_tool_loaded();

// Waits for all enqueued work. Throws if any of it failed.
void fence();
void fence_host();
void fence_native();

// Enqueues a kernel that does nothing.
void launch_nothing();

// How many CUDA GPUs this process can use.
int cuda_gpus();

// Returns CUDA's own message if the driver lists GPUs and CUDA cannot start. With a `device`, it
// also tries to start a context there.
std::optional<std::string> cuda_error(std::optional<int> device = {});

// Messages put this before it.
inline constexpr const char* cuda_cannot_start = "CUDA cannot start: ";

// Describes the host of a process whose Backend could not start.
Machine machine_without_backend();

}  // namespace memstrata
