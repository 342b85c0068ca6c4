#pragma once

#include <cstdint>
#include <functional>
#include <optional>

namespace memstrata {

// What a device's sensors say at one moment.
struct Reading {
  double joules = 0;  // from any fixed origin; it may move only now and then
  std::optional<double> watts;
  std::optional<double> celsius;
  std::optional<double> clock_hz;
  std::optional<std::uint64_t> throttle_reasons;
};

// Throws if the energy cannot be read.
using EnergyMeter = std::function<Reading()>;

}  // namespace memstrata
