#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

namespace memstrata::input {

// The bytes of a file or a pipe, unpacked if it is compressed or an archive. Errors are UsageErrors
// that start with the path. source_unpacked.cpp implements this class where there is libarchive,
// and source_plain.cpp elsewhere.
class Source {
 public:
  // `extension`, such as ".mtx" or "_coord.mtx", says which of an archive's files is meant. A file
  // named *.npz is a zip archive whose files belong together, so it is not unpacked.
  Source(const std::string& path, const std::string& extension);
  ~Source();

  // Returns the name that the file has once unpacked, without folders.
  const std::string& name() const { return name_; }

  // The size is unknown for a pipe and for a compressed file.
  std::optional<std::int64_t> size() const { return size_; }

  // A packed file's checksum has been verified only once `read` has returned 0.
  bool is_packed() const { return is_packed_; }

  // Returns the number of bytes read, which is less than was asked for only at the end.
  std::size_t read(std::span<char> into);

 private:
  class Stream;

  std::unique_ptr<Stream> stream_;
  std::string name_;
  std::optional<std::int64_t> size_;
  bool is_packed_ = false;
};

}  // namespace memstrata::input
