#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace memstrata {

// One value of an axis: a number (sizes in bytes) or a lower-case word.
using Value = std::variant<std::int64_t, std::string>;

inline std::string to_text(const Value& value) {
  const auto* number = std::get_if<std::int64_t>(&value);
  return number != nullptr ? std::to_string(*number) : std::get<std::string>(value);
}

// A choice of values by axis name. It is partial until its family has resolved it.
class Point {
 public:
  Point() = default;
  Point(std::initializer_list<std::pair<const std::string, Value>> values) : values_(values) {}

  bool has(const std::string& axis) const { return values_.count(axis) != 0; }
  const Value& at(const std::string& axis) const { return values_.at(axis); }
  std::int64_t number(const std::string& axis) const { return std::get<std::int64_t>(at(axis)); }
  const std::string& word(const std::string& axis) const { return std::get<std::string>(at(axis)); }
  bool is(const std::string& axis, const std::string& word) const {
    return has(axis) && at(axis) == Value(word);
  }

  // The word's place in `words`, as the enumeration that has their order.
  template <class Enum>
  Enum choice(const std::string& axis, const std::vector<std::string>& words) const {
    return static_cast<Enum>(std::find(words.begin(), words.end(), word(axis)) - words.begin());
  }

  void set(const std::string& axis, Value value) { values_[axis] = std::move(value); }
  void erase(const std::string& axis) { values_.erase(axis); }
  void set_default(const std::string& axis, Value value) {
    values_.emplace(axis, std::move(value));
  }

 private:
  std::map<std::string, Value> values_;
};

}  // namespace memstrata
