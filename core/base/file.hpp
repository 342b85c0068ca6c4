#pragma once

#include <cstdint>
#include <functional>
#include <new>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/sizes.hpp"
#include "core/base/source.hpp"

namespace memstrata::input {

// Is told how far the reading of a large file is, and at its end an empty text.
using Progress = std::function<void(const std::string&)>;

// A user's text file or pipe, read once from start to end. Every refusal is a UsageError that
// names it. Lines end with LF, CR LF or CR.
class File {
 public:
  static constexpr std::int64_t longest_line = mib;

  // Refuses what cannot be read, and what is empty or no text. `extension` is for archives.
  File(std::string path, const std::string& extension, Progress progress = {});
  ~File();

  // As Source has them.
  const std::string& name() const { return source_.name(); }
  std::optional<std::int64_t> size() const { return source_.size(); }

  // Without its end, and valid until the next call. Nothing after the last.
  std::optional<std::string_view> next_line();
  std::int64_t line_number() const { return line_number_; }

  // Instead of lines. Refuses more than `limit` bytes; `reason` says why.
  std::string_view whole_text(std::int64_t limit, const std::string& reason);

  // What `read` makes of this file, which is refused if memory runs out.
  template <class Read>
  auto read_with(const Read& read) {
    try {
      return read(*this);
    } catch (const std::bad_alloc&) {
      refuse("reading it needs more memory than this process may use");
    }
  }

  void report_progress(const std::string& step) const;

  [[noreturn]] void refuse(const std::string& cause) const;
  [[noreturn]] void refuse(std::int64_t line, const std::string& cause) const;

 private:
  bool read_block();
  void require_text() const;

  std::string path_;
  Progress progress_;
  mutable bool reported_ = false;
  Source source_;
  std::int64_t bytes_read_ = 0;
  std::string buffer_;
  std::size_t position_ = 0;  // of what is not yet handed out
  std::int64_t line_number_ = 0;
  bool after_return_ = false;
};

// The line, from 1, on which `text` ends.
std::int64_t last_line_of(std::string_view text);

}  // namespace memstrata::input
