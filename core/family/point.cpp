#include "core/family/point.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/units.hpp"

namespace memstrata {
namespace {

std::string display(const Axis& axis, std::int64_t number) {
  return axis.kind == Axis::Kind::bytes ? format_bytes(number) : std::to_string(number);
}

}  // namespace

std::string to_text(const Value& value) {
  const auto* number = std::get_if<std::int64_t>(&value);
  return number != nullptr ? std::to_string(*number) : std::get<std::string>(value);
}

std::string Axis::range_text() const {
  std::vector<std::string> parts;
  for (const std::int64_t number : only) parts.push_back(display(*this, number));
  if (max >= min) parts.push_back(display(*this, min) + " to " + display(*this, max));
  parts.insert(parts.end(), words.begin(), words.end());
  if (takes_text()) parts.emplace_back(text);
  if (parts.size() == 1) return parts.front();
  return fmt::format("{} or {}", fmt::join(parts.begin(), parts.end() - 1, ", "), parts.back());
}

Setting::Setting(const Axis& of, Value chosen) : axis(of.name), value(std::move(chosen)) {
  const auto* word = std::get_if<std::string>(&value);
  if (word != nullptr && !of.takes_text() && !of.words.contains(*word)) {
    throw std::logic_error(fmt::format("the axis {} has no word {}", axis, *word));
  }
}

bool Point::is(AxisWord word) const {
  const auto found = values_.find(word.axis);
  return found != values_.end() && found->second == Value(std::string(word.word));
}

const Value& Point::at(const Axis& axis) const {
  if (!has(axis)) throw std::logic_error(fmt::format("the axis {} has no value", axis.name));
  return values_.at(axis.name);
}

std::string Point::spelled(const Axis& axis) const {
  return shown_.contains(axis.name) ? shown_.at(axis.name) : to_text(at(axis));
}

std::string Point::describe(const std::vector<Axis>& axes) const {
  std::vector<std::string> parts;
  for (const Axis& axis : axes) {
    if (has(axis)) parts.push_back(fmt::format("{}={}", axis.name, displayed(axis)));
  }
  return fmt::format("{}", fmt::join(parts, " "));
}

std::string Point::displayed(const Axis& axis) const {
  return std::holds_alternative<std::string>(at(axis)) ? spelled(axis)
                                                       : display(axis, number(axis));
}

}  // namespace memstrata
