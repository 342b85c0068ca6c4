#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <functional>
#include <vector>

#include "core/base/errors.hpp"
#include "core/base/sizes.hpp"
#include "core/base/source.hpp"
#include "core/base/text.hpp"

namespace memstrata::input {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_members = 10'000;

struct Member {
  std::size_t place = 0;
  fs::path path;
};

// Returns the members with the extension, and of these, the ones that are named as their folder is.
// SuiteSparse puts NAME/NAME_b.mtx and others beside NAME/NAME.mtx. A rule that would leave no
// member is not applied.
std::vector<Member> likeliest(std::vector<Member> members, const std::string& extension) {
  const auto prefer = [&members](const auto& rule) {
    if (std::ranges::any_of(members, rule)) std::erase_if(members, std::not_fn(rule));
  };
  // macOS adds a ._NAME to each file.
  prefer([](const Member& member) { return !member.path.filename().string().starts_with("._"); });
  prefer(
      [&](const Member& member) { return lower_case(member.path.string()).ends_with(extension); });
  prefer([](const Member& member) {
    return member.path.stem() == member.path.parent_path().filename();
  });
  return members;
}

}  // namespace

// To libarchive, a file that is no archive is one with a single member. libarchive verifies every
// format's checksum except gzip's, so zlib unpacks that format first.
class Source::Stream {
 public:
  explicit Stream(const std::string& path) : path_(path) {
    const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) refuse(fmt::format("cannot open it: {}", std::strerror(errno)));
    file_.reset(gzdopen(descriptor, "rb"));
    if (!file_ || !archive_) throw std::bad_alloc();
    if (fs::is_directory(path)) refuse(fmt::format("cannot read it: {}", std::strerror(EISDIR)));
    archive* const all = archive_.get();
    for (const auto support :
         {archive_read_support_filter_bzip2, archive_read_support_filter_xz,
          archive_read_support_filter_zstd, archive_read_support_format_tar,
          archive_read_support_format_raw, archive_read_support_format_empty}) {
      support(all);
    }
    if (!lower_case(path).ends_with(".npz")) archive_read_support_format_zip(all);
    // A compressed stream's checksum follows the end marker of the tar archive in it.
    check(archive_read_set_format_option(all, "tar", "read_concatenated_archives", "1"));
    is_gzip_ = gzdirect(file_.get()) == 0;
    // A zip archive's directory is at its end, so libarchive needs to seek where it can.
    if (!is_gzip_ && lseek(descriptor, 0, SEEK_SET) == 0) {
      check(archive_read_open_fd(all, descriptor, block_.size()));
    } else {
      check(archive_read_open(all, this, nullptr, read_through_zlib, nullptr));
    }
    next();
  }

  bool is_archive() const {
    const int format = archive_format(archive_.get());
    return format != ARCHIVE_FORMAT_RAW && format != ARCHIVE_FORMAT_EMPTY;
  }

  bool is_compressed() const { return is_gzip_ || archive_filter_count(archive_.get()) > 1; }

  void next() {
    if (check(archive_read_next_header(archive_.get(), &entry_)) == ARCHIVE_EOF) entry_ = nullptr;
  }

  std::optional<std::int64_t> member_size() const {
    if (archive_entry_size_is_set(entry_) == 0) return {};
    return archive_entry_size(entry_);
  }

  // Reads the archive to its end.
  Member choose_member(const std::string& extension) {
    std::vector<Member> members;
    for (std::size_t place = 0; entry_ != nullptr; ++place, next()) {
      if (place == most_members) refuse(fmt::format("it has more than {} files", most_members));
      const char* const name = archive_entry_pathname(entry_);
      if (archive_entry_filetype(entry_) != AE_IFREG) continue;
      members.push_back({place, name != nullptr ? name : "unnamed" + extension});
    }
    members = likeliest(members, extension);
    if (members.empty()) refuse("the archive holds no file");
    if (members.size() > 1) {
      refuse(fmt::format("{} of the archive's files could be meant, such as {} and {}; unpack one",
                         members.size(), quoted_input(members[0].path.string()),
                         quoted_input(members[1].path.string())));
    }
    return members[0];
  }

  std::size_t read(std::span<char> into) {
    if (entry_ == nullptr) return 0;
    const auto count = archive_read_data(archive_.get(), into.data(), into.size());
    return check(count < 0 ? ARCHIVE_FATAL : count);
  }

  [[noreturn]] void refuse(const std::string& cause) const {
    throw UsageError(fmt::format("{}: {}", path_, cause));
  }

 private:
  static la_ssize_t read_through_zlib(archive* /*all*/, void* stream, const void** block) {
    Stream& self = *static_cast<Stream*>(stream);
    *block = self.block_.data();
    const int count = gzread(self.file_.get(), self.block_.data(), self.block_.size());
    return self.zlib_error() ? -1 : count;
  }

  std::optional<std::string> zlib_error() const {
    int code = Z_OK;
    const std::string text = gzerror(file_.get(), &code);
    if (code == Z_OK) return {};
    // zlib's text starts with the number of the descriptor.
    const std::string cause = text.substr(text.find(' ') + 1);
    return cause == "incorrect data check" ? "its gzip checksum is wrong" : cause;
  }

  std::int64_t check(std::int64_t status) const {
    if (const auto cause = zlib_error()) refuse_damage(*cause);
    // ARCHIVE_RETRY means that the checksum of a tar header is wrong.
    if (status >= ARCHIVE_WARN && status != ARCHIVE_RETRY) return status;
    if (archive_errno(archive_.get()) == ENOMEM)
      refuse("unpacking it needs more memory than this process may use");
    const char* const cause = archive_error_string(archive_.get());
    refuse_damage(cause != nullptr ? cause : "no cause is given");
  }

  [[noreturn]] void refuse_damage(const std::string& cause) const {
    refuse(fmt::format("cannot unpack it; is it truncated or damaged? ({})", cause));
  }

  struct Closer {
    void operator()(gzFile file) const { gzclose(file); }
    void operator()(archive* all) const { archive_read_free(all); }
  };

  std::string path_;
  std::unique_ptr<gzFile_s, Closer> file_;
  bool is_gzip_ = false;
  std::array<char, 64 * kib> block_{};
  std::unique_ptr<archive, Closer> archive_{archive_read_new()};
  archive_entry* entry_ = nullptr;
};

Source::Source(const std::string& path, const std::string& extension)
    : stream_(std::make_unique<Stream>(path)), name_(fs::path(path).filename()) {
  if (stream_->is_archive()) {
    if (!fs::is_regular_file(path))
      stream_->refuse("an archive is read twice, so it cannot be a pipe");
    const Member member = stream_->choose_member(extension);
    stream_ = std::make_unique<Stream>(path);
    for (std::size_t place = 0; place < member.place; ++place) stream_->next();
    name_ = member.path.filename();
    size_ = stream_->member_size();
    is_packed_ = true;
  } else if (stream_->is_compressed()) {
    name_ = fs::path(path).stem();
    is_packed_ = true;
  } else if (fs::is_regular_file(path)) {
    size_ = static_cast<std::int64_t>(fs::file_size(path));
  }
}

Source::~Source() = default;

std::size_t Source::read(std::span<char> into) { return stream_->read(into); }

}  // namespace memstrata::input
