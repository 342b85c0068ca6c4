#include "bench/measure/sensors.hpp"

#include <stdexcept>

#include "core/machine/powercap.hpp"

namespace memstrata {

Sensors::Sensors(Machine& machine, const EnergyOptions& options)
    : nvml_(machine.native().device.uuid) {
  open_meter(machine.device, options);
  if (machine.gpu) open_meter(*machine.gpu, options);
}

void Sensors::open_meter(Device& device, const EnergyOptions& options) {
  try {
    if (device.is_gpu) {
      gpu_ = {[this] { return nvml_.reading(); }, nvml_.coverage()};
      gpu_.read();
    } else {
      cpus_ = open_powercap(options.powercap_folder);
    }
  } catch (const std::runtime_error& error) {
    device.no_energy_meter = std::string("no energy meter: ") + error.what();
  }
}

}  // namespace memstrata
