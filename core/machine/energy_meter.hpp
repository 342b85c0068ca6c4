#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace memstrata {

// What a device's sensors say at one moment.
struct Reading {
  double joules = 0;  // from any fixed origin; it may move only now and then
  std::optional<double> watts;
  std::optional<double> celsius;
  std::optional<double> clock_hz;
  std::optional<std::uint64_t> throttle_reasons;
};

// The parts whose energy a meter adds up. Figures compare only where these are the same.
struct MeterCoverage {
  bool gpu = false;
  bool cpu = false;
  bool dram = false;  // the memory of those

  std::string text() const {
    if (gpu) return cpu ? "the module: GPU, CPU and their memory" : "the card: GPU and its memory";
    return dram ? "the CPU packages and their DRAM" : "the CPU packages, without DRAM";
  }
};

struct EnergyMeter {
  std::function<Reading()> read;  // throws if the energy cannot be read
  MeterCoverage coverage;
  std::optional<std::string> missing;  // why there is none
};

}  // namespace memstrata
