// Reads the coordinates of a mesh's points from text that has a point on each line.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <numeric>
#include <set>

#include "core/base/text.hpp"
#include "core/base/words.hpp"
#include "core/sparse/io/market_lines.hpp"
#include "core/sparse/io/readers.hpp"

namespace memstrata::sparse {
namespace {

using Cells = std::vector<std::string_view>;

// These are tried in turn on the first lines. The space stands for any run of spaces and tabs.
constexpr std::array separators{';', ',', '|', '\t', ' '};

// Splits the line into cells without their spaces and quotes, and drops empty ones at its end.
void split_cells(std::string_view line, char separator, Cells& cells) {
  cells.clear();
  bool is_quoted = false;
  for (std::size_t start = 0, at = 0; at <= line.size(); ++at) {
    if (at < line.size()) {
      is_quoted = is_quoted != (line[at] == '"');
      if (is_quoted || (line[at] != separator && (separator != ' ' || line[at] != '\t'))) continue;
    }
    std::string_view cell = input::trimmed(line.substr(start, at - start));
    start = at + 1;
    if (cell.empty() && separator == ' ') continue;
    if (cell.size() >= 2 && cell.front() == '"' && cell.back() == '"')
      cell = input::trimmed(cell.substr(1, cell.size() - 2));
    cells.push_back(cell);
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
}

std::optional<double> cell_number(std::string_view cell) {
  if (cell.find(',') == std::string_view::npos) return input::real_number(cell);
  std::string with_point(cell);
  std::ranges::replace(with_point, ',', '.');
  return input::real_number(with_point);
}

// Returns a column's name in lower case, without a unit in brackets and without punctuation.
std::string bare_name(std::string_view cell) {
  std::string name = lower_case(cell.substr(0, cell.find_first_of("([")));
  std::erase_if(name, [](unsigned char letter) { return std::isalnum(letter) == 0; });
  return name;
}

// Returns the first column that is named as the axis, or else the first that starts with its letter
// as a word, as "z in metres" does.
std::optional<std::size_t> column_of_axis(const Cells& header, int axis) {
  const std::string letter(1, "xyz"[axis]);
  // ParaView writes Points:0 or Points_0 for x.
  std::set<std::string> names = {letter, fmt::format("points{}", axis)};
  for (const char* word : {"coord", "coordinate", "pos", "position"})
    names.insert({letter + word, word + letter});
  for (const char* stop : {"", " "}) {
    const auto found = std::ranges::find_if(header, [&](std::string_view cell) {
      return names.contains(bare_name(cell.substr(0, cell.find_first_of(stop))));
    });
    if (found != header.end()) return found - header.begin();
  }
  return {};
}

// Says which cells of a line are read.
struct ColumnChoice {
  char separator = ' ';
  std::size_t width = 0;  // A line has this many cells, or a header this many names.
  bool is_named = false;
  std::vector<std::size_t> axes;
  std::optional<std::size_t> node_numbers;

  // Named columns after the coordinates may be empty.
  bool fits(const Cells& cells) const {
    return cells.size() == width || (is_named && separator != ' ' && cells.size() < width &&
                                     cells.size() > std::ranges::max(axes));
  }
};

// Returns the columns that a header line names as x, y and z, if it does.
std::optional<ColumnChoice> columns_named_in(std::string_view line) {
  const std::set<std::string> numbering = {"id", "node", "nodeid", "nodenumber", "tag", "pointid"};
  for (const char separator : separators) {
    Cells cells;
    split_cells(line, separator, cells);
    // Between spaces, a unit such as [m] would count as a column.
    if (separator == ' ')
      std::erase_if(cells, [](std::string_view cell) { return bare_name(cell).empty(); });
    std::vector<std::string> names(cells.size());
    std::ranges::transform(cells, names.begin(), bare_name);
    ColumnChoice choice{.separator = separator, .width = cells.size(), .is_named = true};
    for (int axis = 0; axis < max_dimensions; ++axis) {
      if (const auto column = column_of_axis(cells, axis)) choice.axes.push_back(*column);
    }
    if (const auto found = std::ranges::find_first_of(names, numbering); found != names.end())
      choice.node_numbers = found - names.begin();
    if (choice.axes.size() >= 2 && column_of_axis(cells, 0)) return choice;
  }
  return {};
}

bool is_number(std::string_view cell) { return cell_number(cell).has_value(); }

// Returns the header's columns if the line has a point in them, even a faulty one, and not units. A
// header that the line does not fit may be a mere sentence.
std::optional<ColumnChoice> columns_under(ColumnChoice header, std::string_view line) {
  Cells cells;
  const auto has_digit = [&cells](std::size_t column) {
    return cells[column].find_first_of("0123456789") != std::string_view::npos;
  };
  split_cells(line, header.separator, cells);
  if (header.fits(cells) && std::ranges::any_of(header.axes, has_digit)) return header;
  // A header in a comment is often written with other separators than the numbers.
  for (const char separator : separators) {
    header.separator = separator;
    split_cells(line, separator, cells);
    if (cells.size() == header.width && std::ranges::all_of(cells, is_number)) return header;
  }
  return {};
}

// Returns the columns of a line that is a point, even a faulty one, and nothing for a title.
std::optional<ColumnChoice> unnamed_columns(std::string_view line) {
  std::optional<ColumnChoice> faulty;
  for (const char separator : separators) {
    Cells cells;
    split_cells(line, separator, cells);
    if (cells.empty() || (cells.size() == 1 && separator != ' ')) continue;
    const std::size_t numbers = std::ranges::count_if(cells, is_number);
    if (!is_number(cells[0]) && 2 * numbers <= cells.size()) continue;
    // Tabs and spaces may be mixed.
    ColumnChoice choice{.separator = separator == '\t' ? ' ' : separator, .width = cells.size()};
    if (cells.size() > max_dimensions) choice.node_numbers = 0;
    choice.axes.resize(cells.size() - (choice.node_numbers ? 1 : 0));
    std::iota(choice.axes.begin(), choice.axes.end(), choice.node_numbers ? 1 : 0);
    if (numbers == cells.size()) return choice;
    if (!faulty) faulty = choice;
  }
  return faulty;
}

// A comment starts a line or follows a blank. A spreadsheet's #N/A after a comma is no comment.
std::string_view without_comment(std::string_view line) {
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line[at] != '#' && line[at] != '%') continue;
    if (at == 0 || line[at - 1] == ' ' || line[at - 1] == '\t') return line.substr(0, at);
  }
  return line;
}

constexpr const char* name_the_columns = "name the columns in a header line, such as 'id x y z'";

class PointTable {
 public:
  PointTable(const input::File& file, ColumnChoice columns)
      : file_(file), columns_(std::move(columns)), first_line_(file.line_number()) {
    if (columns_.axes.size() <= max_dimensions) return;
    refuse(
        fmt::format("{} columns are more than a point has; {}", columns_.width, name_the_columns));
  }

