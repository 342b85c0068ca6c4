#include <fmt/format.h>

#include <map>

#include "core/base/words.hpp"
#include "kernels/gather/matrix/market.hpp"

namespace memstrata::gather {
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
  const auto shown = [&words](std::size_t w) { return input::excerpt(words.first.at(w)); };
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
  while (const auto line = file.next_line()) {
    const Words words(*line);
    if (words.count == 0) continue;
    header.line = file.line_number();
    if (words.count != 3) {
      file.refuse(header.line, "expected the numbers of rows, columns and entries, found " +
                                   input::excerpt(*line));
    }
    const auto size = [&](std::size_t w, const char* what) {
      const auto number = input::whole_number(words.first.at(w));
      if (number == 0)
        file.refuse(header.line, fmt::format("a matrix with no {} has nothing to gather", what));
      if (!number || *number < 0) {
        file.refuse(header.line,
                    fmt::format("the number of {}, {}, is not a whole number from 1 to {}", what,
                                input::excerpt(words.first.at(w)), max_matrix_size));
      }
      return *number;
    };
    header.rows = size(0, "rows");
    header.columns = size(1, "columns");
    header.stored = size(2, "entries");
    return;
  }
  file.refuse(file.line_number(), "the file ends before the line of sizes; is it truncated?");
}

}  // namespace

Words::Words(std::string_view line) {
  const auto is_blank = [](char letter) {
    return letter == ' ' || (letter >= '\t' && letter <= '\r');
  };
  for (std::size_t at = 0;; ++count) {
    while (at < line.size() && is_blank(line[at])) ++at;
    if (at == line.size() || line[at] == '%' || line[at] == '#') return;
    const std::size_t start = at;
    while (at < line.size() && !is_blank(line[at]) && line[at] != '%') ++at;
    if (count < first.size()) first[count] = line.substr(start, at - start);
  }
}

std::string find_banner(input::File& file, const char* form) {
  while (const auto line = file.next_line()) {
    if (Words(*line).count > 0) {
      file.refuse(file.line_number(),
                  fmt::format("expected the banner '{}' before {}", form, input::excerpt(*line)));
    }
    std::string text = input::keyword(*line);
    text.erase(0, text.find_first_not_of("% \t"));
    if (Words(text).first[0] == "matrixmarket") return text;
  }
  file.refuse(file.line_number(), fmt::format("the file ends without the banner '{}'", form));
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

}  // namespace memstrata::gather
