#include "core/sparse/reorder/order_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/base/digest.hpp"
#include "core/base/parallel.hpp"
#include "core/base/text.hpp"
#include "core/base/words.hpp"

namespace memstrata::sparse {
namespace {

constexpr std::string_view order_banner = "%%MatrixMarket matrix array integer general";

// Appends the whole numbers of a line, up to a comment.
void read_numbers(const input::File& file, std::string_view line, IndexVector& numbers) {
  constexpr std::string_view separators = " \t\v\f,;";
  line = line.substr(0, line.find_first_of("%#"));
  for (auto at = line.find_first_not_of(separators); at != std::string_view::npos;
       at = line.find_first_not_of(separators, at)) {
    const std::string_view word = line.substr(at, line.find_first_of(separators, at) - at);
    const auto number = input::whole_number(word);
    if (!number || *number < 0 || *number > max_matrix_size) {
      file.refuse(file.line_number(), quoted_input(word) +
                                          " is no number of a row; an order holds whole numbers, "
                                          "from 0 or from 1");
    }
    numbers.push_back(static_cast<std::uint32_t>(*number));
    at += word.size();
  }
}

// Returns the numbers of one column or of one line. It stops once they are more than `most`.
IndexVector read_list(input::File& file, std::int64_t most) {
  IndexVector numbers;
  bool expects_sizes = false;
  std::optional<std::int64_t> declared;
  std::int64_t lines = 0;
  while (const auto line = file.next_line()) {
    if (numbers.empty() && input::keyword(*line).starts_with("%%matrixmarket")) {
      expects_sizes = true;
    }
    const std::size_t before = numbers.size();
    read_numbers(file, *line, numbers);
    if (numbers.size() == before) continue;
    if (std::exchange(expects_sizes, false)) {
      if (numbers.size() != 2 || std::ranges::min(numbers) != 1) {
        file.refuse(file.line_number(), "an order is an array of one column, with sizes 'N 1'");
      }
      declared = std::ranges::max(numbers);
      numbers.clear();
      continue;
    }
    ++lines;
    if (lines > 1 && std::ssize(numbers) > lines) {
      file.refuse(file.line_number(), "an order has one number on each line, or all on one");
    }
    if (std::ssize(numbers) > most) return numbers;
  }
  if (declared && *declared != std::ssize(numbers)) {
    file.refuse(fmt::format("it declares {} numbers, but has {}", *declared, numbers.size()));
  }
  return numbers;
}

}  // namespace

GivenOrder read_order(input::File& file, const std::set<std::int64_t>& lengths) {
  const std::int64_t most = *lengths.rbegin();
  IndexVector numbers = read_list(file, most);
  const std::int64_t count = std::ssize(numbers);
  if (!lengths.contains(count)) {
    std::string wanted;
    for (const std::int64_t length : lengths) {
      wanted += fmt::format("{}{}", wanted.empty() ? "" : " or ", length);
    }
    file.refuse(fmt::format("it has {}{} numbers, but an order of this matrix has {}",
                            count > most ? "more than " : "", std::min(count, most), wanted));
  }
  const std::uint32_t first = std::ranges::count(numbers, 0U) > 0 ? 0 : 1;
  IndexVector entry_of(count);
  for (std::uint32_t entry = 1; entry <= count; ++entry) {
    const std::uint32_t number = numbers[entry - 1] -= first;
    if (number >= count) {
      file.refuse(fmt::format("it is no permutation of {} to {}: entry {} is {}", first,
                              count - 1 + first, entry, number + first));
    }
    if (const std::uint32_t earlier = std::exchange(entry_of[number], entry); earlier != 0) {
      file.refuse(fmt::format("it is no permutation: entries {} and {} are both {}", earlier, entry,
                              number + first));
    }
  }
  input::Digest contents;
  contents.add_sum(digest_sum(numbers));
  return {std::move(numbers), contents.text()};
}

std::string order_file_text(const IndexVector& old_numbers, const OrderHeader& header) {
  std::string text = fmt::format(
      "{0}\n% order={1}: entry i is the old {2}, from 1, that becomes {2} i\n% matrix={3}\n",
      order_banner, header.order, header.subject, header.matrix);
  if (header.unknowns > 1) text += fmt::format("% unknowns={}\n", header.unknowns);
  text += fmt::format("{} 1\n", old_numbers.size());
  const auto lines_of = [&old_numbers](std::int64_t begin, std::int64_t end) {
    std::string lines;
    for (std::int64_t i = begin; i < end; ++i)
      (lines += std::to_string(old_numbers[i] + 1)) += '\n';
    return lines;
  };
  for (const std::string& lines : parallel::map_ranges(std::ssize(old_numbers), lines_of)) {
    text += lines;
  }
  return text;
}

FileKind order_file_kind() {
  // The banner alone would also match a user's own integer array, such as a mesh's points.
  return {"an order from --advise-out or --order-out", [](std::string_view start) {
            const auto lines = split(start, '\n');
            return lines.size() > 1 && input::trimmed(lines[0]).ends_with(order_banner) &&
                   lines[1].starts_with("% order=");
          }};
}

}  // namespace memstrata::sparse
