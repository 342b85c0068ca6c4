#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "bench/report/formats.hpp"
#include "core/base/text.hpp"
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

std::string cell_text(const Cell& cell, const Style& style) {
  const bool rate = style.view == "bandwidth";
  const std::string counter = rate ? "bytes_per_second" : "seconds_per_pass";
  const double scale = rate ? 1e-9 : units_per_second(style.time_unit);
  std::string text = format_number(cell.mean->counters.at(counter) * scale);
  if (cell.deviation != nullptr) {
    text += fmt::format(" +-{:.2g}", cell.deviation->counters.at(counter) * scale);
  }
  return note(*cell.mean, false).empty() ? text : text + '!';
}

std::string grid_text(const Grid& grid, const Axis& column_axis, const Style& style) {
  std::vector<std::vector<std::string>> lines = {{""}};
  for (const std::string& row : grid.rows) lines.push_back({row});
  for (const auto& [value, cells] : grid.columns) {
    const auto winner =
        std::min_element(cells.begin(), cells.end(), [](const auto& a, const auto& b) {
          return a.second.mean->seconds < b.second.mean->seconds;
        });
    lines.front().push_back(column_axis.display(value));
    for (std::size_t r = 0; r < grid.rows.size(); ++r) {
      const auto cell = cells.find(grid.rows[r]);
      lines[r + 1].push_back(cell == cells.end() ? "-"
                             : cell == winner    ? '*' + cell_text(cell->second, style)
                                                 : cell_text(cell->second, style));
    }
  }
  return align_columns(lines, 'l' + std::string(grid.columns.size(), 'r'), "  ");
}

}  // namespace

std::string to_grids(std::span<const Row> rows, const Style& style) {
  const Family& family = *rows.front().source->family;
  const auto [row_name, column_name] = family.grid.value_or(std::pair("", ""));
  const Axis* column_axis = nullptr;
  std::map<std::string, Grid> grids;
  for (const Row& row : rows) {
    const bool is_mean = row.repetitions == 1 || row.statistic == "mean";
    if (row.status != Row::Status::passed || !(is_mean || row.statistic == "stddev")) continue;
    const Point& point = row.source->point;
    std::string title;
    for (const Axis& axis : family.axes) {
      if (axis.name == column_name) {
        column_axis = &axis;
      } else if (axis.name != row_name) {
        title += fmt::format("{}={}, ", axis.name, axis.display(point.at(axis.name)));
      }
    }
    Grid& grid = grids[title];
    const std::string name = to_text(point.at(row_name));
    if (std::count(grid.rows.begin(), grid.rows.end(), name) == 0) grid.rows.push_back(name);
    Cell& cell = grid.columns[point.at(column_name)][name];
    (is_mean ? cell.mean : cell.deviation) = &row;
  }

  Style with_unit = style;
  if (style.time_unit.empty()) with_unit.time_unit = "ms";
  std::string text;
  for (const auto& [title, grid] : grids) {
    text += fmt::format("{}  {}{}; * is the fastest\n{}", text.empty() ? "" : "\n", title,
                        style.view == "bandwidth" ? "GB/s" : with_unit.time_unit + " a pass",
                        grid_text(grid, *column_axis, with_unit));
  }
  return text;
}

}  // namespace memstrata
