#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "bench/report/formats.hpp"
#include "core/base/console.hpp"
#include "core/base/text.hpp"
#include "core/base/units.hpp"

namespace memstrata {
namespace {

using Rows = std::span<const Row>;

const std::vector<Column> common_columns = {
    {"seconds_per_pass", "time/pass", 1, Column::Format::seconds},
    {"bytes_per_second", "GB/s", 1e-9},
    {"dram_bytes_per_second", "DRAM GB/s", 1e-9},
    {"peak_fraction", "% of peak", 100},
    {"flops_per_second", "GFLOP/s", 1e-9},
    {"kernel_bytes_per_second", "GB/s w/o launch", 1e-9},
    {"watts", "W"},
    {"joules", "J/iteration"},
    {"joules_per_item", "nJ/item", 1e9},
};

std::string counter_cell(const Row& row, const Column& column, const std::string& time_unit) {
  const auto found = row.counters.find(column.counter);
  if (found == row.counters.end()) return "";
  if (row.is_relative()) return fmt::format("{:.2f}%", found->second * 100);
  const double value = found->second * column.scale;
  if (column.format == Column::Format::integer) return fmt::format("{:.0f}", value);
  if (column.format == Column::Format::brief) return fmt::format("{:.2f}", value);
  if (column.format == Column::Format::number) return format_number(value);
  if (time_unit.empty()) return format_seconds(value);
  return format_number(value * units_per_second(time_unit)) + " " + time_unit;
}

std::string repetition_cell(const Row& row) {
  if (!row.statistic.empty()) return row.statistic;
  return row.repetitions > 1 ? std::to_string(row.repetition + 1) : "";
}

// The common ones, the family's own, and its metric over the ranks.
std::vector<Column> columns_of(const Family& family) {
  std::vector<Column> columns = common_columns;
  Column figure = Column::of(family.figure);
  if (const auto common = std::ranges::find(columns, figure.counter, &Column::counter);
      common != columns.end() && family.figure.unit != "s") {
    *common = figure;
  }
  columns.insert(columns.end(), family.columns.begin(), family.columns.end());
  if (const auto shown = std::ranges::find(columns, figure.counter, &Column::counter);
      shown != columns.end()) {
    figure = *shown;
  } else {
    columns.push_back(figure);
  }
  for (const std::string part : {"min", "median", "max", "total"}) {
    const std::string unit = part == "min" ? figure.heading + ": " : "";
    columns.push_back({"rank_" + part, unit + part, figure.scale, figure.format});
  }
  return columns;
}

// The cells of one column of a table.
struct TextColumn {
  std::string heading;
  char side = 'l';
  std::vector<std::string> cells;
};

using TextColumns = std::vector<TextColumn>;

// A column that would be empty is left out. Returns whether it was added.
template <class Cell>
bool add_column(TextColumns& columns, Rows rows, const std::string& heading, char side,
                const Cell& cell) {
  TextColumn column{heading, side};
  std::ranges::transform(rows, std::back_inserter(column.cells), cell);
  if (std::ranges::all_of(column.cells, &std::string::empty)) return false;
  columns.push_back(std::move(column));
  return true;
}

TextColumns axis_columns(Rows rows) {
  std::vector<Axis> axes = axes_of(*rows.front().source->family);
  std::stable_partition(axes.begin(), axes.end(),
                        [](const Axis& axis) { return axis.kind == Axis::Kind::label; });
  TextColumns columns;
  for (const Axis& axis : axes) {
    add_column(columns, rows, std::string(axis.name), axis.takes_numbers() ? 'r' : 'l',
               [&axis](const Row& row) {
                 const Point& point = row.source->point;
                 return point.has(axis) ? point.displayed(axis) : "";
               });
  }
  return columns;
}

// A rate is left out if all of its cells repeat the family's metric, or all repeat an earlier rate.
TextColumns counter_columns(Rows rows, const std::string& time_unit) {
  const Family& family = *rows.front().source->family;
  const Column metric = Column::of(family.figure);
  const auto cell_of = [&time_unit](const Column& column) {
    return [&](const Row& row) { return counter_cell(row, column, time_unit); };
  };
  TextColumns rates;
  add_column(rates, rows, "", 'r', cell_of(metric));
  TextColumns columns;
  for (const Column& column : columns_of(family)) {
    if (!add_column(columns, rows, column.heading, 'r', cell_of(column))) continue;
    if (!column.counter.ends_with("_per_second") || column.counter == metric.counter) continue;
    const auto is_repeated = [&columns](const TextColumn& rate) {
      return std::ranges::equal(
          columns.back().cells, rate.cells,
          [](const auto& own, const auto& other) { return own.empty() || own == other; });
    };
    if (std::ranges::any_of(rates, is_repeated)) {
      columns.pop_back();
    } else {
      rates.push_back(columns.back());
    }
  }
  add_column(columns, rows, "bottleneck", 'l', [](const Row& row) { return row.bottleneck; });
  return columns;
}

// Joins the groups of columns side by side. Returns the rows of cells and their alignment.
std::pair<std::vector<std::vector<std::string>>, std::string> side_by_side(
    std::size_t rows, std::initializer_list<const TextColumns*> groups) {
  std::vector<std::vector<std::string>> cells(rows + 1);
  std::string alignment;
  for (const TextColumns* group : groups) {
    for (const TextColumn& column : *group) {
      alignment += column.side;
      cells.front().push_back(column.heading);
      for (std::size_t r = 0; r < rows; ++r) cells[r + 1].push_back(column.cells[r]);
    }
  }
  return {std::move(cells), alignment};
}

// Removes the axes that are the same in every row, and returns a line that gives their values.
std::string take_constant_axes(TextColumns& axes) {
  std::string line;
  std::erase_if(axes, [&line](const TextColumn& axis) {
    const std::string& first = axis.cells.front();
    if (std::ranges::count(axis.cells, first) < std::ssize(axis.cells)) return false;
    line += fmt::format("{} {}={}", line.empty() ? " " : ",", axis.heading, first);
    return true;
  });
  return line.empty() ? "" : wrap_lines(line + '\n');
}

// Returns a column of numbered marks, and adds the note of each number to `footnotes`.
TextColumns footnote_marks(Rows rows, bool color, std::string& footnotes) {
  std::map<std::string, std::size_t> numbers;
  TextColumns marks;
  add_column(marks, rows, "note", 'l', [&](const Row& row) {
    const std::string text = note(row, color);
    if (text.empty()) return std::string();
    const auto [entry, is_new] = numbers.try_emplace(text, numbers.size() + 1);
    if (is_new) {
      const std::string mark = fmt::format("  [{}]  ", entry->second);
      const std::string next_line = '\n' + std::string(mark.size(), ' ');
      const std::string shown = fits_console(mark + text) ? text : note(row, color, next_line);
      footnotes += wrap_lines(mark + shown + '\n');
    }
    return fmt::format("[{}]{}", entry->second, row.status == Status::failed ? " FAILED" : "");
  });
  return marks;
}

// Explains the axes whose names are single letters. A meaning's details follow a semicolon.
std::string legend(Rows rows) {
  std::string text;
  std::string line;
  for (const Axis& axis : rows.front().source->family->axes) {
    const auto has_axis = [&axis](const Row& row) { return row.source->point.has(axis); };
    if (axis.name.size() > 1 || axis.meaning.empty() || std::ranges::none_of(rows, has_axis)) {
      continue;
    }
    const std::string entry =
        fmt::format("{} = {}", axis.name, axis.meaning.substr(0, axis.meaning.find(';')));
    if (!line.empty()) line += ';';
    if (line.size() + entry.size() + 2 > console_width) text += std::exchange(line, "") + '\n';
    line += (line.empty() ? "  " : " ") + entry;
  }
  return line.empty() ? "" : wrap_lines(text + line + '\n');
}

}  // namespace

// If the table is too wide, its notes move below it. If it still is, the constant axes move above
// it, and as a last resort it is split.
std::string family_table(std::span<const Row> rows, const std::string& time_unit, bool color) {
  TextColumns axes = axis_columns(rows);
  TextColumns runs;
  add_column(runs, rows, "run", 'l', repetition_cell);
  const TextColumns counters = counter_columns(rows, time_unit);
  TextColumns notes;
  add_column(notes, rows, "", 'l', [color](const Row& row) { return note(row, color); });
  const auto aligned = [&] {
    const auto [cells, alignment] = side_by_side(rows.size(), {&axes, &runs, &counters, &notes});
    return align_columns(cells, alignment, "  ");
  };
  std::string table = aligned();
  if (fits_console(table)) return table + legend(rows);

  std::string footnotes;
  notes = footnote_marks(rows, color, footnotes);
  const std::string constants = fits_console(aligned()) ? "" : take_constant_axes(axes);
  table = aligned();
  if (!fits_console(table)) {
    const auto [cells, alignment] = side_by_side(rows.size(), {&axes, &runs, &notes, &counters});
    table = fit_table(cells, alignment, axes.size() + runs.size());
  }
  return constants + table + footnotes + legend(rows);
}

}  // namespace memstrata
