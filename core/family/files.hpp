#pragma once

#include <algorithm>
#include <any>
#include <cctype>
#include <filesystem>
#include <map>
#include <string>
#include <typeindex>
#include <utility>
#include <vector>

#include "core/base/digest.hpp"
#include "core/base/file.hpp"

namespace memstrata {

// In a case's name a file is `name@digest`: its name without folders, and the `digest` of its
// Contents. That is a valid path too, which also demands those contents.
template <class Contents>
struct Loaded {
  Contents contents;
  std::string name;
};

// What one command has read, each thing once. It stays where it is while this lives.
class Files {
 public:
  explicit Files(input::Progress progress = {}) : progress_(std::move(progress)) {}

  template <class T, class Make>
  const T& once(const std::string& key, const Make& make) {
    std::any& kept = kept_[{typeid(T), key}];
    if (!kept.has_value()) kept = make();
    return std::any_cast<const T&>(kept);
  }

  // `read` turns an input::File into Contents. `extension` picks the file in an archive.
  template <class Contents, class Read>
  const Loaded<Contents>& load(const std::string& value, const std::string& extension,
                               const Read& read) {
    return once<Loaded<Contents>>(value, [&] {
      const std::size_t mark = value.rfind('@');
      std::error_code unreadable;
      const bool pinned = mark != std::string::npos &&
                          value.size() - mark == input::Digest::digits + 1 &&
                          !std::filesystem::exists(value, unreadable);
      const std::filesystem::path path = pinned ? value.substr(0, mark) : value;
      paths_.push_back(path);
      input::File file(path.string(), extension, progress_);
      Loaded<Contents> loaded{file.read_with(read), file.name()};
      const std::string& digest = loaded.contents.digest;
      if (pinned && !value.ends_with(digest)) {
        file.refuse("its digest is " + digest + ", not " + value.substr(mark + 1));
      }
      std::replace_if(loaded.name.begin(), loaded.name.end(), is_awkward, '_');
      loaded.name += '@' + digest;
      return loaded;
    });
  }

  const std::vector<std::filesystem::path>& paths() const { return paths_; }

 private:
  // In a table, a filter or a shell.
  static bool is_awkward(unsigned char letter) {
    return std::isalnum(letter) == 0 && letter != '.' && letter != '-';
  }

  input::Progress progress_;
  std::vector<std::filesystem::path> paths_;
  std::map<std::pair<std::type_index, std::string>, std::any> kept_;
};

}  // namespace memstrata
