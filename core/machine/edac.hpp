#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace memstrata {

// These count the ECC errors of the host's memory since the controllers' driver started.
struct EdacCounts {
  std::int64_t corrected = 0;
  std::int64_t uncorrected = 0;
};

// Adds up Linux's EDAC counters. With a `socket`, it leaves out the controllers whose name says
// that they are another socket's, as Intel's do. The result is empty if there is no controller, as
// in a virtual machine, or if one cannot be read. `root` is the folder that holds sys/.
std::optional<EdacCounts> read_edac_counts(std::optional<int> socket = {},
                                           const std::filesystem::path& root = "/");

}  // namespace memstrata
