#include "core/sparse/io/market_entries.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <stdexcept>

#include "core/base/parallel.hpp"
#include "core/base/text.hpp"
#include "core/base/words.hpp"
#include "core/sparse/io/market_lines.hpp"

namespace memstrata::sparse {
namespace {

// A task parses this much text. A batch has several tasks for each thread, to even out their loads.
constexpr std::int64_t chunk_bytes = 256 * kib;
constexpr std::int64_t least_batch_bytes = 2 * input::File::longest_line;
constexpr std::int64_t most_batch_bytes = 32 * mib;

// Says what is wrong with a line. The line's number is known only once all chunks before it are.
struct BadLine : std::runtime_error {
  using std::runtime_error::runtime_error;
};

std::uint32_t read_index(std::string_view word, const char* what, std::int64_t size) {
  const auto number = input::whole_number(word);
  if (number && *number >= 1 && *number <= size) return static_cast<std::uint32_t>(*number - 1);
  const bool is_huge = std::abs(input::real_number(word).value_or(0)) > input::max_whole_number;
  throw BadLine(fmt::format("the {} index {} is {}; {}s are 1 to {}", what, quoted_input(word),
                            number || is_huge ? "out of range" : "not a whole number", what, size));
}

Position read_entry(const MarketHeader& header, const Words& words) {
  if (words.count != 2 + header.values) {
    throw BadLine(fmt::format("an entry of a {} matrix has {} numbers, but this line has {}{}",
                              header.field, 2 + header.values, words.count,
                              words.count < 2 + header.values ? "; is it truncated?" : ""));
  }
  const Position entry{read_index(words.first[0], "row", header.rows),
                       read_index(words.first[1], "column", header.columns)};
  for (std::size_t w = 2; w < words.count; ++w) {
    if (input::real_number(words.first[w])) continue;
    throw BadLine("the value " + quoted_input(words.first[w]) + " is not a number");
  }
  return entry;
}

// Returns the text after the line end that is at `end`, or nothing if `end` is past the text.
std::string_view after_line_end(std::string_view text, std::size_t end) {
  if (end >= text.size()) return {};
  const bool is_pair = text[end] == '\r' && end + 1 < text.size() && text[end + 1] == '\n';
  return text.substr(end + (is_pair ? 2 : 1));
}

// Scans an entry as programs write it, without converting its values. It gives up on every other
// line, which `read_entry` then reads or refuses. The line must have an end, since no step reads
// past one.
class PlainEntryScanner {
 public:
  explicit PlainEntryScanner(const char* line) : at_(line) {}

  bool scan(const MarketHeader& header) {
    skip_blanks();
    if (!scan_index(header.rows, entry.row) || !skip_blanks()) return false;
    if (!scan_index(header.columns, entry.column)) return false;
    for (std::size_t v = 0; v < header.values; ++v) {
      if (!skip_blanks() || !scan_value()) return false;
    }
    skip_blanks();
    return *at_ == '\n' || *at_ == '\r';
  }

  const char* line_end() const { return at_; }

  Position entry{};
  std::size_t tail_length =
      0;  // The last value has this many characters from its decimal point on.

 private:
  bool at_digit() const { return static_cast<unsigned char>(*at_ - '0') < 10; }

  bool skip_blanks() {
    const char* const start = at_;
    while (*at_ == ' ' || *at_ == '\t') ++at_;
    return at_ != start;
  }

  bool skip_digits() {
    const char* const start = at_;
    while (at_digit()) ++at_;
    return at_ != start;
  }

  void skip_sign() { at_ += *at_ == '-' || *at_ == '+' ? 1 : 0; }

  bool scan_index(std::uint64_t size, std::uint32_t& index) {
    constexpr std::ptrdiff_t most_digits = 18;
    const char* const start = at_;
    std::uint64_t number = 0;
    while (at_digit()) number = 10 * number + (*at_++ - '0');
    index = static_cast<std::uint32_t>(number - 1);
    return at_ - start <= most_digits && number >= 1 && number <= size;
  }

  bool scan_value() {
    skip_sign();
    bool has_digits = skip_digits();
    const char* const point = at_;
    if (*point == '.') {
      ++at_;
      has_digits = skip_digits() || has_digits;
    }
    if (*at_ == 'e' || *at_ == 'E') {
      ++at_;
      skip_sign();
      has_digits = skip_digits() && has_digits;
    }
    tail_length = *point == '.' ? at_ - point : 0;
    return has_digits;
  }

  const char* at_;
};

// Consecutive lines of the file and what they hold. Lines are counted from the chunk's start.
struct alignas(128) Chunk {
  std::string_view text;
  std::vector<Position> entries;
  std::int64_t lines = 0;
  TriangleLines triangles;
  CutValueCheck values;
  std::string_view final_value;      // The file stops right after this, with no line end.
  std::optional<std::string> fault;  // The last line that was counted has it.

