#include "bench/plan/filter.hpp"

#include <fmt/format.h>
#include <regex.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>

#include "core/base/errors.hpp"
#include "core/base/text.hpp"

namespace memstrata {
namespace {

constexpr std::size_t longest_filter = 65'536;
constexpr std::size_t deepest_filter = 32;
constexpr std::int64_t most_operators = 2'000;
constexpr int most_anchors = 8;  // in a row, which take the library exponential time

// The largest number in the braces of {m,n}.
std::int64_t copies_of(std::string_view braces) {
  std::int64_t most = 1;
  for (const std::string& part : split(braces, ',')) {
    int number = 0;
    std::from_chars(part.data(), part.data() + part.size(), number);
    most = std::max<std::int64_t>(most, number);
  }
  return most;
}

// The library writes out what + and {m,n} repeat, and then recurses through the operators.
Problem excess_of(std::string_view pattern) {
  if (pattern.size() > longest_filter) return fmt::format("{} characters", longest_filter);
  std::vector<std::int64_t> before_groups;
  int anchors = 0;
  std::int64_t operators = 0;
  std::int64_t before_last = 0;  // the operators before what a repetition would repeat
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const char letter = pattern[at];
    const bool is_anchor = letter == '^' || letter == '$' ||
                           (letter == '\\' && pattern.find_first_of("bB<>`'", at + 1) == at + 1);
    if (is_anchor && ++anchors > most_anchors)
      return fmt::format("{} anchors in a row", most_anchors);
    if (!is_anchor && letter != '(' && letter != ')') anchors = 0;
    if (letter == '(') {
      before_groups.push_back(operators++);
    } else if (letter == ')' && !before_groups.empty()) {
      before_last = before_groups.back();
      before_groups.pop_back();
    } else if (letter == '+') {
      operators += operators - before_last + 1;
    } else if (letter == '{') {
      const std::size_t end = std::min(pattern.find('}', at), pattern.size());
      operators = before_last +
                  (operators - before_last + 1) * copies_of(pattern.substr(at + 1, end - at - 1));
      at = end;
    } else if (letter == '*' || letter == '?' || letter == '|') {
      ++operators;
    } else {
      before_last = operators;
      if (letter == '\\') ++at;
    }
    if (before_groups.size() > deepest_filter)
      return fmt::format("{} levels of parentheses", deepest_filter);
    if (operators > most_operators)
      return fmt::format("{} operators, counting each repeat", most_operators);
  }
  return {};
}

}  // namespace

// std::regex would recurse once for each letter that it matches.
void apply_filter(std::vector<Case>& cases, const std::string& filter) {
  if (filter.empty() || filter == "all") return;
  const auto refuse = [&filter](const std::string& cause) {
    throw UsageError(fmt::format("--benchmark_filter={} {}", quoted_input(filter), cause));
  };
  const bool negative = filter.front() == '-';
  const std::string text = filter.substr(negative ? 1 : 0);
  if (const Problem excess = excess_of(text)) refuse("is beyond the limit of " + *excess);
  regex_t pattern;
  if (const int error = regcomp(&pattern, text.c_str(), REG_EXTENDED | REG_NOSUB); error != 0) {
    std::array<char, 128> cause{};
    regerror(error, &pattern, cause.data(), cause.size());
    refuse(fmt::format("is no regular expression: {}", cause.data()));
  }
  const std::shared_ptr<regex_t> compiled(&pattern, regfree);
  const auto matches = [&pattern](const std::string& subject) {
    return !subject.empty() && regexec(&pattern, subject.c_str(), 0, nullptr, 0) == 0;
  };
  std::erase_if(cases, [&](const Case& one) {
    return (matches(one.label) || matches(one.name)) == negative;
  });
  if (cases.empty()) refuse("matches no case; --list shows the cases");
}

}  // namespace memstrata
