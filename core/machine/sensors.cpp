#include "core/machine/sensors.hpp"

#include <stdexcept>

#include "core/machine/powercap.hpp"

namespace memstrata {
namespace {

EnergyMeter open_meter(const std::function<EnergyMeter()>& make) {
  try {
    return make();
  } catch (const std::runtime_error& error) {
    return {.missing = std::string("no energy meter: ") + error.what()};
  }
}

}  // namespace

Sensors::Gpu::Gpu(const std::string& uuid)
    : nvml(uuid), meter(open_meter([this] {
        nvml.reading();
        return EnergyMeter{[this] { return nvml.reading(); }, nvml.coverage()};
      })) {}

Sensors::Sensors(const Machine& machine, const std::string& powercap_folder)
    : own_uuid_(machine.native().device.uuid),
      cpus_(open_meter([&] { return open_powercap(powercap_folder); })) {}

std::vector<std::string> Sensors::path_kinds(const Device& from,
                                             const std::vector<Device>& gpus) const {
  std::vector<std::string> kinds;
  kinds.reserve(gpus.size());
  for (const Device& to : gpus) {
    kinds.push_back(to.ordinal == from.ordinal ? "" : nvml(from).path_kind(nvml(to)));
  }
  return kinds;
}

}  // namespace memstrata