  // Parses the text up to its first fault, which may be an entry beyond `most_entries`.
  void parse(const MarketHeader& header, std::int64_t most_entries) {
    entries.clear();
    *this = {.text = text, .entries = std::move(entries)};
    // Only the file's last line, or one that is too long, lacks an end.
    const char* const unended = text.data() + (text.find_last_of("\r\n") + 1);
    try {
      for (std::string_view rest = text; !rest.empty();) {
        ++lines;
        const bool has_room = std::ssize(entries) < most_entries;
        PlainEntryScanner plain(rest.data());
        const bool is_plain = has_room && rest.data() < unended && plain.scan(header);
        const std::size_t end = is_plain ? plain.line_end() - rest.data() : line_length(rest);
        if (end > input::File::longest_line) throw BadLine(input::line_is_too_long());
        if (is_plain) {
          add(plain.entry);
          values.add(plain.tail_length);
        } else {
          parse_line(header, rest.substr(0, end), end < rest.size(), has_room);
        }
        rest = after_line_end(rest, end);
      }
    } catch (const BadLine& bad) {
      fault = bad.what();
    }
  }

  static std::size_t line_length(std::string_view rest) {
    return std::ranges::find_if(rest,
                                [](char letter) { return letter == '\n' || letter == '\r'; }) -
           rest.begin();
  }

 private:
  void add(Position entry) {
    entries.push_back(entry);
    if (triangles.below == 0 && entry.row > entry.column) triangles.below = lines;
    if (triangles.above == 0 && entry.row < entry.column) triangles.above = lines;
  }

  void parse_line(const MarketHeader& header, std::string_view line, bool has_end, bool has_room) {
    const Words words(line);
    if (words.count == 0) return;
    if (!has_room) {
      throw BadLine(fmt::format("more entries than the {} that line {} promises", header.stored,
                                header.line));
    }
    add(read_entry(header, words));
    const std::string_view last = words.first.at(words.count - 1);
    if (has_end || !ends_line(line, last)) {
      values.add(CutValueCheck::tail_length(last));
    } else if (header.values > 0) {
      final_value = last;
    } else if (10 * (std::int64_t{entries.back().column} + 1) <= header.columns) {
      // One more digit would still give a column, so nothing tells a whole file from a cut one.
      throw BadLine(
          fmt::format("the file stops at the column index {}, which could have lost digits; is it "
                      "truncated? If not, end the line",
                      quoted_input(last)));
    }
  }
};

// Shares out the text among the first chunks, in whole lines, and returns those.
std::span<Chunk> share_out(std::string_view text, std::span<Chunk> chunks) {
  std::size_t count = 0;
  while (!text.empty()) {
    std::string_view rest = text.substr(std::min<std::size_t>(chunk_bytes, text.size()));
    rest = after_line_end(rest, Chunk::line_length(rest));
    chunks[count++].text = text.substr(0, text.size() - rest.size());
    text = rest;
  }
  return chunks.first(count);
}

// What the chunks so far add up to.
struct EntryTally {
  std::int64_t lines = 0;
  std::int64_t entries = 0;
  TriangleLines triangles;
  CutValueCheck values;

  // Takes the next chunk, or refuses the file for its fault.
  void add(const input::File& file, const MarketHeader& header, Chunk& chunk) {
    const std::int64_t room = header.stored - entries;
    if (chunk.fault || std::ssize(chunk.entries) > room) chunk.parse(header, room);
    if (chunk.fault) file.refuse(lines + chunk.lines, *chunk.fault);
    values.add(chunk.values);
    if (!chunk.final_value.empty())
      values.check_final(file, lines + chunk.lines, chunk.final_value);
    for (const auto side : {&TriangleLines::below, &TriangleLines::above}) {
      if (triangles.*side == 0 && chunk.triangles.*side > 0)
        triangles.*side = lines + chunk.triangles.*side;
    }
    lines += chunk.lines;
    entries += std::ssize(chunk.entries);
  }
};

}  // namespace

TriangleLines read_market_entries(input::File& file, const MarketHeader& header,
                                  std::span<Position> entries) {
  const std::size_t batch_bytes =
      std::clamp(4 * chunk_bytes * parallel::threads(), least_batch_bytes, most_batch_bytes);
  const auto memory = std::make_unique_for_overwrite<char[]>(2 * batch_bytes);
  std::span<char> room(memory.get(), batch_bytes);
  std::span<char> next_room(memory.get() + batch_bytes, batch_bytes);
  std::vector<Chunk> all_chunks(batch_bytes / chunk_bytes + 1);
  std::vector<std::int64_t> first_entries(all_chunks.size());
  EntryTally tally{.lines = header.line};

  for (std::string_view text = file.next_lines(room); !text.empty(); std::swap(room, next_room)) {
    const std::span<Chunk> chunks = share_out(text, all_chunks);
    // One task reads and unpacks the next batch meanwhile.
    parallel::for_tasks(std::ssize(chunks) + 1, [&](std::int64_t task) {
      if (task == 0) {
        text = file.next_lines(next_room);
      } else {
        chunks[task - 1].parse(header, header.stored);
      }
    });
    for (std::size_t c = 0; c < chunks.size(); ++c) {
      first_entries[c] = tally.entries;
      tally.add(file, header, chunks[c]);
    }
    parallel::for_tasks(std::ssize(chunks), [&](std::int64_t c) {
      std::ranges::copy(chunks[c].entries, entries.begin() + first_entries[c]);
    });
  }
  if (tally.entries < header.stored) {
    file.refuse(
        tally.lines,
        fmt::format(
            "the file ends after {} of the {} entries that line {} promises; is it truncated?",
            tally.entries, header.stored, header.line));
  }
  return tally.triangles;
}

}  // namespace memstrata::sparse
