#include <fmt/format.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <utility>

#include "core/base/errors.hpp"
#include "core/base/source.hpp"
#include "core/base/text.hpp"

namespace memstrata::input {
namespace {

constexpr std::array<std::pair<std::string_view, const char*>, 5> compressions{
    {{"\x1f\x8b", "gzip"},
     {"BZh", "bzip2"},
     {"\xfd\x37zXZ", "xz"},
     {"\x28\xb5\x2f\xfd", "zstd"},
     {"PK\x03\x04", "zip"}}};

}  // namespace

class Source::Stream {
 public:
  explicit Stream(const std::string& path) : path_(path), file_(path, std::ios::binary) {
    if (!file_) throw UsageError(fmt::format("{}: cannot open it: {}", path, std::strerror(errno)));
  }

  std::size_t read(std::span<char> into) {
    if (file_.read(into.data(), std::ssize(into)).bad()) {
      throw UsageError(fmt::format("{}: cannot read it: {}", path_, std::strerror(errno)));
    }
    const std::string_view block(into.data(), file_.gcount());
    if (std::exchange(started_, true) || lower_case(path_).ends_with(".npz")) return block.size();
    for (const auto& [magic, format] : compressions) {
      if (!block.starts_with(magic)) continue;
      throw UsageError(fmt::format(
          "{}: the file is compressed with {}, and this build has no libarchive; unpack it first",
          path_, format));
    }
    return block.size();
  }

 private:
  std::string path_;
  std::ifstream file_;
  bool started_ = false;
};

Source::Source(const std::string& path, const std::string& /*extension*/)
    : stream_(std::make_unique<Stream>(path)), name_(std::filesystem::path(path).filename()) {
  std::error_code no_size;
  const auto bytes = std::filesystem::file_size(path, no_size);
  if (!no_size) size_ = static_cast<std::int64_t>(bytes);
}

Source::~Source() = default;

std::size_t Source::read(std::span<char> into) { return stream_->read(into); }

}  // namespace memstrata::input
