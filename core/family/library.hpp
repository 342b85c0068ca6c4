#pragma once

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <map>
#include <string>

#include "core/base/digest.hpp"
#include "core/base/file.hpp"

namespace memstrata::input {

// The files of one format that the command line names, each read once. In a case's name a file is
// `name@digest`: its name without folders, and the `digest` of its Contents. That is a valid path
// too, which also demands those contents.
template <class Contents>
class Library {
 public:
  // `read` turns a File into Contents.
  template <class Read>
  const Contents& load(const std::string& value, const Read& read) {
    if (const auto found = files_.find(value); found != files_.end()) return found->second.contents;
    const std::size_t mark = value.rfind('@');
    std::error_code unreadable;
    const bool pinned = mark != std::string::npos && value.size() - mark == Digest::digits + 1 &&
                        !std::filesystem::exists(value, unreadable);
    const std::filesystem::path path = pinned ? value.substr(0, mark) : value;
    File file(path.string());
    Contents contents = read(file);
    if (pinned && !value.ends_with(contents.digest)) {
      file.refuse("its digest is " + contents.digest + ", not " + value.substr(mark + 1));
    }
    std::string name = path.filename().string();
    std::replace_if(name.begin(), name.end(), is_awkward, '_');
    name += '@' + contents.digest;
    return files_.emplace(value, Loaded{std::move(contents), name}).first->second.contents;
  }

  // These take a value that was loaded.
  const Contents& at(const std::string& value) const { return files_.at(value).contents; }
  const std::string& name(const std::string& value) const { return files_.at(value).name; }

 private:
  struct Loaded {
    Contents contents;
    std::string name;
  };

  // In a table, a filter or a shell.
  static bool is_awkward(unsigned char letter) {
    return std::isalnum(letter) == 0 && letter != '.' && letter != '-';
  }

  std::map<std::string, Loaded> files_;
};

}  // namespace memstrata::input
