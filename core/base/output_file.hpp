#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace memstrata {

// One kind of output, such as a result or a model. An output may replace only a file of its kind.
struct FileKind {
  static constexpr std::size_t start_bytes = 65'536;

  std::string description;  // It completes the sentence "FILE is not ...".
  // Tells from the first `start_bytes` of a file whether it is of this kind, in any format.
  std::function<bool(std::string_view start)> recognizes;
};

// Throws UsageError if `path` is a file that holds anything but an output of this kind.
void require_same_kind(const std::filesystem::path& path, const FileKind& kind);

// Returns whether the name ends as that of a compressed file does.
bool names_compression(const std::filesystem::path& path);

// A program calls this if it has no format for the ending of an output. Throws UsageError if that
// ending promises a well-known format. `own_endings` lists those that the program does write.
void require_no_foreign_format(const std::filesystem::path& path, std::string_view own_endings);

// A file that is replaced whole or not at all. A device or a pipe is written as it is.
class OutputFile {
 public:
  // A named pipe may be without a reader for this long, once there is something to write.
  static constexpr double reader_wait_seconds = 3;

  // Throws UsageError if the file could not be written. Leaves the file untouched.
  explicit OutputFile(const std::filesystem::path& path);

  // Returns whether there is an earlier file to lose.
  bool existed() const { return existed_; }

  // Returns whether it is a regular file, which alone can take drafts.
  bool is_replaceable() const { return replaceable_; }

  // Writes what there is so far, in case the process ends early. The earlier file moves to a
  // visible name beside it, such as base.earlier.json, and stays there until `write` has succeeded.
  // Throws UsageError.
  void write_draft(const std::string& text);

  // Returns where a draft has set the earlier file aside, or an empty path.
  const std::filesystem::path& earlier() const { return earlier_; }

  // Returns the earlier files that this run and other unfinished runs have set aside, oldest first.
  std::vector<std::filesystem::path> kept_files() const;

  // Puts the earlier file back in the place of a draft.
  void restore_earlier();

  // Deletes the file that a draft has set aside.
  void discard_earlier();

  // Writes the complete text. Throws UsageError.
  void write(const std::string& text) const;

 private:
  std::filesystem::path kept_name(std::size_t number) const;
  void replace(const std::string& text, const std::filesystem::path& keep_as = {}) const;
  void append(std::string_view text) const;
  [[noreturn]] void refuse(int error) const;

  std::filesystem::path path_;
  std::filesystem::path temporary_;
  std::filesystem::path earlier_;
  bool existed_ = false;
  bool has_draft_ = false;
  bool replaceable_ = true;
};

// Throws UsageError if the option's `output` is one of the inputs or the running program, by any
// name or link.
void require_no_input(const std::filesystem::path& output, const std::string& option,
                      std::vector<std::filesystem::path> inputs);

}  // namespace memstrata
