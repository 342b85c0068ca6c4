#include "bench/judge/terminal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "core/base/console.hpp"
#include "core/base/text.hpp"

namespace memstrata::judge {
namespace {

constexpr std::string_view row_indent = "  ";
constexpr std::string_view detail_indent = "      ";

// Each width includes the gap before its column.
std::vector<std::size_t> column_widths(const TextRows& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const std::vector<std::string>& row : rows) {
    for (std::size_t column = 0; column < widths.size(); ++column) {
      widths[column] = std::max(widths[column], row.at(column).size() + row_indent.size());
    }
  }
  return widths;
}

// Continues each long cell of the last column in further rows, if that makes the table fit.
TextRows with_last_column_wrapped(const TextRows& rows) {
  constexpr std::size_t least_room = 36;
  const std::vector<std::size_t> widths = column_widths(rows);
  const std::size_t start = std::reduce(widths.begin(), widths.end() - 1) + row_indent.size();
  if (start + least_room > console_width) return rows;
  const std::size_t room = console_width - start;
  TextRows wrapped;
  for (const std::vector<std::string>& row : rows) {
    wrapped.push_back(row);
    while (wrapped.back().back().size() > room) {
      std::string& cell = wrapped.back().back();
      const std::size_t comma = cell.rfind(", ", room - 1);
      const std::size_t space = comma != std::string::npos ? comma + 1 : cell.rfind(' ', room);
      if (space == std::string::npos) return rows;
      std::vector<std::string> continuation(row.size());
      continuation.back() = cell.substr(space + 1);
      cell.resize(space);
      wrapped.push_back(std::move(continuation));
    }
  }
  return wrapped;
}

// Returns for each column whether it has to leave the table.
std::vector<bool> moved_columns(const TextRows& rows, const std::string& alignment) {
  const std::vector<std::size_t> widths = column_widths(rows);
  std::vector<std::size_t> widest_first(widths.size());
  std::iota(widest_first.begin(), widest_first.end(), 0);
  std::ranges::stable_sort(widest_first, std::greater(), [&](std::size_t column) {
    return std::pair(alignment[column] == 'l', widths[column]);
  });
  std::vector<bool> moved(widths.size());
  std::size_t width = std::reduce(widths.begin(), widths.end());
  for (const std::size_t column : widest_first) {
    if (width <= console_width) break;
    moved[column] = true;
    width -= widths[column];
    if (column == 0) width += detail_indent.size() - row_indent.size();
  }
  return moved;
}

}  // namespace

std::string terminal_text(std::string_view text) {
  std::vector<std::string> lines;
  for (const std::string& whole : split(wrap_lines(text), '\n')) {
    const std::string continuation(detail_indent.size() + 2, ' ');
    std::string_view rest = whole;
    std::string indent;
    while (indent.size() + rest.size() > console_width) {
      const std::size_t slash = rest.substr(0, console_width - indent.size()).rfind('/');
      if (slash == std::string_view::npos) break;
      lines.push_back(indent.append(rest.substr(0, slash + 1)));
      rest.remove_prefix(slash + 1);
      indent = continuation;
    }
    lines.push_back(indent.append(rest));
  }
  return joined(lines, "\n");
}

std::string terminal_table(TextRows rows, std::string alignment) {
  if (rows.empty()) return "";
  drop_empty_columns(rows, alignment);
  if (alignment.empty()) return "";
  if (alignment.back() == 'l') rows = with_last_column_wrapped(rows);
  const std::vector<bool> moved = moved_columns(rows, alignment);
  TextRows kept(rows.size());
  std::string sides;
  for (std::size_t column = 0; column < alignment.size(); ++column) {
    if (moved[column]) continue;
    sides += alignment[column];
    for (std::size_t row = 0; row < rows.size(); ++row) kept[row].push_back(rows[row][column]);
  }
  const std::vector<std::string> lines =
      split(align_columns(kept, sides, moved[0] ? detail_indent : row_indent), '\n');

  std::string text;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (moved[0]) text += fmt::format("{}{}\n", row_indent, rows[row][0]);
    if (row < lines.size() && lines[row].find_first_not_of(' ') != std::string::npos) {
      text += lines[row] + '\n';
    }
    for (std::size_t column = 1; row > 0 && column < alignment.size(); ++column) {
      if (!moved[column] || rows[row][column].empty()) continue;
      text += fmt::format("{}{}: {}\n", detail_indent, rows[0][column], rows[row][column]);
    }
  }
  return terminal_text(text);
}

}  // namespace memstrata::judge