  // `data` is the `line` without its comment.
  void add(std::string_view line, std::string_view data) {
    split_cells(data, columns_.separator, cells_);
    if (cells_.empty()) return;
    if (!columns_.fits(cells_)) {
      refuse(fmt::format("line {} has {} columns, but this one has {}: {}", first_line_,
                         columns_.width, cells_.size(), quoted_input(line)));
    }
    cells_.resize(columns_.width);
    for (std::size_t a = 0; a < columns_.axes.size(); ++a)
      by_axis_.at(a).push_back(coordinate(cells_[columns_.axes[a]]));
    if (columns_.node_numbers) require_ascending(cells_[*columns_.node_numbers]);
    cut_value_.check(file_, line, cells_[columns_.axes.back()]);
  }

  Coordinates points() && {
    if (!columns_.is_named && columns_.axes.size() > 1 && counts_lines(by_axis_[0])) {
      file_.refuse(fmt::format("its first column counts the lines, so it may be no coordinate; {}",
                               name_the_columns));
    }
    std::vector<double> values = std::move(by_axis_[0]);
    for (const auto& axis : std::span(by_axis_).subspan(1))
      values.insert(values.end(), axis.begin(), axis.end());
    return points_from(static_cast<int>(columns_.axes.size()), std::move(values));
  }

 private:
  // A few points may well lie at x = 0, 1, 2 and so on.
  static bool counts_lines(const std::vector<double>& column) {
    constexpr std::size_t fewest_lines = 8;
    const auto skips = [](double before, double after) { return after != before + 1; };
    return column.size() >= fewest_lines &&
           std::ranges::adjacent_find(column, skips) == column.end();
  }

  double coordinate(std::string_view cell) {
    const auto value = cell_number(cell);
    if (!value || !std::isfinite(*value))
      refuse("the coordinate " + quoted_input(cell) + " is no finite number");
    has_comma_ = has_comma_ || cell.find(',') != std::string_view::npos;
    has_point_ = has_point_ || cell.find('.') != std::string_view::npos;
    if (has_comma_ && has_point_) {
      refuse("with " + quoted_input(cell) +
             " the numbers have both commas and points; write them with no separator of thousands");
    }
    return *value;
  }

  // Line i is the point of row i, so nodes in another order would silently get each other's points.
  void require_ascending(std::string_view cell) {
    const auto number = input::whole_number(cell);
    if (number && (!last_node_ || *number > *last_node_)) {
      last_node_ = number;
    } else if (columns_.is_named) {
      refuse("the node numbers must ascend, but the next is " + quoted_input(cell));
    } else {
      refuse(
          fmt::format("the first of 4 columns must number the nodes in ascending order, but has "
                      "{}; sort the lines, or {}",
                      quoted_input(cell), name_the_columns));
    }
  }

  [[noreturn]] void refuse(const std::string& cause) const {
    file_.refuse(file_.line_number(), cause);
  }

  const input::File& file_;
  ColumnChoice columns_;
  std::int64_t first_line_;
  Cells cells_;
  std::array<std::vector<double>, max_dimensions> by_axis_;
  std::optional<std::int64_t> last_node_;
  bool has_comma_ = false;
  bool has_point_ = false;
  CutValueCheck cut_value_;
};

}  // namespace

Coordinates read_point_columns(input::File& file) {
  std::optional<ColumnChoice> header;
  std::optional<PointTable> table;
  while (const auto line = file.next_line()) {
    const std::string_view data = without_comment(*line);
    if (!table) {
      auto columns = header ? columns_under(*header, data) : std::nullopt;
      if (!columns) columns = unnamed_columns(data);
      if (columns) {
        table.emplace(file, std::move(*columns));
      } else if (auto named = columns_named_in(*line)) {
        header = std::move(named);
      }
    }
    if (table) table->add(*line, data);
  }
  if (!table) file.refuse("no line has the coordinates of a point, such as '0.5 1.25 0'");
  return std::move(*table).points();
}

}  // namespace memstrata::sparse
