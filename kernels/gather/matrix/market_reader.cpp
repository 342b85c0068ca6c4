#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "core/base/words.hpp"
#include "kernels/gather/matrix/market.hpp"

namespace memstrata::gather {
namespace {

struct Coordinate {
  std::uint32_t row;
  std::uint32_t column;
};

std::uint32_t read_index(const input::File& file, std::string_view word, const char* what,
                         std::int64_t size) {
  const auto number = input::whole_number(word);
  if (number && *number >= 1 && *number <= size) return static_cast<std::uint32_t>(*number - 1);
  const bool is_huge = std::abs(input::real_number(word).value_or(0)) > input::max_whole_number;
  file.refuse(file.line_number(),
              fmt::format("the {} index {} is {}; {}s are 1 to {}", what, input::excerpt(word),
                          number || is_huge ? "out of range" : "not a whole number", what, size));
}

// The values are checked and dropped: the benchmark brings its own.
Coordinate read_entry(const input::File& file, const MarketHeader& header, const Words& words) {
  if (words.count != 2 + header.values) {
    file.refuse(file.line_number(),
                fmt::format("an entry of a {} matrix has {} numbers, but this line has {}{}",
                            header.field, 2 + header.values, words.count,
                            words.count < 2 + header.values ? "; is it truncated?" : ""));
  }
  const Coordinate entry{read_index(file, words.first[0], "row", header.rows),
                         read_index(file, words.first[1], "column", header.columns)};
  for (std::size_t w = 2; w < words.count; ++w) {
    if (input::real_number(words.first[w])) continue;
    file.refuse(file.line_number(),
                "the value " + input::excerpt(words.first[w]) + " is not a number");
  }
  return entry;
}

struct Stored {
  std::vector<Coordinate> entries;
  std::int64_t first_line_below = 0;  // of an entry below the diagonal
  std::int64_t first_line_above = 0;
};

Stored read_entries(input::File& file, const MarketHeader& header) {
  Stored stored;
  stored.entries.reserve(header.stored);
  while (const auto line = file.next_line()) {
    const Words words(*line);
    if (words.count == 0) continue;
    if (std::ssize(stored.entries) == header.stored) {
      file.refuse(file.line_number(), fmt::format("more entries than the {} that line {} promises",
                                                  header.stored, header.line));
    }
    const Coordinate entry = read_entry(file, header, words);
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

// A counting sort by row.
Matrix compress(const input::File& file, const MarketHeader& header,
                const std::vector<Coordinate>& stored) {
  const auto for_each_entry = [&](const auto& visit) {
    for (auto entry = stored.rbegin(); entry != stored.rend(); ++entry) {
      visit(entry->row, entry->column);
      if (header.mirrored && entry->row != entry->column) visit(entry->column, entry->row);
    }
  };
  const bool is_slow = header.stored > 1'000'000;
  if (is_slow) file.report_progress("sorting by row");
  std::vector<std::uint32_t> offsets(header.rows + 1);
  for_each_entry([&](std::uint32_t row, std::uint32_t /*column*/) { ++offsets[row]; });
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  if (offsets.back() > max_matrix_size) {
    file.refuse(header.line, fmt::format("its symmetry makes {} entries, and the most is {}",
                                         offsets.back(), max_matrix_size));
  }
  std::vector<std::uint32_t> indices(offsets.back());
  for_each_entry(
      [&](std::uint32_t row, std::uint32_t column) { indices[--offsets[row]] = column; });
  if (is_slow) file.report_progress("sorting by column");
  return {header.columns, std::move(offsets), std::move(indices)};
}

// A full matrix under a symmetric banner would count twice.
void refuse_both_triangles(const input::File& file, const Matrix& matrix, std::int64_t line) {
  for (std::int64_t i = 0; i < matrix.totals.rows; ++i) {
    const auto end = matrix.indices.begin() + matrix.offsets[i + 1];
    const auto twice = std::adjacent_find(matrix.indices.begin() + matrix.offsets[i], end,
                                          [i](auto a, auto b) { return a == b && a != i; });
    if (twice == end) continue;
    file.refuse(
        line,
        fmt::format("from here on both triangles are stored, and the symmetry gives "
                    "the entry {} {} twice; store one triangle, or declare the matrix general",
                    i + 1, *twice + 1));
  }
}

}  // namespace

Matrix read_matrix_market(input::File& file,
                          const std::function<Problem(const MarketHeader&)>& shortage) {
  const MarketHeader header = read_market_header(file);
  const std::string promise = fmt::format("a matrix of {} by {} with {} entries", header.rows,
                                          header.columns, header.stored);
  if (const Problem problem = shortage(header)) file.refuse(header.line, promise + ' ' + *problem);
  if (std::max({header.rows, header.columns, header.stored}) > max_matrix_size) {
    file.refuse(header.line,
                fmt::format("{} is too large; the most of each is {}", promise, max_matrix_size));
  }
  const Stored stored = read_entries(file, header);
  Matrix matrix = compress(file, header, stored.entries);
  if (header.mirrored && stored.first_line_below > 0 && stored.first_line_above > 0) {
    refuse_both_triangles(file, matrix, std::max(stored.first_line_below, stored.first_line_above));
  }
  return matrix;
}

}  // namespace memstrata::gather
