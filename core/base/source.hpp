#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

namespace memstrata::input {

// The bytes of a file or a pipe, unpacked if it is compressed or an archive. Its errors are
// UsageErrors that start with the path. source_unpacked.cpp has it where there is libarchive, and
// source_plain.cpp elsewhere.
class Source {
 public:
  // `extension`, such as ".mtx" or "_coord.mtx", says which of an archive's files is meant.
  Source(const std::string& path, const std::string& extension);
  ~Source();

  // Without folders, and as it would be once unpacked.
  const std::string& name() const { return name_; }

  // Unknown for a pipe, and for a compressed file.
  std::optional<std::int64_t> size() const { return size_; }

  // The number of bytes read, which is less than was asked for only at the end.
  std::size_t read(std::span<char> into);

 private:
  class Stream;

  std::unique_ptr<Stream> stream_;
  std::string name_;
  std::optional<std::int64_t> size_;
};

}  // namespace memstrata::input
