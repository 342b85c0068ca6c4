#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/machine/energy_meter.hpp"
#include "core/machine/gpu_health.hpp"

namespace memstrata {

// One GPU's sensors. NVML is loaded at run time, so it is not needed
// to build or start. Every reading is empty where the library, the card or the sensor is missing.
class Nvml {
 public:
  static constexpr const char* driver_library = "libnvidia-ml.so.1";

  // Returns how many GPUs the driver lists, whatever CUDA_VISIBLE_DEVICES says.
  static std::optional<int> count_gpus(const char* library = driver_library);

  // NVML numbers cards differently from CUDA, so the card is found by UUID.
  explicit Nvml(const std::string& uuid, const char* library = driver_library);
  Nvml(const Nvml&) = delete;
  Nvml& operator=(const Nvml&) = delete;
  ~Nvml();

  std::optional<std::string> driver_version() const;

  // NVML's mask of the reasons (power, heat, an outside brake) that hold the clock down now.
  std::optional<std::uint64_t> throttle_reasons() const;

  // Of the multiprocessors, now.
  std::optional<double> clock_hz() const;

  // An idle GPU lowers its generation. Empty beside a Grace CPU, which it reaches by another link.
  std::optional<Link> link() const;

  std::optional<Link> best_link() const;

  GpuHealth health() const;

  // Names the kind of path to that GPU, for Device::path_kinds. It is empty if unknown.
  std::string path_kind(const Nvml& other) const;
  bool shares_pcie_switch(const Nvml& other) const;

  // Returns the rate in one direction of the NVLinks to that GPU that were active when first read.
  std::optional<double> nvlink_bytes_per_second(const Nvml& other) const;

  // The processes that compute on the GPU, this one included. A container may hide the others.
  std::optional<int> processes() const;

  // On a module with a Grace CPU the energy counter includes that CPU.
  MeterCoverage coverage() const { return {.gpu = true, .cpu = in_module_, .dram = true}; }

  // Throws, with the reason, if the card has no energy counter.
  Reading reading() const;

 private:
  struct NvlinkEnds;

  void load(const char* library);

  template <class... Arguments>
  bool call(const char* function, Arguments... arguments) const;

  template <class Result, class... Arguments>
  std::optional<Result> read(const char* function, Arguments... arguments) const;

  std::optional<unsigned> pcie_level(const Nvml& other) const;
  std::optional<Link> read_link(const char* generation, const char* width) const;
  std::optional<unsigned> read_field(unsigned field, unsigned scope = 0) const;
  std::optional<double> watts(bool of_module) const;
  std::optional<double> celsius() const;
  std::vector<bool> nvlink_states() const;
  const NvlinkEnds& nvlink_ends() const;
  int direct_nvlinks(const Nvml& other) const;
  int switched_nvlinks(const Nvml& other) const;

  std::unique_ptr<void, int (*)(void*)> library_;
  void* device_ = nullptr;
  bool in_module_ = false;
  mutable std::unique_ptr<NvlinkEnds> nvlink_ends_;
};

}  // namespace memstrata
