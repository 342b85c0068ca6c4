#pragma once

#include <filesystem>

#include "core/machine/energy_meter.hpp"

namespace memstrata {

// The energy of all CPU packages, and of their memory where it has a zone, from a folder like
// /sys/class/powercap. It must be read at least once between two wraps of a counter, which are
// minutes apart. Throws, with the reason, if there is no readable zone. With a `socket`, it covers
// only that one.
EnergyMeter open_powercap(const std::filesystem::path& folder, std::optional<int> socket = {});

}  // namespace memstrata
