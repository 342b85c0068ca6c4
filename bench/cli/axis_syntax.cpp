#include "bench/cli/axis_syntax.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <map>

#include "core/base/errors.hpp"
#include "core/base/sizes.hpp"
#include "core/base/text.hpp"

namespace memstrata {
namespace {

const std::map<std::string, std::int64_t, std::less<>> byte_units = {
    {"b", 1},          {"kib", kib},          {"mib", mib},
    {"gib", gib},      {"tib", tib},          {"kb", 1'000},
    {"mb", 1'000'000}, {"gb", 1'000'000'000}, {"tb", 1'000'000'000'000}};

std::string_view trim(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t\r\n")));
  return text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
}

// The axis S counts a scalar's 4-byte words. Its values can also be given by these names.
std::vector<std::pair<std::string_view, std::int64_t>> scalar_names(const Axis& axis) {
  if (axis.name != "S") return {};
  std::vector<std::pair<std::string_view, std::int64_t>> names = {
      {"float", 1}, {"double", 2}, {"complex", 4}};
  std::erase_if(names, [&axis](const auto& name) { return !axis.only.contains(name.second); });
  return names;
}

class Parser {
 public:
  Parser(const Axis& axis, std::string_view text) : axis_(axis), text_(text) {}

  std::vector<Choice> parse() {
    if (axis_.takes_text() && axis_.words.empty()) {
      if (text_.empty()) refuse("a value is missing");
      return {Value(std::string(text_))};
    }
    for (const std::string& item : split(text_, ',')) {
      is_path(trim(item)) ? add(Value(std::string(trim(item))))
                          : parse_item(trim(lower_case(item)));
    }
    return choices_;
  }

 private:
  [[noreturn]] void refuse(const std::string& cause, const std::string& hint = "") const {
    throw UsageError(fmt::format("{}={}: {}. {} takes {}{}", axis_.name, quoted_input(text_), cause,
                                 axis_.name, values_text(axis_), hint));
  }

  // An axis may take paths beside its words. A misspelt word is still reported as one.
  bool is_path(std::string_view item) const {
    std::error_code unreadable;
    return axis_.takes_text() && !axis_.words.contains(lower_case(item)) &&
           (item.find_first_of("./@") != std::string_view::npos ||
            std::filesystem::exists(item, unreadable));
  }

  void add(Choice choice) {
    if (choices_.size() == max_cases) {
      refuse(fmt::format("more than {} values, the most cases of one command", max_cases));
    }
    choices_.push_back(std::move(choice));
  }

  void parse_item(std::string_view item) {
    if (item.empty()) refuse("a value is missing");
    for (const auto& [name, number] : scalar_names(axis_)) {
      if (item == name) return add(Value(number));
    }
    if (axis_.words.contains(item)) {
      add(Value(std::string(item)));
    } else if (!axis_.takes_numbers()) {
      refuse(quoted_input(item) + " is unknown",
             suggestion(item, {axis_.words.begin(), axis_.words.end()}));
    } else if (const auto dots = item.find(".."); dots != std::string_view::npos) {
      parse_range(item.substr(0, dots), item.substr(dots + 2));
    } else if (axis_.kind == Axis::Kind::bytes && item.back() == '%') {
      const auto [percent, unit] = leading_number(item);
      if (unit != "%" || percent <= 0 || percent > 100)
        refuse("a share is above 0% and at most 100%");
      add(Share{percent / 100});
    } else {
      add(Value(allowed(whole_number(item, axis_.kind))));
    }
  }

  void parse_range(std::string_view from, std::string_view rest) {
    // The plus of an exponent, as in 1e+6, starts no step.
    std::size_t mark = rest.find_first_of("x+");
    if (mark != std::string_view::npos && mark > 0 && rest.substr(mark - 1, 2) == "e+") {
      mark = rest.find_first_of("x+", mark + 1);
    }
    const bool has_step = mark != std::string_view::npos;
    const bool multiply = has_step ? rest[mark] == 'x' : axis_.kind == Axis::Kind::bytes;
    const std::int64_t least_step = multiply ? 2 : 1;
    const std::int64_t step =
        has_step ? whole_number(rest.substr(mark + 1), multiply ? Axis::Kind::usual : axis_.kind)
                 : least_step;
    const std::int64_t first = allowed(whole_number(from, axis_.kind));
    const std::int64_t last = allowed(whole_number(rest.substr(0, mark), axis_.kind));
    if (first > last) refuse("the range ends before it starts");
    if (step < least_step) refuse("a step is at least x2 or +1");
    for (std::int64_t value = first; value <= last;
         value = multiply ? saturating_product({value, step}) : saturating_sum({value, step})) {
      add(Value(allowed(value)));
    }
  }

  std::pair<double, std::string_view> leading_number(std::string_view item) const {
    double number = 0;
    const auto [end, error] = std::from_chars(item.data(), item.data() + item.size(), number);
    if (error == std::errc::result_out_of_range) refuse(quoted_input(item) + " is out of range");
    if (error != std::errc() || !std::isfinite(number)) {
      refuse(quoted_input(item) + " is not a number",
             suggestion(item, {axis_.words.begin(), axis_.words.end()}));
    }
    return {number, trim(item.substr(end - item.data()))};
  }

  std::int64_t whole_number(std::string_view item, Axis::Kind kind) const {
    auto [number, unit] = leading_number(trim(item));
    if (!unit.empty()) {
      if (kind != Axis::Kind::bytes) refuse(quoted_input(item) + " is not a number");
      const auto factor = byte_units.find(unit);
      if (factor == byte_units.end()) {
        refuse(quoted_input(unit) + " is none of the units B, KiB, MiB, GiB, TiB, kB, MB, GB, TB");
      }
      number *= static_cast<double>(factor->second);
    }
    // Up to 2^53 a double holds every whole number, and no axis goes beyond.
    if (std::abs(number) > 0x1p53) refuse(quoted_input(item) + " is out of range");
    // 4.35 MB is whole, although its product in binary is a rounding away.
    if (std::abs(number - std::round(number)) > std::abs(number) * 0x1p-51) {
      refuse(quoted_input(item) + " is not a whole number");
    }
    return std::llround(number);
  }

  std::int64_t allowed(std::int64_t number) const {
    if (!axis_.allows(number)) refuse(fmt::format("{} is out of range", number));
    return number;
  }

  const Axis& axis_;
  std::string_view text_;
  std::vector<Choice> choices_;
};

}  // namespace

std::vector<Choice> parse_choices(const Axis& axis, std::string_view text) {
  return Parser(axis, text).parse();
}

std::string values_text(const Axis& axis) {
  std::vector<std::string_view> names;
  for (const auto& name : scalar_names(axis)) names.push_back(name.first);
  return axis.range_text() + (names.empty() ? "" : fmt::format(" ({})", fmt::join(names, ", ")));
}

std::string default_text(const Axis& axis) {
  if (!axis.defaults.empty() || !axis.default_rule.empty()) return std::string(axis.defaults);
  return fmt::format("{}", fmt::join(axis.words, ","));
}

}  // namespace memstrata
