// A folder for records, and ways to find what they hold.

#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "bench/profile/tool/record.hpp"

namespace memstrata::profile {

inline std::string contents_of(const std::filesystem::path& path) {
  std::ostringstream contents;
  contents << std::ifstream(path, std::ios::binary).rdbuf();
  return contents.str();
}

class RecordFolder {
 public:
  RecordFolder() {
    if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot create " + path_);
  }
  RecordFolder(const RecordFolder&) = delete;
  RecordFolder& operator=(const RecordFolder&) = delete;
  ~RecordFolder() { std::filesystem::remove_all(path_); }

  const std::string& path() const { return path_; }

  // The record that began first comes first.
  std::vector<Record> records() const {
    std::vector<Record> all;
    for (const auto& file : std::filesystem::directory_iterator(path_)) {
      if (file.path().extension() == record_ending) all.push_back(parse_record(contents_of(file)));
    }
    std::ranges::sort(all, {}, [](const Record& record) { return record.header.start_ns; });
    return all;
  }

 private:
  std::string path_ = testing::TempDir() + "records-XXXXXX";
};

// Returns the first entry with that label, and throws if there is none.
inline Entry entry_of(const Record& record, const std::string& label) {
  const auto found = std::ranges::find(record.entries, label, &Entry::label);
  if (found == record.entries.end()) throw std::runtime_error("no entry has the label " + label);
  return *found;
}

}  // namespace memstrata::profile
