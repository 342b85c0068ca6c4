#include "kernels/common/plateaus.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "core/base/units.hpp"
#include "kernels/common/levels.hpp"

namespace memstrata::hierarchy {

namespace {

constexpr double spread = 1.15;

// A gentle rise within one level is cut into several plateaus. This keeps the widest of each level.
std::vector<Plateau> join_within_levels(
    const std::vector<Plateau>& runs, const std::function<std::string(const Plateau&)>& level_of) {
  std::vector<Plateau> joined;
  double widest = 0;
  for (const Plateau& run : runs) {
    if (joined.empty() || level_of(joined.back()) != level_of(run) ||
        std::abs(std::log(run.value / joined.back().value)) > 2 * std::log(spread)) {
      joined.push_back(run);
      widest = 0;
    }
    const double width = static_cast<double>(run.last_size) / static_cast<double>(run.first_size);
    if (width > widest) joined.back().value = run.value;
    widest = std::max(widest, width);
    joined.back().last_size = run.last_size;
  }
  return joined;
}

}  // namespace

std::vector<Plateau> find_plateaus(const std::map<std::int64_t, double>& value_by_size) {
  std::vector<Plateau> plateaus;
  for (auto first = value_by_size.begin(); first != value_by_size.end();) {
    std::vector<double> sorted = {first->second};
    auto end = std::next(first);
    for (; end != value_by_size.end(); ++end) {
      const double value = end->second;
      if (value > spread * sorted.front() || spread * value < sorted.back()) break;
      sorted.insert(std::upper_bound(sorted.begin(), sorted.end(), value), value);
    }
    const Plateau run{first->first, std::prev(end)->first, sorted[sorted.size() / 2]};
    const bool wide = run.last_size >= 2 * run.first_size;
    if (wide) plateaus.push_back(run);
    first = wide ? end : std::next(first);
  }
  return plateaus;
}

void flag_alike_levels(std::vector<Sample>& samples, const std::vector<Axis>& other_axes,
                       const Figure& figure) {
  std::map<std::string, std::map<std::size_t, std::vector<Counters*>>> groups;
  for (auto& [point, counters] : samples) {
    const auto is = [&point = point](AxisWord word) { return point.is(word); };
    if (!is(axis::level["l1"]) && !is(axis::level["l2"]) && !is(axis::level["l3"]) &&
        !is(axis::level["dram"]))
      continue;
    groups[point.describe(other_axes)][point.choice(axis::level)].push_back(&counters);
  }
  const auto speed = [&figure](const Counters* counters) {
    return figure.oriented(counters->at(figure.counter));
  };
  for (const auto& [others, levels] : groups) {
    for (auto level = levels.begin(); std::next(level) != levels.end(); ++level) {
      const double next = speed(std::ranges::min(std::next(level)->second, {}, speed));
      for (Counters* counters : level->second) {
        if (speed(counters) < spread * next) (*counters)["like_next_level"] = 1;
      }
    }
  }
}

std::string describe_plateaus(const std::vector<Sample>& samples,
                              const std::vector<Axis>& other_axes, const Figure& figure,
                              const std::function<Machine(Point)>& seen_by) {
  std::map<std::string, std::map<std::int64_t, double>> sweeps;
  std::map<std::string, Point> examples;
  for (const auto& [point, counters] : samples) {
    if (!point.is(axis::level["any"])) continue;
    const std::string title = point.describe(other_axes);
    sweeps[title][point.number(axis::size)] = counters.at(figure.counter) * figure.scale;
    examples.emplace(title, point);
  }
  std::string text;
  for (const auto& [title, sweep] : sweeps) {
    const Machine machine = seen_by(examples.at(title));
    const auto level_of = [&machine](const Plateau& run) {
      const auto middle = std::llround(std::sqrt(run.first_size) * std::sqrt(run.last_size));
      return level_holding(middle, machine.device, machine.threads);
    };
    const std::vector<Plateau> plateaus = join_within_levels(find_plateaus(sweep), level_of);
    if (sweep.size() < 4 || plateaus.empty()) continue;
    text += fmt::format("  Plateaus{}{}:\n", title.empty() ? "" : " at ", title);
    for (const Plateau& plateau : plateaus) {
      const auto& [first, last, value] = plateau;
      text +=
          fmt::format("    {:<4} {:>6} {}  from {} to {}{}\n", level_of(plateau),
                      format_number(value), figure.unit, format_bytes(first), format_bytes(last),
                      last == sweep.rbegin()->first ? ", where the sweep ends" : "");
    }
  }
  return text;
}

}  // namespace memstrata::hierarchy
