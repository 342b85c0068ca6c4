#pragma once

#include <filesystem>
#include <optional>

namespace memstrata {

// The bytes a second that all of the host's memory channels can carry, from udev's copy of the
// firmware's list of DIMMs, which needs no privilege. Empty unless every DIMM names its channel
// and speed, since DIMMs can share a channel. `root` is the folder that holds run/.
std::optional<double> read_dimm_peak(const std::filesystem::path& root = "/");

}  // namespace memstrata
