#pragma once

#include <array>
#include <string_view>

#include "core/family/workload.hpp"
#include "core/machine/machine.hpp"

// ECC hides single-bit faults from any pattern, so the change in the hardware's error counters is
// part of a fault test's result.
namespace memstrata {

class Sensors;

inline constexpr std::array<std::string_view, 4> error_counters = {
    "ecc_corrected", "ecc_uncorrected", "remapped_rows", "pcie_replays"};

// Returns those `error_counters` that can be read: NVML's for a GPU, and else EDAC's for the whole
// host.
Counters read_error_counts(const Sensors& sensors, const Device& device);

// Returns the rise of each counter. One that either reading lacks, or that was reset, is unknown.
Counters counts_since(const Counters& before, const Counters& now);

// Says what is wrong if that rise holds an uncorrected error or a flood of corrected ones.
Problem fault_in(const Counters& rise);

}  // namespace memstrata
