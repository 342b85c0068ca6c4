// Reads the coordinates of a mesh's points from a dense Matrix Market array.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "core/base/text.hpp"
#include "core/base/words.hpp"
#include "core/sparse/io/market_lines.hpp"
#include "core/sparse/io/readers.hpp"

namespace memstrata::sparse {
namespace {

void read_array_banner(input::File& file) {
  constexpr const char* form = "%%MatrixMarket matrix array real general";
  const std::set<std::string_view> fields = {"real", "double", "integer", "unsigned-integer"};
  const std::string banner = find_banner(file, form);
  const Words words(banner);
  if (words.count != 5 || words.first[1] != "matrix" || words.first[2] != "array" ||
      !fields.contains(words.first[3]) || words.first[4] != "general") {
    file.refuse(
        file.line_number(),
        fmt::format(
            "coordinates are a dense array, with the banner '{}'; in an archive, NAME_coord.mtx",
            form));
  }
}

std::pair<std::int64_t, std::int64_t> read_array_sizes(input::File& file) {
  const std::string_view line = find_sizes(file);
  const Words words(line);
  const std::int64_t rows = input::whole_number(words.first[0]).value_or(0);
  const std::int64_t columns = input::whole_number(words.first[1]).value_or(0);
  const auto [fewer, more] = std::minmax(rows, columns);
  if (words.count != 2 || fewer < 1 || fewer > max_dimensions || more > max_matrix_size) {
    file.refuse(file.line_number(),
                fmt::format("expected the numbers of points (1 to {}) and of dimensions (1 to "
                            "{}), found {}",
                            max_matrix_size, max_dimensions, quoted_input(line)));
  }
  return {rows, columns};
}

std::vector<double> read_array_values(input::File& file, std::int64_t count) {
  std::vector<double> values;
  CutValueCheck cut_value;
  while (const auto line = file.next_line()) {
    const Words words(*line);
    if (words.count == 0) continue;
    // A file with a whole point on each line would silently be read in the wrong order.
    if (words.count > 1) {
      file.refuse(file.line_number(), "an array has one number a line, column after column");
    }
    if (std::ssize(values) == count) {
      file.refuse(file.line_number(),
                  fmt::format("more numbers than the {} that the sizes promise", count));
    }
    const auto value = input::real_number(words.first[0]);
    if (!value || !std::isfinite(*value)) {
      file.refuse(file.line_number(),
                  "the coordinate " + quoted_input(words.first[0]) + " is no finite number");
    }
    cut_value.check(file, *line, words.first[0]);
    values.push_back(*value);
  }
  if (std::ssize(values) < count) {
    file.refuse(file.line_number(),
                fmt::format("the file ends after {} of {} numbers; is it truncated?", values.size(),
                            count));
  }
  return values;
}

}  // namespace

Coordinates read_point_array(input::File& file) {
  read_array_banner(file);
  const auto [rows, columns] = read_array_sizes(file);
  std::vector<double> values = read_array_values(file, rows * columns);
  if (columns <= max_dimensions) return points_from(static_cast<int>(columns), std::move(values));
  std::vector<double> by_axis(values.size());
  for (std::int64_t v = 0; v < rows * columns; ++v)
    by_axis[v % rows * columns + v / rows] = values[v];
  return points_from(static_cast<int>(rows), std::move(by_axis));
}

}  // namespace memstrata::sparse
