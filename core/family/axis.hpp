#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "core/family/point.hpp"
#include "core/machine/machine.hpp"

namespace memstrata {

// One parameter of a family, with the values that it accepts.
struct Axis {
  enum class Kind {
    count,  // a whole number from min to max, or one of `words`
    bytes,  // the same, with units and shares of memory
    word,   // one of `words`
    text,   // one value as it was typed, such as a path
    label,  // one of `words`, or text if there are none; labels the case and is no part of its name
  };

  std::string name;
  std::string meaning;
  Kind kind = Kind::count;
  std::int64_t min = 1;
  std::int64_t max = 0;
  std::vector<std::int64_t> only;  // if not empty, the only numbers allowed
  std::vector<std::string> words;
  // Swept when the axis is not given. If empty, the family's `resolve` chooses, as
  // `default_rule` tells the user.
  std::vector<Value> defaults;
  std::string default_rule;
  // In place of `defaults`, where they depend on the values given and those of earlier axes.
  std::function<std::vector<Value>(const Point&, const Machine&)> sweep;

  // For text: what it is, in the help, and how a resolved value appears in names and tables.
  std::string text_rule = "any text";
  std::function<std::string(const std::string&)> identify;

  bool takes_text() const { return !takes_numbers() && words.empty(); }
  bool takes_numbers() const { return kind == Kind::count || kind == Kind::bytes; }
  bool allows(std::int64_t number) const;

  // The valid values in words: "1 to 8", "1, 2 or 4", "1 to 1024 or auto".
  std::string range_text() const;

  // A value as a case's name has it.
  std::string spell(const Value& value) const;

  // A value as a table shows it.
  std::string display(const Value& value) const;
};

}  // namespace memstrata
