#pragma once

#include <cstdint>
#include <functional>
#include <new>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/base/sizes.hpp"
#include "core/base/source.hpp"

namespace memstrata::input {

// Receives a line of progress while a large file is read, and an empty text at the end.
using Progress = std::function<void(const std::string&)>;

// A user's file or pipe, read once from start to end. Every refusal is a UsageError that names it.
// The functions that return text refuse a file that is not text. Lines end with LF, CR LF or CR.
class File {
 public:
  static constexpr std::int64_t longest_line = mib;

  // Refuses a file that cannot be read or is empty. `extension` picks an archive's file.
  File(std::string path, const std::string& extension, Progress progress = {});
  ~File();

  const std::string& name() const { return source_.name(); }
  std::optional<std::int64_t> size() const { return source_.size(); }

  // Returns the path if opening it again gives the same bytes, so not for a pipe or a packed file.
  std::optional<std::string> plain_path() const;

  // Returns the file's first bytes, by which to tell its format. Call it before anything is read.
  std::string_view first_bytes() const { return std::string_view(buffer_).substr(position_); }

  // Returns the number of bytes read, which is less than was asked for only at the end.
  std::size_t read_bytes(std::span<char> into);

  // Returns the next line without its end, or nothing after the last. It is valid until the next
  // call.
  std::optional<std::string_view> next_line();
  std::int64_t line_number() const { return line_number_; }

  // Is false if the last line that was returned stops at the end of the file, with no line end.
  bool line_had_end() const { return line_had_end_; }

  // Fills `room` with as many whole lines as fit, and returns them with their ends; none after the
  // last. A line that is longer than `room` is cut. The caller counts these lines.
  std::string_view next_lines(std::span<char> room);

  // Returns all of the text, in place of its lines. Refuses more than `limit` bytes, with `reason`.
  std::string_view whole_text(std::int64_t limit, const std::string& reason);

  // Returns what `read` makes of this file. Refuses the file if a checksum of it is wrong, or if
  // memory runs out.
  template <class Read>
  auto read_with(const Read& read) {
    try {
      auto contents = read(*this);
      verify_checksum(overflowed);
      return contents;
    } catch (const std::bad_alloc&) {
      refuse("reading it needs more memory than this process may use");
    }
  }

  void report_progress(const std::string& step) const;

  [[noreturn]] void refuse(const std::string& cause) const;
  [[noreturn]] void refuse(std::int64_t line, const std::string& cause) const;

 private:
  std::size_t read_source(std::span<char> into);
  bool read_block();
  bool finish_line_end();
  void require_text();
  void verify_checksum(std::int64_t most_bytes) const;

  std::string path_;
  Progress progress_;
  mutable bool reported_ = false;
  mutable Source source_;
  std::int64_t bytes_read_ = 0;
  std::string buffer_;
  std::size_t position_ = 0;  // The buffer has been handed out up to here.
  std::int64_t line_number_ = 0;
  bool is_text_ = false;
  bool after_return_ = false;
  bool line_had_end_ = true;
};

// Returns the cause for which a line longer than File::longest_line is refused.
std::string line_is_too_long();

// Returns the line, from 1, on which `text` ends.
std::int64_t last_line_of(std::string_view text);

}  // namespace memstrata::input
