#pragma once

#include <cstdint>
#include <string>

namespace memstrata {

// Writes four significant digits and no exponent: 0.09342, 27.50, 3081, 33450.
std::string format_number(double value);

// Writes binary units where they are exact, and else decimal ones: "2 GiB", "1.5 MiB", "280 MB".
std::string format_bytes(std::int64_t bytes);

// Writes a time in the unit that suits it: "93.42 us", "1.500 s".
std::string format_seconds(double seconds);

}  // namespace memstrata
