#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "bench/report/formats.hpp"
#include "core/base/console.hpp"
#include "core/base/units.hpp"

namespace memstrata {
namespace {

struct Cell {
  const Row* mean = nullptr;
  const Row* deviation = nullptr;
};

struct Grid {
  std::vector<std::string> rows;  // in the order of the cases
  std::map<Value, std::map<std::string, Cell>> columns;
};

std::string cell_text(const Cell& cell, const Figure& shown) {
  std::string text = format_number(cell.mean->counters.at(shown.counter) * shown.scale);
  if (cell.deviation != nullptr) {
    text += fmt::format(" +-{:.2g}", cell.deviation->counters.at(shown.counter) * shown.scale);
  }
  return note(*cell.mean, false).empty() ? text : text + '!';
}

std::string grid_text(const Grid& grid, const Axis& column_axis, const Figure& shown) {
  std::vector<std::vector<std::string>> lines = {{""}};
  for (const std::string& row : grid.rows) lines.push_back({row});
  for (const auto& [value, cells] : grid.columns) {
    const auto winner =
        std::min_element(cells.begin(), cells.end(), [](const auto& a, const auto& b) {
          return a.second.mean->seconds < b.second.mean->seconds;
        });
    lines.front().push_back(Point{{column_axis, value}}.displayed(column_axis));
    for (std::size_t r = 0; r < grid.rows.size(); ++r) {
      const auto cell = cells.find(grid.rows[r]);
      lines[r + 1].push_back(cell == cells.end() ? "-"
                             : cell == winner    ? '*' + cell_text(cell->second, shown)
                                                 : cell_text(cell->second, shown));
    }
  }
  return fit_table(lines, 'l' + std::string(grid.columns.size(), 'r'), 1);
}

}  // namespace

std::string to_grids(std::span<const Row> rows, Figure shown, const std::string& time_unit) {
  const Family& family = *rows.front().source->family;
  const Grids& axes = *family.grids;
  std::map<std::string, Grid> grids;
  for (const Row& row : rows) {
    const bool is_mean = row.repetitions == 1 || row.statistic == "mean";
    if (row.status != Status::passed || !(is_mean || row.statistic == "stddev")) continue;
    const Point& point = row.source->point;
    std::string title;
    for (const Axis& axis : axes_of(family)) {
      if (axis.name == axes.rows.name || axis.name == axes.columns.name || !point.has(axis))
        continue;
      title += fmt::format("{}={}, ", axis.name, point.displayed(axis));
    }
    Grid& grid = grids[title];
    const std::string name = point.displayed(axes.rows);
    if (std::count(grid.rows.begin(), grid.rows.end(), name) == 0) grid.rows.push_back(name);
    Cell& cell = grid.columns[point.at(axes.columns)][name];
    (is_mean ? cell.mean : cell.deviation) = &row;
  }

  if (shown.unit == "s") {
    const std::string unit = time_unit.empty() ? "ms" : time_unit;
    shown = {shown.counter, unit + " per pass", units_per_second(unit)};
  }
  std::string text;
  for (const auto& [title, grid] : grids) {
    text += fmt::format("{}  {}{}; * is the fastest\n{}", text.empty() ? "" : "\n", title,
                        shown.unit, grid_text(grid, axes.columns, shown));
  }
  return text;
}

}  // namespace memstrata
