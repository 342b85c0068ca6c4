#include "kernels/common/place_tables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/base/console.hpp"
#include "core/base/statistics.hpp"
#include "core/base/units.hpp"
#include "kernels/common/place.hpp"

namespace memstrata::node {
namespace {

// A group has the cases that agree in all but the varied axes. It maps those axes' values to the
// case's metric.
using Group = std::map<std::vector<std::int64_t>, double>;

std::map<std::string, Group> group_by_others(const std::vector<Sample>& samples,
                                             const std::vector<Axis>& axes,
                                             const std::vector<Axis>& varied,
                                             const Figure& figure) {
  std::map<std::string, Group> groups;
  for (auto [point, counters] : samples) {
    std::vector<std::int64_t> values;
    for (const Axis& axis : varied) {
      if (point.has(axis)) values.push_back(point.number(axis));
      point.erase(axis);
    }
    if (values.size() < varied.size()) continue;
    groups[point.describe(axes)][values] = counters.at(figure.counter) * figure.scale;
  }
  return groups;
}

std::string node_table(const Group& group) {
  std::set<std::int64_t> cpu_nodes;
  std::set<std::int64_t> memory_nodes;
  for (const auto& cell : group) {
    cpu_nodes.insert(cell.first[0]);
    memory_nodes.insert(cell.first[1]);
  }
  std::vector<std::vector<std::string>> rows = {{"cpu_node \\ memory_node"}};
  for (const std::int64_t to : memory_nodes) rows[0].push_back(std::to_string(to));
  for (const std::int64_t from : cpu_nodes) {
    rows.push_back({std::to_string(from)});
    for (const std::int64_t to : memory_nodes) {
      const auto cell = group.find({from, to});
      rows.back().push_back(cell == group.end() ? "-" : format_number(cell->second));
    }
  }
  return fit_table(rows, 'l' + std::string(memory_nodes.size(), 'r'), 1, "    ");
}

std::string saturation(const Group& group, const std::string& unit) {
  std::vector<double> rates;
  rates.reserve(group.size());
  for (const auto& cell : group) rates.push_back(cell.second);
  const double best = std::ranges::max(rates);
  const std::optional<std::size_t> index = saturation_index(rates);
  const auto place = static_cast<std::ptrdiff_t>(index.value_or(rates.size() - 1));
  const std::int64_t threads = std::next(group.begin(), place)->first[0];
  if (!index) {
    return fmt::format("still rises at {} threads, with {} {}", threads, format_number(best), unit);
  }
  return fmt::format("saturates at {} thread{}, within 5% of its best, {} {}", threads,
                     threads == 1 ? "" : "s", format_number(best), unit);
}

}  // namespace

std::string describe_places(const std::vector<Sample>& samples, const std::vector<Axis>& axes,
                            const Figure& figure) {
  std::string text;
  for (const auto& [title, group] :
       group_by_others(samples, axes, {axis::cpu_node, axis::memory_node}, figure)) {
    const auto is_remote = [](const auto& cell) { return cell.first[0] != cell.first[1]; };
    if (group.size() < 2 || std::ranges::none_of(group, is_remote)) continue;
    text += fmt::format("  Node to node in {}, at {}:\n{}", figure.unit, title, node_table(group));
  }
  if (figure.better == Figure::Better::lower) return text;
  for (const auto& [title, group] : group_by_others(samples, axes, {axis::threads}, figure)) {
    if (group.size() > 1)
      text += fmt::format("  At {}, it {}.\n", title, saturation(group, figure.unit));
  }
  return text;
}

}  // namespace memstrata::node
