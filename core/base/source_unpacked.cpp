#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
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

// Those with the extension, and of these, those named as their folder is: SuiteSparse puts
// NAME/NAME_b.mtx and the like beside NAME/NAME.mtx. A rule that would leave none does not apply.
std::vector<Member> likeliest(std::vector<Member> members, const std::string& extension) {
  const auto prefer = [&members](const auto& rule) {
    if (std::ranges::any_of(members, rule)) std::erase_if(members, std::not_fn(rule));
  };
  // macOS adds a ._NAME to each file.
  prefer([](const Member& one) { return !one.path.filename().string().starts_with("._"); });
  prefer([&](const Member& one) { return lower_case(one.path.string()).ends_with(extension); });
  prefer([](const Member& one) { return one.path.stem() == one.path.parent_path().filename(); });
  return members;
}

}  // namespace

// To libarchive, a file that is no archive is one with a single member.
class Source::Stream {
 public:
  explicit Stream(const std::string& path) : path_(path), file_(std::fopen(path.c_str(), "rb")) {
    if (!file_) refuse(fmt::format("cannot open it: {}", std::strerror(errno)));
    if (fs::is_directory(path)) refuse(fmt::format("cannot read it: {}", std::strerror(EISDIR)));
    archive* const all = archive_.get();
    for (const auto support :
         {archive_read_support_filter_gzip, archive_read_support_filter_bzip2,
          archive_read_support_filter_xz, archive_read_support_filter_zstd,
          archive_read_support_format_tar, archive_read_support_format_zip,
          archive_read_support_format_raw, archive_read_support_format_empty}) {
      support(all);
    }
    check(archive_read_open_fd(all, fileno(file_.get()), 64 * kib));
    next();
  }

  bool is_archive() const {
    const int format = archive_format(archive_.get());
    return format != ARCHIVE_FORMAT_RAW && format != ARCHIVE_FORMAT_EMPTY;
  }

  bool is_compressed() const { return archive_filter_count(archive_.get()) > 1; }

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
  std::int64_t check(std::int64_t status) const {
    if (status >= ARCHIVE_WARN) return status;
    if (archive_errno(archive_.get()) == ENOMEM)
      refuse("unpacking it needs more memory than this process may use");
    const char* const cause = archive_error_string(archive_.get());
    refuse(fmt::format("cannot unpack it; is it truncated or damaged? ({})",
                       cause != nullptr ? cause : "no cause is given"));
  }

  struct Closer {
    void operator()(std::FILE* file) const { std::fclose(file); }
    void operator()(archive* all) const { archive_read_free(all); }
  };

  std::string path_;
  std::unique_ptr<std::FILE, Closer> file_;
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
  } else if (stream_->is_compressed()) {
    name_ = fs::path(path).stem();
  } else if (fs::is_regular_file(path)) {
    size_ = static_cast<std::int64_t>(fs::file_size(path));
  }
}

Source::~Source() = default;

std::size_t Source::read(std::span<char> into) { return stream_->read(into); }

}  // namespace memstrata::input
