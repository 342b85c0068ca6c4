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
  if (!file.line_had_end() && ends_line(line, value)) check_final(file, file.line_number(), value);
  add(tail_length(value));
}

void CutValueCheck::add(const CutValueCheck& group) {
  values_ += group.values_;
  shortest_tail_ = std::min(shortest_tail_, group.shortest_tail_);
  longest_tail_ = std::max(longest_tail_, group.longest_tail_);
}

void CutValueCheck::check_final(const input::File& file, std::int64_t line,
                                std::string_view value) const {
  // A point and six digits are what %f writes. People who type a file write fewer, and vary them.
  constexpr std::size_t shortest_fixed_tail = 7;
  const bool is_fixed =
      values_ >= 2 && shortest_tail_ == longest_tail_ && shortest_tail_ >= shortest_fixed_tail;
  if (!is_fixed || tail_length(value) >= shortest_tail_) return;
  file.refuse(line,
              fmt::format("the file stops at the value {}, which is shorter than all before it; "
                          "is it truncated? If not, end the line",
                          quoted_input(value)));
}

}  // namespace memstrata::sparse
