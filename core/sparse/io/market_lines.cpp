#include "core/sparse/io/market_lines.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "core/base/words.hpp"

namespace memstrata::sparse {

std::string find_banner(input::File& file, const char* form) {
  while (const auto line = file.next_line()) {
    if (Words(*line).count > 0) {
      file.refuse(file.line_number(),
                  fmt::format("expected the banner '{}' before {}", form, quoted_input(*line)));
    }
    std::string text = input::keyword(*line);
    text.erase(0, text.find_first_not_of("% \t"));
    if (Words(text).first[0] == "matrixmarket") return text;
  }
  file.refuse(file.line_number(), fmt::format("the file ends without the banner '{}'", form));
}

std::string_view find_sizes(input::File& file) {
  while (const auto line = file.next_line()) {
    if (Words(*line).count > 0) return *line;
  }
  file.refuse(file.line_number(), "the file ends before the line of sizes; is it truncated?");
}

void CutValueCheck::check(const input::File& file, std::string_view line, std::string_view value) {
  if (!is_fixed_) return;
  // A point and six digits are what %f writes. People who type a file write fewer, and vary them.
  constexpr std::size_t shortest_fixed_tail = 7;
  const std::size_t tail_length = value.size() - std::min(value.find('.'), value.size());
  if (values_ >= 2 && tail_length < tail_length_ && stops_at(file, line, value)) {
    file.refuse(file.line_number(),
                fmt::format("the file stops at the value {}, which is shorter than all before it; "
                            "is it truncated? If not, end the line",
                            quoted_input(value)));
  }
  if (values_++ == 0) tail_length_ = tail_length;
  is_fixed_ = tail_length == tail_length_ && tail_length >= shortest_fixed_tail;
}

}  // namespace memstrata::sparse
