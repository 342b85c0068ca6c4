#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The words and numbers of users' files.
namespace memstrata::input {

// Up to here a double holds every whole number.
inline constexpr std::int64_t max_whole_number = std::int64_t{1} << 53;

// Any decimal spelling of C or Fortran: 1.5, +1.5E0, .15D+01, 0.15-100, inf, nan. A magnitude that
// no double holds gives NaN.
std::optional<double> real_number(std::string_view word);

// The same, if it is whole and within max_whole_number: 12, +012, 12.0, 1.2e1.
std::optional<std::int64_t> whole_number(std::string_view word);
std::optional<std::int64_t> whole_number(double number);

// In lower case, without the spaces around it.
std::string keyword(std::string_view word);

// Keeps empty parts, and trims each.
std::vector<std::string_view> parts_of(std::string_view text, char separator);

// The start of a file's text in quotes, with what a terminal cannot show escaped.
std::string excerpt(std::string_view text);

}  // namespace memstrata::input
