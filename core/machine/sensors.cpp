#include "core/machine/sensors.hpp"

#include <stdexcept>

#include "core/machine/powercap.hpp"

namespace memstrata {

Sensors::Sensors(const Machine& machine, const std::string& powercap_folder)
    : nvml_(machine.native().device.uuid) {
  const auto open = [](EnergyMeter& meter, const auto& make) {
    try {
      meter = make();
    } catch (const std::runtime_error& error) {
      meter.missing = std::string("no energy meter: ") + error.what();
    }
  };
  open(gpu_, [this] {
    nvml_.reading();
    return EnergyMeter{[this] { return nvml_.reading(); }, nvml_.coverage()};
  });
  open(cpus_, [&] { return open_powercap(powercap_folder); });
}

}  // namespace memstrata
