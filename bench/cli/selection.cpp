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
  const auto found = std::find_if(all.begin(), all.end(), [&name](const Named& entry) {
    return lower_case(entry.name) == lower_case(name);
  });
  return found == all.end() ? nullptr : &*found;
}

template <class Named>
[[noreturn]] void refuse_name(const std::string& kind, const std::string& name,
                              const std::vector<Named>& all) {
  std::vector<std::string> names(all.size());
  std::transform(all.begin(), all.end(), names.begin(),
                 [](const Named& entry) { return entry.name; });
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

void check_families(const std::vector<Family>& families) {
  for (const Family& family : families) {
    const auto require = [&family](bool holds, const std::string& fault) {
      if (!holds) throw std::logic_error(fmt::format("the family {}: {}", family.name, fault));
    };
    const auto is_name = [](std::string_view name) {
      return !name.empty() && name.find_first_of("/:=@, ") == std::string_view::npos;
    };
    require(is_name(family.name) && find_named(families, family.name) == &family,
            "it needs a name of its own, without /:=@, or spaces");
    require(family.plan != nullptr, "it has no plan");
    for (const Axis& axis : family.axes) {
      const std::string name(axis.name);
      require(is_name(name) && find_named(family.axes, name) == &axis,
              "the axis '" + name + "' needs a name of its own, without /:=@, or spaces");
      for (const std::string_view word : axis.words) {
        require(is_name(word) && word == lower_case(word),
                name + "'s words must be in lower case, without /:=@, or spaces");
      }
      require(axis.takes_numbers() || axis.takes_text() || !axis.words.empty(),
              name + " takes no values; give it max, only, words or text");
      const std::string defaults = default_text(axis);
      require(!defaults.empty() || !axis.default_rule.empty() || axis.takes_text(),
              name + " has no default");
      try {
        if (!defaults.empty()) parse_choices(axis, defaults);
      } catch (const UsageError& error) {
        require(false, std::string("a wrong default, ") + error.what());
      }
    }
  }
}

bool starts_selection(const std::string& word, const std::vector<Family>& families) {
  return find_named(families, split(word, '/').front()) != nullptr;
}

std::vector<Selection> parse_selections(const std::vector<std::string>& words,
                                        const std::vector<Family>& families) {
  std::vector<Selection> selections;
  std::size_t bare_values = 0;
  for (const std::string& word : words) {
    const std::vector<std::string> parts = split(word, '/');
    if (const Family* family = find_named(families, parts.front())) {
      selections.push_back({family, {}, word});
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
