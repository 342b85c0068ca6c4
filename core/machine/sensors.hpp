#pragma once

#include "core/machine/machine.hpp"
#include "core/machine/nvml.hpp"

namespace memstrata {

// The sensors of a machine's devices: NVML's for its GPU, and powercap for its CPUs.
class Sensors {
 public:
  Sensors(const Machine& machine, const std::string& powercap_folder);

  const Nvml& nvml() const { return nvml_; }
  const EnergyMeter& meter(const Device& device) const { return device.is_gpu ? gpu_ : cpus_; }

 private:
  Nvml nvml_;
  EnergyMeter gpu_;
  EnergyMeter cpus_;
};

}  // namespace memstrata
