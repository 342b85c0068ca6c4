#pragma once

#include <cstdint>
#include <cstdio>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/sizes.hpp"

namespace memstrata::input {

// Is told how far the reading of a large file is, and at its end an empty text.
using Progress = std::function<void(const std::string&)>;

// A user's text file or pipe, read once from start to end. Every refusal is a UsageError that
// names it. Lines end with LF, CR LF or CR.
class File {
 public:
  static constexpr std::int64_t longest_line = mib;

  // Refuses what cannot be read, and what is empty, compressed or no text.
  explicit File(std::string path, Progress progress = {});
  ~File();

  // Unknown for a pipe.
  std::optional<std::int64_t> size() const { return size_; }

  // Without its end, and valid until the next call. Nothing after the last.
  std::optional<std::string_view> next_line();
  std::int64_t line_number() const { return line_number_; }

  // Instead of lines. Refuses more than `limit` bytes; `reason` says why.
  std::string_view whole_text(std::int64_t limit, const std::string& reason);

  void report_progress(const std::string& step) const;

  [[noreturn]] void refuse(const std::string& cause) const;
  [[noreturn]] void refuse(std::int64_t line, const std::string& cause) const;

 private:
  bool read_block();
  void require_text() const;

  struct Closer {
    void operator()(std::FILE* stream) const { std::fclose(stream); }
  };

  std::string path_;
  Progress progress_;
  mutable bool reported_ = false;
  std::unique_ptr<std::FILE, Closer> stream_;
  std::optional<std::int64_t> size_;
  std::int64_t bytes_read_ = 0;
  std::string buffer_;
  std::size_t position_ = 0;  // of what is not yet handed out
  std::int64_t line_number_ = 0;
  bool after_return_ = false;
};

// The line, from 1, on which `text` ends.
std::int64_t last_line_of(std::string_view text);

}  // namespace memstrata::input
