#include "bench/cli/selection.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/base/errors.hpp"
#include "core/base/text.hpp"

namespace memstrata {
namespace {

template <class Named>
const Named* find_named(const std::vector<Named>& all, const std::string& name) {
  const auto found = std::find_if(all.begin(), all.end(), [&name](const Named& one) {
    return lower_case(one.name) == lower_case(name);
  });
  return found == all.end() ? nullptr : &*found;
}

template <class Named>
[[noreturn]] void refuse_name(const std::string& kind, const std::string& name,
                              const std::vector<Named>& all) {
  std::vector<std::string> names(all.size());
  std::transform(all.begin(), all.end(), names.begin(), [](const Named& one) { return one.name; });
  throw UsageError(fmt::format("{} is no {}. There are {}{}", quoted_input(name), kind,
                               fmt::join(names, ", "), suggestion(name, names)));
}

// `bare_values` counts those before this word.
void add_word(Selection& selection, const std::string& word, std::size_t& bare_values) {
  const Family& family = *selection.family;
  const std::size_t mark = word.find_first_of("=:");
  const bool bare = mark == std::string::npos;
  if (bare && bare_values == family.axes.size()) {
    throw UsageError(fmt::format("{} is one value too many: {} has {} axes", quoted_input(word),
                                 family.name, family.axes.size()));
  }
  const Axis* axis =
      bare ? &family.axes[bare_values++] : find_named(family.axes, word.substr(0, mark));
  if (axis == nullptr) refuse_name("axis of " + family.name, word.substr(0, mark), family.axes);
  const auto choices = parse_choices(*axis, bare ? word : word.substr(mark + 1));
  const auto [known, is_first] = selection.choices.emplace(axis->name, choices);
  if (is_first) return;
  if (!axis->takes_text()) {
    throw UsageError(
        fmt::format("{} is given twice, the second time by {}; a list is written {}=a,b",
                    axis->name, quoted_input(word), axis->name));
  }
  // Text may hold commas, so its list is written by repeating the axis.
  known->second.push_back(choices.front());
}

}  // namespace

std::vector<Selection> parse_selections(const std::vector<std::string>& words,
                                        const std::vector<Family>& families) {
  std::vector<Selection> selections;
  std::size_t bare_values = 0;
  for (const std::string& word : words) {
    const std::vector<std::string> parts = split(word, '/');
    if (const Family* family = find_named(families, parts.front())) {
      selections.push_back({family, {}});
      bare_values = 0;
      for (std::size_t p = 1; p < parts.size(); ++p) {
        add_word(selections.back(), parts[p], bare_values);
      }
    } else if (selections.empty()) {
      refuse_name("family", parts.front(), families);
    } else {
      add_word(selections.back(), word, bare_values);
    }
  }
  return selections;
}

}  // namespace memstrata
