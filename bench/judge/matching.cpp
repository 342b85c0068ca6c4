#include "bench/judge/matching.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <unordered_map>
#include <unordered_set>

namespace memstrata::judge {
namespace {

// Cases of equal keys are matched. An empty key matches nothing.
using Key = std::function<std::string(const CaseResult&)>;
using Freedoms = std::vector<Freedom>;

// No text of a Run holds this, so keys that are joined with it cannot run into each other.
constexpr char key_separator = '\n';

bool is_file(const AxisValue& axis) {
  const auto* const text = std::get_if<std::string>(&axis.value);
  return text != nullptr && text->find('@') != std::string::npos;
}

bool has_freedom(const CaseResult& result, Freedom freedom) {
  return std::ranges::find(result.axes, freedom, &AxisValue::freedom) != result.axes.end();
}

std::string key_without(const CaseResult& result, const Freedoms& dropped,
                        const std::vector<std::string_view>& dropped_names = {}) {
  std::string key = result.family;
  for (const AxisValue& axis : result.axes) {
    if (std::ranges::find(dropped, axis.freedom) != dropped.end()) continue;
    if (std::ranges::find(dropped_names, axis.name) != dropped_names.end()) continue;
    const std::string text = axis.text();
    key += '/' + axis.name + ':' + (is_file(axis) ? text.substr(text.rfind('@')) : text);
  }
  return key;
}

// Returns the cases of a cache level that come in one size only, by their keys without it.
std::unordered_map<std::string, const CaseResult*> by_cache_level(const CaseList& cases) {
  std::unordered_map<std::string, const CaseResult*> found;
  for (const CaseResult* result : cases) {
    if (!has_freedom(*result, Freedom::cache)) continue;
    const auto [entry, is_new] = found.emplace(key_without(*result, {Freedom::cache}), result);
    if (!is_new) entry->second = nullptr;
  }
  std::erase_if(found, [](const auto& entry) { return entry.second == nullptr; });
  return found;
}

// The fewer axes a key leaves out, the earlier it stands.
std::vector<Key> role_keys() {
  const auto role = [](const Freedoms& dropped) -> Key {
    const bool any_amount = std::ranges::find(dropped, Freedom::amount) != dropped.end();
    return [dropped, any_amount](const CaseResult& result) -> std::string {
      // A case within the caches must not meet one beyond them that merely has a further axis.
      if (!result.sample || (any_amount && !has_freedom(result, Freedom::amount))) return "";
      return key_without(result, dropped) + key_separator + result.label + key_separator +
             result.metric.counter;
    };
  };
  using enum Freedom;
  return {role({repeats}), role({repeats, amount}), role({repeats, choice}),
          role({repeats, amount, choice})};
}

// Of several cases of one role, the largest is the least helped by the caches.
std::vector<std::int64_t> size_of(const CaseResult* result) {
  std::vector<std::int64_t> size;
  for (const Freedom freedom : {Freedom::amount, Freedom::repeats}) {
    for (const AxisValue& axis : result->axes) {
      if (axis.freedom == freedom) size.push_back(axis.number().value_or(0));
    }
  }
  return size;
}

// Returns the rows that at least `least` runs have under this key, and takes their cases out of
// `left`. Of a run's cases with one key, the last is taken.
std::vector<LinedUp> take_rows(std::vector<CaseList>& left, const Key& key, std::size_t least) {
  std::map<std::string, LinedUp> found;
  for (std::size_t run = 0; run < left.size(); ++run) {
    for (const CaseResult* result : left[run]) {
      if (std::string text = key(*result); !text.empty()) {
        found.try_emplace(std::move(text), left.size()).first->second[run] = result;
      }
    }
  }
  std::vector<LinedUp> rows;
  std::unordered_set<const CaseResult*> taken;
  for (auto& [text, row] : found) {
    if (row.size() - std::ranges::count(row, nullptr) < least) continue;
    taken.insert(row.begin(), row.end());
    rows.push_back(std::move(row));
  }
  for (CaseList& cases : left) {
    std::erase_if(cases, [&taken](const CaseResult* result) { return taken.contains(result); });
  }
  return rows;
}

// Returns the rows of two runs or more, and leaves the other cases in `left`. Rows with more runs
// take their cases first, and among those the earlier keys.
std::vector<LinedUp> group_cases(std::vector<CaseList>& left, const std::vector<Key>& keys) {
  for (CaseList& cases : left) std::ranges::stable_sort(cases, {}, size_of);
  std::vector<LinedUp> rows;
  for (std::size_t least = left.size(); least > 1; --least) {
    for (const Key& key : keys) std::ranges::move(take_rows(left, key, least), back_inserter(rows));
  }
  return rows;
}

Key with_metric(const Key& key) {
  return [key](const CaseResult& result) {
    const std::string text = key(result);
    return text.empty() ? text : text + key_separator + result.metric.counter;
  };
}

Key of_labelled(const Key& key) {
  return [key](const CaseResult& result) {
    const std::string text = result.label.empty() ? "" : key(result);
    return text.empty() ? text : text + key_separator + result.label;
  };
}

std::vector<Key> line_up_keys(const std::vector<Run>& runs) {
  std::unordered_map<const CaseResult*, std::string> levels;
  for (const Run& run : runs) {
    for (const auto& [key, result] : by_cache_level(cases_of(run))) levels[result] = key;
  }
  const Key by_name = with_metric([](const CaseResult& result) { return result.name; });
  const Key by_level = with_metric([levels](const CaseResult& result) {
    return levels.contains(&result) ? levels.at(&result) : "";
  });
  std::vector<Key> exact = {by_name, with_metric(content_key), by_level};
  const auto is_other = [&runs](const Run& run) { return machines_differ(runs.front(), run); };
  if (std::ranges::none_of(runs, is_other)) return exact;

  // A preset's name on one machine can be that of a sweep's point on another.
  const std::vector<Key> roles = role_keys();
  std::vector<Key> keys = {of_labelled(by_name)};
  std::ranges::transform(roles, back_inserter(keys), of_labelled);
  keys.insert(keys.end(), exact.begin(), exact.end());
  keys.insert(keys.end(), roles.begin(), roles.end());
  return keys;
}

}  // namespace

CaseList cases_of(const Run& run) {
  CaseList cases;
  cases.reserve(run.cases.size());
  for (const CaseResult& result : run.cases) cases.push_back(&result);
  return cases;
}

std::string content_key(const CaseResult& result) { return key_without(result, {}); }

std::string key_on_any_gpu(const CaseResult& result) {
  return key_without(result, {}, {"gpu", "peer"});
}

std::string comparable_key(const CaseResult& result) {
  std::vector<std::string_view> places = {"gpu", "peer"};
  // Without a kind of path, only the node tells a near path from a remote one.
  if (is_link(result.part) && !result.path.empty()) places.emplace_back("memory_node");
  return key_without(result, {}, places) + (result.path.empty() ? "" : " over " + result.path);
}

CaseList match_cases(const CaseList& baseline, const CaseList& run) {
  std::unordered_map<std::string_view, const CaseResult*> by_name;
  std::unordered_map<std::string, const CaseResult*> by_contents;
  for (const CaseResult* result : run) {
    by_name.emplace(result->name, result);
    by_contents.emplace(content_key(*result), result);
  }
  auto run_levels = by_cache_level(run);
  std::unordered_map<const CaseResult*, const CaseResult*> by_level;
  for (const auto& [key, result] : by_cache_level(baseline)) by_level[result] = run_levels[key];

  CaseList matches;
  for (const CaseResult* expected : baseline) {
    const CaseResult* match = by_name[expected->name];
    if (match == nullptr) match = by_contents[content_key(*expected)];
    matches.push_back(match != nullptr ? match : by_level[expected]);
  }
  return matches;
}

CaseList match_cases_and_roles(const CaseList& baseline, const CaseList& run) {
  CaseList matches = match_cases(baseline, run);
  const std::unordered_set<const CaseResult*> taken(matches.begin(), matches.end());
  std::vector<CaseList> left(2);
  std::unordered_map<const CaseResult*, std::size_t> places;
  for (std::size_t place = 0; place < baseline.size(); ++place) {
    places[baseline[place]] = place;
    if (matches[place] == nullptr) left[0].push_back(baseline[place]);
  }
  std::ranges::copy_if(run, back_inserter(left[1]),
                       [&taken](const CaseResult* result) { return !taken.contains(result); });
  for (const LinedUp& row : group_cases(left, role_keys())) matches[places.at(row[0])] = row[1];
  return matches;
}

bool machines_differ(const Run& first, const Run& second) {
  return first.context["device_name"].text() != second.context["device_name"].text() ||
         first.context["backend"].text() != second.context["backend"].text() ||
         first.context["threads"].number() != second.context["threads"].number();
}

std::vector<LinedUp> line_up(const std::vector<Run>& runs) {
  std::vector<CaseList> left;
  std::unordered_map<const CaseResult*, std::size_t> places;
  for (const Run& run : runs) {
    for (const CaseResult* result : left.emplace_back(cases_of(run))) {
      places.emplace(result, places.size());
    }
  }
  std::vector<LinedUp> rows = group_cases(left, line_up_keys(runs));
  for (std::size_t run = 0; run < runs.size(); ++run) {
    for (const CaseResult* result : left[run]) rows.emplace_back(runs.size())[run] = result;
  }
  std::ranges::sort(rows, {}, [&places](const LinedUp& row) { return places.at(&first_of(row)); });
  return rows;
}

const CaseResult& first_of(const LinedUp& row) {
  return **std::ranges::find_if(row, [](const CaseResult* result) { return result != nullptr; });
}

std::vector<std::string> differing_axes(const LinedUp& row) {
  std::vector<std::string> names;
  for (const CaseResult* result : row) {
    if (result == nullptr) continue;
    for (const AxisValue& axis : result->axes) {
      const auto differs = [&axis](const CaseResult* other) {
        const AxisValue* const own = other == nullptr ? &axis : other->axis(axis.name);
        return own == nullptr || own->value != axis.value;
      };
      const bool listed = std::ranges::find(names, axis.name) != names.end();
      if (!listed && !is_file(axis) && std::ranges::any_of(row, differs))
        names.push_back(axis.name);
    }
  }
  return names;
}

bool is_resized(const LinedUp& row) {
  return std::ranges::any_of(differing_axes(row), [&row](const std::string& name) {
    return std::ranges::any_of(row, [&name](const CaseResult* result) {
      const AxisValue* const axis = result == nullptr ? nullptr : result->axis(name);
      return axis != nullptr && axis->freedom != Freedom::repeats &&
             axis->freedom != Freedom::choice;
    });
  });
}

}  // namespace memstrata::judge
