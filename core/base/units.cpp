#include "core/base/units.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace memstrata {

std::string format_number(double value) {
  if (value == 0 || !std::isfinite(value)) return fmt::format("{}", value);
  const int leading = static_cast<int>(std::floor(std::log10(std::abs(value))));
  return fmt::format("{:.{}f}", value, std::clamp(3 - leading, 0, 9));
}

std::string format_bytes(std::int64_t bytes) {
  constexpr std::array binary{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  constexpr std::array decimal{"B", "kB", "MB", "GB", "TB", "PB", "EB"};
  const auto scaled = [bytes](double base) {
    std::pair<double, std::size_t> result{static_cast<double>(bytes), 0};
    while (result.first >= base) result = {result.first / base, result.second + 1};
    return result;
  };
  if (const auto [value, power] = scaled(1024); std::fmod(value, 0.25) == 0) {
    return fmt::format("{} {}", value, binary.at(power));
  }
  const auto [value, power] = scaled(1000);
  return fmt::format("{:.4g} {}", value, decimal.at(power));
}

std::string format_seconds(double seconds) {
  if (seconds >= 1) return format_number(seconds) + " s";
  if (seconds >= 1e-3) return format_number(seconds * 1e3) + " ms";
  if (seconds >= 1e-6) return format_number(seconds * 1e6) + " us";
  return format_number(seconds * 1e9) + " ns";
}

}  // namespace memstrata
