#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/base/file.hpp"

// The lines of a Matrix Market file, which are the same for sparse matrices and for dense arrays.
namespace memstrata::sparse {

// The words of a line, up to a comment.
struct Words {
  explicit Words(std::string_view line) {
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

  std::array<std::string_view, 6> first;
  std::size_t count = 0;
};

// Returns the banner in lower case. Comments and blank lines may come before it. `form` is the
// banner that a message asks for.
std::string find_banner(input::File& file, const char* form);

// Returns the first line after the banner that is neither blank nor a comment.
std::string_view find_sizes(input::File& file);

// Returns whether nothing follows `word` in its `line`.
inline bool ends_line(std::string_view line, std::string_view word) {
  return word.data() + word.size() == line.data() + line.size();
}

// Finds a file that was cut inside its last value. That can be told only if its writer used a fixed
// format, such as %.16e, so that all earlier values are equally long from their decimal point on.
class CutValueCheck {
 public:
  static std::size_t tail_length(std::string_view value) {
    return value.size() - std::min(value.find('.'), value.size());
  }

  // Takes the last value of each line in turn. Refuses the file if it stops at a shorter value.
  void check(const input::File& file, std::string_view line, std::string_view value);

  // These take the earlier values one by one or in groups, and then the one that ends the file.
  void add(std::size_t tail_length) {
    ++values_;
    shortest_tail_ = std::min(shortest_tail_, tail_length);
    longest_tail_ = std::max(longest_tail_, tail_length);
  }
  void add(const CutValueCheck& group);
  void check_final(const input::File& file, std::int64_t line, std::string_view value) const;

 private:
  std::int64_t values_ = 0;
  std::size_t shortest_tail_ = std::string_view::npos;
  std::size_t longest_tail_ = 0;
};

}  // namespace memstrata::sparse
