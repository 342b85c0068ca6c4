#include "core/family/axis.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/base/units.hpp"

namespace memstrata {

bool Axis::allows(std::int64_t number) const {
  if (!only.empty()) return std::find(only.begin(), only.end(), number) != only.end();
  return number >= min && number <= max;
}

std::string Axis::range_text() const {
  if (takes_text()) return text_rule;
  std::vector<std::string> parts;
  parts.reserve(only.size() + words.size() + 1);
  for (const std::int64_t number : only) parts.push_back(display(number));
  if (takes_numbers() && only.empty()) parts.push_back(display(min) + " to " + display(max));
  parts.insert(parts.end(), words.begin(), words.end());
  if (parts.size() == 1) return parts.front();
  return fmt::format("{} or {}", fmt::join(parts.begin(), parts.end() - 1, ", "), parts.back());
}

std::string Axis::spell(const Value& value) const {
  return identify ? identify(to_text(value)) : to_text(value);
}

std::string Axis::display(const Value& value) const {
  const auto* number = std::get_if<std::int64_t>(&value);
  return kind == Kind::bytes && number != nullptr ? format_bytes(*number) : spell(value);
}

}  // namespace memstrata
