#include "kernels/common/plateaus.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "core/base/units.hpp"
#include "kernels/common/levels.hpp"

namespace memstrata::hierarchy {

namespace {

constexpr double spread = StepRule().spread;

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

Step step_between(const Curve& latencies, const Plateau& below, const Plateau& above,
                  double onset) {
  const auto first_beyond = [&](double share) {
    const double level = below.value + share * (above.value - below.value);
    return std::ranges::find_if(latencies, [level](const auto& at) { return at.second > level; });
  };
  const auto risen = first_beyond(onset);
  const std::int64_t size = std::prev(risen)->first;
  // The slowest rise of a real cache, under random replacement, is half done at twice its size.
  const auto half = first_beyond(0.5);
  const bool is_clear = std::prev(half)->first <= 2 * size && half->first <= 4 * size;
  return {size, risen->first, below.value, above.value, is_clear};
}

}  // namespace

std::vector<Plateau> find_plateaus(const Curve& curve, const StepRule& rule) {
  std::vector<Plateau> plateaus;
  for (auto first = curve.begin(); first != curve.end();) {
    std::vector<double> sorted = {first->second};
    auto end = std::next(first);
    for (; end != curve.end(); ++end) {
      const double value = end->second;
      if (value > rule.spread * sorted.front() || rule.spread * value < sorted.back()) break;
      sorted.insert(std::upper_bound(sorted.begin(), sorted.end(), value), value);
    }
    const Plateau run{first->first, std::prev(end)->first, sorted[sorted.size() / 2]};
    const bool wide = static_cast<double>(run.last_size) >=
                      rule.least_width * static_cast<double>(run.first_size);
    if (wide) plateaus.push_back(run);
    first = wide ? end : std::next(first);
  }
  return plateaus;
}

std::vector<Step> find_steps(Curve latencies, const StepRule& rule) {
  double least = std::numeric_limits<double>::infinity();
  for (auto at = latencies.rbegin(); at != latencies.rend(); ++at)
    at->second = least = std::min(least, at->second);
  std::vector<Plateau> plateaus = find_plateaus(latencies, rule);
  if (plateaus.empty()) return {};
  // The last value alone may be noise, so the one before it stands for a plateau that is missing.
  const auto& [end_size, end_value] = *std::prev(latencies.end(), 2);
  const std::size_t closed = plateaus.size();
  if (end_size > plateaus.back().last_size) plateaus.push_back({end_size, end_size, end_value});
  std::vector<Step> steps;
  for (std::size_t p = 1; p < plateaus.size(); ++p) {
    if (plateaus[p].value < rule.least_rise * plateaus[p - 1].value) continue;
    steps.push_back(step_between(latencies, plateaus[p - 1], plateaus[p], rule.onset));
    steps.back().is_open = p == closed;
  }
  return steps;
}

std::string format_binary(std::int64_t bytes) {
  auto value = static_cast<double>(bytes);
  const char* unit = "B";
  for (const char* larger : {"KiB", "MiB", "GiB", "TiB"}) {
    if (value < 1024) break;
    value /= 1024;
    unit = larger;
  }
  return fmt::format("{:.{}g} {}", value, value < 999 ? 3 : 4, unit);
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
  std::map<std::string, Curve> sweeps;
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
