#include "core/sparse/io/matrix_market.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "core/base/text.hpp"
#include "core/base/words.hpp"
#include "core/sparse/io/market_lines.hpp"

namespace memstrata::sparse {
namespace {

const std::map<std::string, std::size_t> values_by_field = {{"real", 1},    {"double", 1},
                                                            {"integer", 1}, {"unsigned-integer", 1},
                                                            {"complex", 2}, {"pattern", 0}};
const std::map<std::string, bool> mirrored_by_symmetry = {
    {"general", false}, {"symmetric", true}, {"skew-symmetric", true}, {"hermitian", true}};

constexpr const char* banner_form = "%%MatrixMarket matrix coordinate <field> <symmetry>";

void read_banner(input::File& file, MarketHeader& header) {
  const std::string banner = find_banner(file, banner_form);
  const Words words(banner);
  const auto require = [&file](bool holds, const std::string& cause) {
    if (!holds) file.refuse(file.line_number(), cause);
  };
  const auto shown = [&words](std::size_t w) { return quoted_input(words.first.at(w)); };
  require(words.first[2] != "array",
          "a dense array file has no indices to gather; save the matrix in coordinate format");
  require(words.count == 5, fmt::format("the banner's form is '{}'", banner_form));
  require(words.first[1] == "matrix", "the object " + shown(1) + " is not matrix");
  require(words.first[2] == "coordinate", "the format " + shown(2) + " is not coordinate");
  header.field = words.first[3];
  require(values_by_field.contains(header.field),
          "the field " + shown(3) +
              " is not real, double, integer, unsigned-integer, complex or pattern");
  const std::string symmetry(words.first[4]);
  require(mirrored_by_symmetry.contains(symmetry),
          "the symmetry " + shown(4) + " is not general, symmetric, skew-symmetric or hermitian");
  header.values = values_by_field.at(header.field);
  header.mirrored = mirrored_by_symmetry.at(symmetry);
}

void read_sizes(input::File& file, MarketHeader& header) {
  const std::string_view line = find_sizes(file);
  const Words words(line);
  header.line = file.line_number();
  if (words.count != 3) {
    file.refuse(header.line,
                "expected the numbers of rows, columns and entries, found " + quoted_input(line));
  }
  const auto size = [&](std::size_t w, const char* what) {
    const auto number = input::whole_number(words.first.at(w));
    if (number == 0)
      file.refuse(header.line, fmt::format("a matrix with no {} has nothing to gather", what));
    if (!number || *number < 0) {
      file.refuse(header.line,
                  fmt::format("the number of {}, {}, is not a whole number from 1 to {}", what,
                              quoted_input(words.first.at(w)), max_matrix_size));
    }
    return *number;
  };
  header.rows = size(0, "rows");
  header.columns = size(1, "columns");
  header.stored = size(2, "entries");
}

MarketHeader read_market_header(input::File& file) {
  MarketHeader header;
  read_banner(file, header);
  read_sizes(file, header);
  if (header.mirrored && header.rows != header.columns) {
    file.refuse(header.line, fmt::format("a matrix with a symmetry must be square, not {} by {}",
                                         header.rows, header.columns));
  }
  // Each number takes a digit and a separator.
  const auto least_bytes = header.stored * 2 * static_cast<std::int64_t>(2 + header.values);
  if (file.size() && least_bytes > *file.size()) {
    file.refuse(
        header.line,
        fmt::format("the header promises {} entries, more than the file's {} bytes can hold; "
                    "is it truncated?",
                    header.stored, *file.size()));
  }
  return header;
}

struct Position {
  std::uint32_t row;
  std::uint32_t column;
};

std::uint32_t read_index(const input::File& file, std::string_view word, const char* what,
                         std::int64_t size) {
  const auto number = input::whole_number(word);
  if (number && *number >= 1 && *number <= size) return static_cast<std::uint32_t>(*number - 1);
  const bool is_huge = std::abs(input::real_number(word).value_or(0)) > input::max_whole_number;
  file.refuse(file.line_number(),
              fmt::format("the {} index {} is {}; {}s are 1 to {}", what, quoted_input(word),
                          number || is_huge ? "out of range" : "not a whole number", what, size));
}

// The values are checked and dropped: the benchmark brings its own.
Position read_entry(const input::File& file, const MarketHeader& header, const Words& words) {
  if (words.count != 2 + header.values) {
    file.refuse(file.line_number(),
                fmt::format("an entry of a {} matrix has {} numbers, but this line has {}{}",
                            header.field, 2 + header.values, words.count,
                            words.count < 2 + header.values ? "; is it truncated?" : ""));
  }
  const Position entry{read_index(file, words.first[0], "row", header.rows),
                       read_index(file, words.first[1], "column", header.columns)};
  for (std::size_t w = 2; w < words.count; ++w) {
    if (input::real_number(words.first[w])) continue;
    file.refuse(file.line_number(),
                "the value " + quoted_input(words.first[w]) + " is not a number");
  }
  return entry;
}

// A pattern's line ends with its column. If the file stops right after that, and one more digit
// would still give a column, then nothing tells a whole file from a truncated one.
void refuse_cut_index(const input::File& file, const MarketHeader& header, std::string_view line,
                      const Words& words, const Position& entry) {
  if (!stops_at(file, line, words.first[1]) ||
      10 * (std::int64_t{entry.column} + 1) > header.columns)
    return;
  file.refuse(
      file.line_number(),
      fmt::format("the file stops at the column index {}, which could have lost digits; is it "
                  "truncated? If not, end the line",
                  quoted_input(words.first[1])));
}

struct EntryList {
  std::vector<Position> entries;
  // These are the first lines with an entry below the diagonal, and with one above it.
  std::int64_t first_line_below = 0;
  std::int64_t first_line_above = 0;
};

EntryList read_entries(input::File& file, const MarketHeader& header) {
  EntryList stored;
  CutValueCheck cut_value;
  stored.entries.reserve(header.stored);
  while (const auto line = file.next_line()) {
    const Words words(*line);
    if (words.count == 0) continue;
    if (std::ssize(stored.entries) == header.stored) {
      file.refuse(file.line_number(), fmt::format("more entries than the {} that line {} promises",
                                                  header.stored, header.line));
    }
    const Position entry = read_entry(file, header, words);
    refuse_cut_index(file, header, *line, words, entry);
    if (header.values > 0) cut_value.check(file, *line, words.first[words.count - 1]);
    stored.entries.push_back(entry);
    std::int64_t& first_line =
        entry.row > entry.column ? stored.first_line_below : stored.first_line_above;
    if (first_line == 0 && entry.row != entry.column) first_line = file.line_number();
  }
  if (std::ssize(stored.entries) < header.stored) {
    file.refuse(
        file.line_number(),
        fmt::format(
            "the file ends after {} of the {} entries that line {} promises; is it truncated?",
            stored.entries.size(), header.stored, header.line));
  }
  return stored;
}

// Builds the compressed rows with a counting sort.
Matrix compress(const input::File& file, const MarketHeader& header,
                const std::vector<Position>& stored) {
  const auto for_each_entry = [&](const auto& visit) {
    for (auto entry = stored.rbegin(); entry != stored.rend(); ++entry) {
      visit(entry->row, entry->column);
      if (header.mirrored && entry->row != entry->column) visit(entry->column, entry->row);
    }
  };
  const bool is_slow = header.stored > 1'000'000;
  if (is_slow) file.report_progress("sorting by row");
  IndexVector row_offsets(header.rows + 1);
  for_each_entry([&](std::uint32_t row, std::uint32_t /*column*/) { ++row_offsets[row]; });
  std::partial_sum(row_offsets.begin(), row_offsets.end(), row_offsets.begin());
  if (row_offsets.back() > max_matrix_size) {
    file.refuse(header.line, fmt::format("its symmetry makes {} entries, and the most is {}",
                                         row_offsets.back(), max_matrix_size));
  }
  IndexVector column_indices(row_offsets.back());
  for_each_entry([&](std::uint32_t row, std::uint32_t column) {
    column_indices[--row_offsets[row]] = column;
  });
  if (is_slow) file.report_progress("sorting by column");
  return Matrix({header.columns, std::move(row_offsets), std::move(column_indices)});
}

// A full matrix under a symmetric banner would count twice.
void refuse_both_triangles(const input::File& file, const Matrix& matrix, std::int64_t line) {
  for (std::int64_t i = 0; i < matrix.totals.rows; ++i) {
    const auto end = matrix.column_indices.begin() + matrix.row_offsets[i + 1];
    const auto twice = std::adjacent_find(matrix.column_indices.begin() + matrix.row_offsets[i],
                                          end, [i](auto a, auto b) { return a == b && a != i; });
    if (twice == end) continue;
    file.refuse(
        line,
        fmt::format("from here on both triangles are stored, and the symmetry gives "
                    "the entry {} {} twice; store one triangle, or declare the matrix general",
                    i + 1, *twice + 1));
  }
}

}  // namespace

Matrix read_matrix_market(input::File& file, const MemoryCheck& shortage) {
  const MarketHeader header = read_market_header(file);
  const std::string promise = fmt::format("a matrix of {} by {} with {} entries", header.rows,
                                          header.columns, header.stored);
  if (const auto problem = shortage(header)) file.refuse(header.line, promise + ' ' + *problem);
  if (std::max({header.rows, header.columns, header.stored}) > max_matrix_size) {
    file.refuse(header.line,
                fmt::format("{} is too large; the most of each is {}", promise, max_matrix_size));
  }
  const EntryList stored = read_entries(file, header);
  Matrix matrix = compress(file, header, stored.entries);
  if (header.mirrored && stored.first_line_below > 0 && stored.first_line_above > 0) {
    refuse_both_triangles(file, matrix, std::max(stored.first_line_below, stored.first_line_above));
  }
  return matrix;
}

}  // namespace memstrata::sparse
