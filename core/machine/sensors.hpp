#pragma once

#include <map>

#include "core/machine/machine.hpp"
#include "core/machine/nvml.hpp"

namespace memstrata {

// The sensors of a machine's devices: NVML's for its GPUs, and powercap for its CPUs.
class Sensors {
 public:
  Sensors(const Machine& machine, const std::string& powercap_folder);

  // Of the GPU that the machine uses, or of any of its GPUs.
  const Nvml& nvml() const { return gpu(own_uuid_).nvml; }
  const Nvml& nvml(const Device& device) const { return gpu(device.uuid).nvml; }

  // Returns Device::path_kinds for one of `gpus`, which are in the order of their ordinals.
  std::vector<std::string> path_kinds(const Device& from, const std::vector<Device>& gpus) const;

  const EnergyMeter& meter(const Device& device) const {
    return device.is_gpu ? gpu(device.uuid).meter : cpus_;
  }

 private:
  struct Gpu {
    explicit Gpu(const std::string& uuid);

    Nvml nvml;
    EnergyMeter meter;
  };

  // Opened when first asked for, since that can wake a card.
  const Gpu& gpu(const std::string& uuid) const {
    return gpus_.try_emplace(uuid, uuid).first->second;
  }

  std::string own_uuid_;
  mutable std::map<std::string, Gpu> gpus_;
  EnergyMeter cpus_;
};

}  // namespace memstrata
