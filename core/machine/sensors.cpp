#include "core/machine/sensors.hpp"

#include <fmt/format.h>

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
  int on_switch = 0;
  int on_node = 0;
  for (const Device& to : gpus) {
    const bool is_other = to.ordinal != from.ordinal;
    kinds.push_back(is_other ? nvml(from).path_kind(nvml(to)) : "");
    on_switch += !is_other || nvml(from).shares_pcie_switch(nvml(to)) ? 1 : 0;
    on_node += to.numa_node == from.numa_node ? 1 : 0;
  }
  kinds.at(from.ordinal) = fmt::format("{} on its switch and {} on its node", on_switch, on_node);
  return kinds;
}

}  // namespace memstrata
