#include "core/base/output_file.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <random>
#include <system_error>

#include "core/base/errors.hpp"

namespace memstrata {

namespace fs = std::filesystem;

OutputFile::OutputFile(const fs::path& path) : path_(path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (fs::is_directory(status) || !path.has_filename()) refuse(EISDIR);
  if (fs::exists(status)) {
    if (access(path.c_str(), W_OK) != 0) refuse(errno);
    replaceable_ = fs::is_regular_file(status) && !path.string().starts_with("/dev/std") &&
                   !path.string().starts_with("/dev/fd/");
    existed_ = replaceable_;
  } else if (error != std::errc::no_such_file_or_directory) {
    refuse(error.value());
  }
  if (!replaceable_) return;
  // A link stays, and its target is replaced.
  while (fs::is_symlink(path_)) path_ = path_.parent_path() / fs::read_symlink(path_);
  // Random, since the nodes of a cluster share folders and repeat process numbers.
  std::random_device random;
  temporary_ = path_.parent_path() / fmt::format(".bench-{:x}{:x}.tmp", random(), random());
  // Writing a byte shows a full disk too.
  const bool writable = static_cast<bool>(std::ofstream(temporary_) << '\n' << std::flush);
  const int cause = errno;
  fs::remove(temporary_, error);
  if (!writable) refuse(cause);
}

void OutputFile::write(const std::string& text) const {
  std::ofstream file(replaceable_ ? temporary_ : path_,
                     replaceable_ ? std::ios::trunc : std::ios::app);
  file << text;
  file.close();
  std::error_code error(file ? 0 : errno, std::generic_category());
  if (replaceable_) {
    std::error_code ignored;
    if (existed_) fs::permissions(temporary_, fs::status(path_, ignored).permissions(), ignored);
    if (!error) fs::rename(temporary_, path_, error);
    fs::remove(temporary_, ignored);
  }
  if (error) refuse(error.value());
}

void OutputFile::refuse(int error) const {
  throw UsageError("cannot write " + path_.string() + ": " +
                   std::generic_category().message(error));
}

}  // namespace memstrata
