#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// These functions parse the words and numbers of users' files.
namespace memstrata::input {

// Up to here a double holds every whole number.
inline constexpr std::int64_t max_whole_number = std::int64_t{1} << 53;

// Reads any decimal spelling of C or Fortran: 1.5, +1.5E0, .15D+01, 0.15-100, inf, nan. A magnitude
// that no double holds gives NaN.
std::optional<double> real_number(std::string_view word);

// Reads a number in those spellings if it is whole and within max_whole_number: 12,
// +012, 12.0, 1.2e1.
std::optional<std::int64_t> whole_number(std::string_view word);
std::optional<std::int64_t> whole_number(double number);

// Returns the text without the spaces around it.
std::string_view trimmed(std::string_view text);

// Returns the word trimmed and in lower case.
std::string keyword(std::string_view word);

}  // namespace memstrata::input
