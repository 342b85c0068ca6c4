#pragma once

#include <cstddef>
#include <string_view>
#include <variant>
#include <vector>

#include "core/family/axis.hpp"

namespace memstrata {

// The most cases of one command, and so the most values of one axis.
inline constexpr std::size_t max_cases = 10'000;

// A size given as a part of the device's memory.
struct Share {
  double fraction = 0;
  bool operator==(const Share&) const = default;
};

using Choice = std::variant<Value, Share>;

// Parses `a,b,c`, where each item is a word, a number, or a range `first..last` with an optional
// step, `x4` or `+4`. Text is one value, commas and all. Throws UsageError with the cause and the
// axis' valid values.
std::vector<Choice> parse_choices(const Axis& axis, std::string_view text);

// What is swept when the axis is not given, as a user would type it; empty if the family chooses.
std::string default_text(const Axis& axis);

// Describes the values that `parse_choices` accepts.
std::string values_text(const Axis& axis);

}  // namespace memstrata
