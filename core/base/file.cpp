#include "core/base/file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "core/base/errors.hpp"
#include "core/base/units.hpp"

namespace memstrata::input {
namespace {

constexpr std::size_t block_bytes = 64 * kib;
constexpr std::int64_t bytes_per_report = 16 * mib;

}  // namespace

File::File(std::string path, const std::string& extension, Progress progress)
    : path_(std::move(path)), progress_(std::move(progress)), source_(path_, extension) {
  if (!read_block()) refuse("the file is empty");
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (buffer_.starts_with(byte_order_mark)) position_ = byte_order_mark.size();
}

File::~File() {
  if (reported_) progress_("");
}

std::optional<std::string> File::plain_path() const {
  if (source_.is_packed() || !size()) return {};
  return path_;
}

void File::require_text() {
  if (std::exchange(is_text_, true)) return;
  if (buffer_.starts_with("\xff\xfe") || buffer_.starts_with("\xfe\xff")) {
    refuse("the file is UTF-16; save it as UTF-8 or ASCII");
  }
  if (const std::size_t zero = buffer_.find('\0'); zero != std::string::npos) {
    refuse(last_line_of(std::string_view(buffer_).substr(0, zero)),
           "a zero byte: the file is binary or an archive, not text");
  }
}

std::size_t File::read_source(std::span<char> into) {
  const std::size_t count = source_.read(into);
  const std::int64_t reports = bytes_read_ / bytes_per_report;
  bytes_read_ += static_cast<std::int64_t>(count);
  if (bytes_read_ / bytes_per_report > reports) {
    report_progress(size() > 0 ? fmt::format("reading, {}%", 100 * bytes_read_ / *size())
                               : "reading, " + format_bytes(bytes_read_));
  }
  return count;
}

bool File::read_block() {
  buffer_.erase(0, std::exchange(position_, 0));
  const std::size_t kept = buffer_.size();
  buffer_.resize(kept + block_bytes);
  const std::size_t count = read_source({buffer_.data() + kept, block_bytes});
  buffer_.resize(kept + count);
  return count > 0;
}

std::size_t File::read_bytes(std::span<char> into) {
  const std::size_t buffered = buffer_.copy(into.data(), into.size(), position_);
  position_ += buffered;
  return buffered + (buffered < into.size() ? read_source(into.subspan(buffered)) : 0);
}

// Skips the LF of a CR LF whose CR has been handed out. Returns whether any text is left.
bool File::finish_line_end() {
  require_text();
  const auto has_more = [this] { return position_ < buffer_.size() || read_block(); };
  if (has_more() && std::exchange(after_return_, false) && buffer_[position_] == '\n') ++position_;
  return has_more();
}

std::string_view File::next_lines(std::span<char> room) {
  if (!finish_line_end()) return {};
  const std::string_view text(room.data(), read_bytes(room));
  const std::size_t last_end = text.find_last_of("\r\n");
  if (text.size() < room.size() || last_end == std::string_view::npos) return text;
  buffer_.replace(0, std::exchange(position_, 0), text.substr(last_end + 1));
  after_return_ = text[last_end] == '\r';
  return text.substr(0, last_end + 1);
}

std::optional<std::string_view> File::next_line() {
  if (!finish_line_end()) return {};
  ++line_number_;
  const auto ends_line = [](char letter) { return letter == '\n' || letter == '\r'; };
  std::size_t length = 0;
  do {
    const std::string_view rest = std::string_view(buffer_).substr(position_);
    length = std::find_if(rest.begin() + length, rest.end(), ends_line) - rest.begin();
    if (length > longest_line) refuse(line_number_, line_is_too_long());
  } while (position_ + length == buffer_.size() && read_block());
  const std::string_view line = std::string_view(buffer_).substr(position_, length);
  position_ += length;
  line_had_end_ = position_ < buffer_.size();
  if (line_had_end_) after_return_ = buffer_[position_++] == '\r';
  return line;
}

std::string_view File::whole_text(std::int64_t limit, const std::string& reason) {
  const auto require = [&](std::int64_t bytes) {
    if (bytes > limit)
      refuse(fmt::format("the file is larger than {}, {}", format_bytes(limit), reason));
  };
  require_text();
  require(size().value_or(0));
  buffer_.reserve(size().value_or(0) + block_bytes);
  while (read_block()) require(bytes_read_);
  return std::string_view(buffer_).substr(position_);
}

void File::report_progress(const std::string& step) const {
  if (!progress_) return;
  progress_(fmt::format("{}: {}", std::filesystem::path(path_).filename().string(), step));
  reported_ = true;
}

// A checksum comes last, so this reads on to the end, but no further than `most_bytes`.
void File::verify_checksum(std::int64_t most_bytes) const {
  if (!source_.is_packed()) return;
  std::string unused(block_bytes, '\0');
  for (std::int64_t left = most_bytes; left > 0 && source_.read(unused) > 0;)
    left -= std::ssize(unused);
}

void File::refuse(const std::string& cause) const {
  // If the file was damaged while packed, that is the cause to name. The limit keeps errors quick.
  verify_checksum(256 * mib);
  throw UsageError(fmt::format("{}: {}", path_, cause));
}

void File::refuse(std::int64_t line, const std::string& cause) const {
  refuse(fmt::format("line {}: {}", line, cause));
}

std::string line_is_too_long() {
  return "the line is longer than " + format_bytes(File::longest_line);
}

std::int64_t last_line_of(std::string_view text) {
  std::int64_t line = 1;
  char previous = 0;
  for (const char letter : text) {
    if (letter == '\r' || (letter == '\n' && previous != '\r')) ++line;
    previous = letter;
  }
  return line;
}

}  // namespace memstrata::input
