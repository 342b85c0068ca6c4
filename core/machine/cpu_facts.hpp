#pragma once

#include <optional>
#include <string_view>

#include "core/machine/machine.hpp"

// What a core can do in a clock, and how fast its clock is.
namespace memstrata {

// Sets the L1 bytes and the lanes of one core. On x86 `maker` is CPUID's vendor, with its family
// and model; on Arm it is the implementer, such as "0x41", with the part as the model. An unknown
// core sets nothing.
void add_cpu_throughput(Device& device, std::string_view maker, int family, int model);

// Of this CPU's widest registers on x86; 0 elsewhere.
int widest_vector_bytes();

// The calling thread's clock at this moment, from the time of additions that wait for each other.
// It takes some 60 us. Empty where an addition is not known to take one cycle.
std::optional<double> measure_core_hz();

}  // namespace memstrata
