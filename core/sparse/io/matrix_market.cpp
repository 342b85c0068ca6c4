// Reads the header of a Matrix Market file, and sorts its entries into compressed rows.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <numeric>
#include <utility>

#include "core/base/parallel.hpp"
#include "core/base/text.hpp"
#include "core/base/words.hpp"
#include "core/sparse/io/market_entries.hpp"
#include "core/sparse/io/market_lines.hpp"
#include "core/sparse/io/readers.hpp"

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

// Calls `visit` for each entry, mirrored ones too, of the rows from `begin` to `end`. Every thread
// scans all entries for its own rows, so that none needs atomics or counters of its own.
template <class Visit>
void visit_rows(std::span<const Position> stored, bool mirrored, std::uint32_t begin,
                std::uint32_t end, const Visit& visit) {
  // Selecting first, with no branch, lets the cache misses of many visits overlap.
  constexpr std::size_t group = 1024;
  std::array<Position, 2 * group> selected{};
  for (std::size_t first = 0; first < stored.size(); first += group) {
    std::size_t count = 0;
    for (const auto [row, column] : stored.subspan(first, std::min(group, stored.size() - first))) {
      selected[count] = {row, column};
      count += row - begin < end - begin ? 1 : 0;
      if (!mirrored) continue;
      selected[count] = {column, row};
      count += column - begin < end - begin && row != column ? 1 : 0;
    }
    for (const Position entry : std::span(selected).first(count)) visit(entry);
  }
}

// Builds the compressed rows with a counting sort.
Sparsity compress(const input::File& file, const MarketHeader& header,
                  std::span<const Position> stored) {
  // More threads would only add scans of the entries, and wait for the memory.
  const std::int64_t parts =
      std::clamp<std::int64_t>(header.stored / 65'536, 1, std::min(parallel::threads(), 16));
  const auto for_each_entry = [&](const auto& visit) {
    parallel::for_tasks(parts, [&](std::int64_t part) {
      visit_rows(stored, header.mirrored, static_cast<std::uint32_t>(header.rows * part / parts),
                 static_cast<std::uint32_t>(header.rows * (part + 1) / parts), visit);
    });
  };
  auto offsets = parallel::zeros<std::uint32_t>(header.rows + 1);
  for_each_entry([&](Position entry) { ++offsets[entry.row]; });
  std::exclusive_scan(offsets.begin(), offsets.end(), offsets.begin(), std::uint32_t{0});
  if (offsets.back() > max_matrix_size) {
    file.refuse(header.line, fmt::format("its symmetry makes {} entries, and the most is {}",
                                         offsets.back(), max_matrix_size));
  }
  auto column_indices = parallel::zeros<std::uint32_t>(offsets.back());
  for_each_entry([&](Position entry) { column_indices[offsets[entry.row]++] = entry.column; });
  // Each offset has moved on to the next row's.
  std::shift_right(offsets.begin(), offsets.end(), 1);
  offsets.front() = 0;
  return {header.columns, std::move(offsets), std::move(column_indices)};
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
  if (const auto problem = size_problem(header, shortage)) file.refuse(header.line, *problem);
  auto memory = std::make_unique_for_overwrite<Position[]>(header.stored);
  const std::span stored(memory.get(), header.stored);
  // Only where the file's size is known has the header's promise been checked.
  if (file.size()) parallel::prefault(stored.data(), stored.size_bytes());
  const TriangleLines triangles = read_market_entries(file, header, stored);
  const bool is_slow = header.stored > 1'000'000;
  if (is_slow) file.report_progress("sorting by row");
  Sparsity pattern = compress(file, header, stored);
  memory.reset();
  if (is_slow) file.report_progress("sorting by column");
  Matrix matrix(std::move(pattern));
  if (header.mirrored && triangles.below > 0 && triangles.above > 0) {
    refuse_both_triangles(file, matrix, std::max(triangles.below, triangles.above));
  }
  return matrix;
}

}  // namespace memstrata::sparse
