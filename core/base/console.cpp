#include "core/base/console.hpp"

#include <algorithm>
#include <set>

#include "core/base/text.hpp"

namespace memstrata {
namespace {

using CellRows = std::vector<std::vector<std::string>>;
using ColumnSet = std::set<std::size_t>;

// Keys and hanging indents may take this much of a line, which leaves room for the rest.
constexpr std::size_t widest_margin = 50;
constexpr std::size_t widest_cell = console_width - widest_margin - 6;

std::size_t hanging_indent(std::string_view line) {
  const std::size_t start = line.find_first_not_of(' ');
  const std::size_t gap = line.rfind("  ", widest_margin);
  const bool has_cells = gap != std::string_view::npos && gap > start;
  return std::min(has_cells ? gap : start, widest_margin) + 2;
}

std::string wrap_line(std::string_view line) {
  const std::size_t indent = hanging_indent(line);
  std::string text;
  for (std::size_t room = console_width; line.size() > room; room = console_width - indent) {
    std::size_t space = line.rfind(' ', room);
    // A word that is longer than a line stays whole, since it may be a path or a case's name.
    if (space == std::string_view::npos || (text.empty() && space < indent)) {
      space = line.find(' ', room);
    }
    const std::size_t next = line.find_first_not_of(' ', space);
    if (next == std::string_view::npos) break;
    text.append(line.substr(0, line.find_last_not_of(' ', space) + 1));
    text.append("\n").append(indent, ' ');
    line.remove_prefix(next);
  }
  return text.append(line);
}

std::size_t width_of(const CellRows& rows, const ColumnSet& columns) {
  std::size_t width = 0;
  for (const std::size_t column : columns) {
    std::size_t widest = 0;
    for (const auto& row : rows) widest = std::max(widest, row[column].size());
    width += widest + 2;
  }
  return width;
}

std::vector<std::string> cells_in(const std::vector<std::string>& row, const ColumnSet& columns) {
  std::vector<std::string> cells;
  for (const std::size_t column : columns) cells.push_back(row[column]);
  return cells;
}

// Returns those of the first `count` columns that tell more rows apart than the ones before them.
ColumnSet distinguishing_columns(const CellRows& rows, std::size_t count) {
  ColumnSet keys;
  std::size_t distinct = 1;
  for (std::size_t column = 0; column < count; ++column) {
    keys.insert(column);
    std::set<std::vector<std::string>> seen;
    for (std::size_t r = 1; r < rows.size(); ++r) seen.insert(cells_in(rows[r], keys));
    if (seen.size() <= distinct) keys.erase(column);
    distinct = seen.size();
  }
  return keys;
}

// Leaves out the rows that have nothing in `part`.
std::string part_text(const CellRows& rows, std::string_view alignment, ColumnSet keys,
                      const ColumnSet& part, bool keeps_all_rows, std::string_view indent) {
  keys.insert(part.begin(), part.end());
  CellRows shown;
  for (const auto& row : rows) {
    const auto is_filled = [&row](std::size_t column) { return !row[column].empty(); };
    if (keeps_all_rows || std::ranges::any_of(part, is_filled)) {
      shown.push_back(cells_in(row, keys));
    }
  }
  std::string sides;
  for (const std::size_t column : keys) sides += alignment[column];
  return align_columns(shown, sides, indent);
}

// The end of a long cell is kept, since a file's digest stands there.
void shorten(std::string& cell) {
  constexpr std::size_t kept_end = 12;
  if (cell.size() <= widest_cell) return;
  cell = cell.substr(0, widest_cell - kept_end - 3) + "..." + cell.substr(cell.size() - kept_end);
}

}  // namespace

bool fits_console(std::string_view text) {
  return std::ranges::all_of(split(text, '\n'),
                             [](const std::string& line) { return line.size() <= console_width; });
}

std::string wrap_lines(std::string_view text) {
  std::string wrapped;
  for (const std::string& line : split(text, '\n')) wrapped += wrap_line(line) + '\n';
  wrapped.pop_back();
  return wrapped;
}

std::string fit_table(CellRows rows, std::string alignment, std::size_t key_columns,
                      std::string_view indent) {
  if (std::string whole = align_columns(rows, alignment, indent); fits_console(whole)) return whole;
  for (auto& row : rows) row.resize(alignment.size());
  ColumnSet keys = distinguishing_columns(rows, key_columns);
  if (width_of(rows, keys) > widest_margin) {
    for (std::size_t r = 0; r < rows.size(); ++r) {
      rows[r].insert(rows[r].begin(), r == 0 ? "#" : std::to_string(r));
    }
    alignment.insert(0, "r");
    keys = {0};
  }
  for (auto& row : rows) std::ranges::for_each(row, shorten);

  const std::size_t room = console_width + 2 - indent.size() - width_of(rows, keys);
  std::vector<ColumnSet> parts(1);
  for (std::size_t column = 0; column < alignment.size(); ++column) {
    if (keys.contains(column)) continue;
    if (width_of(rows, parts.back()) + width_of(rows, {column}) > room) parts.emplace_back();
    parts.back().insert(column);
  }
  std::string text;
  for (const ColumnSet& part : parts) {
    const bool is_first = text.empty();
    if (!is_first) text += '\n';
    text += part_text(rows, alignment, keys, part, is_first, indent);
  }
  return text;
}

}  // namespace memstrata
