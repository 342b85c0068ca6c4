#pragma once

#include <filesystem>
#include <string>

namespace memstrata {

// A file that is replaced whole or not at all. A device or a pipe is written as it is.
class OutputFile {
 public:
  // Throws UsageError if it could not be written. Leaves it untouched.
  explicit OutputFile(const std::filesystem::path& path);

  // Whether there is an earlier file to lose.
  bool existed() const { return existed_; }

  // Whether `write` may be called again.
  bool is_replaceable() const { return replaceable_; }

  // Throws UsageError.
  void write(const std::string& text) const;

 private:
  [[noreturn]] void refuse(int error) const;

  std::filesystem::path path_;
  std::filesystem::path temporary_;
  bool existed_ = false;
  bool replaceable_ = true;
};

}  // namespace memstrata
