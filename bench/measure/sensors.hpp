#pragma once

#include "bench/cli/options.hpp"
#include "core/machine/machine.hpp"
#include "core/machine/nvml.hpp"

namespace memstrata {

// The sensors of a machine's devices: NVML's for its GPU, and powercap for its CPUs.
class Sensors {
 public:
  // Notes in `machine` why a device has no energy meter.
  Sensors(Machine& machine, const EnergyOptions& options);

  const Nvml& nvml() const { return nvml_; }
  const EnergyMeter& meter(const Device& device) const { return device.is_gpu ? gpu_ : cpus_; }

 private:
  void open_meter(Device& device, const EnergyOptions& options);

  Nvml nvml_;
  EnergyMeter gpu_;
  EnergyMeter cpus_;
};

}  // namespace memstrata
