// Writes one process's record, through a shared mapping of its file.

#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>

#include "bench/profile/tool/record.hpp"

namespace memstrata::profile {

// Sets `field` to as much of `text` as fits.
template <std::size_t Bytes>
void set_text(FixedText<Bytes>& field, std::string_view text) {
  field = {};
  std::copy_n(text.begin(), std::min(text.size(), Bytes - 1), field.begin());
}

// What tells one entry from another.
struct EntryKey {
  EntryKind kind;
  Timing timing;
  std::uint32_t region = no_region;
  std::string_view label, source_label, space, source_space;
};

// An entry of the record. Its totals are in the mapping, and never move.
struct EntryRef {
  std::uint32_t index;
  Totals* totals;
};

class RecordFile {
 public:
  // Creates a record in `folder`, and describes this process in it. Throws if it cannot.
  explicit RecordFile(const std::string& folder);
  RecordFile(const RecordFile&) = delete;
  RecordFile& operator=(const RecordFile&) = delete;
  ~RecordFile();

  const std::string& path() const { return path_; }
  RecordHeader& header() { return *reinterpret_cast<RecordHeader*>(mapping_); }

  // Returns the entry, which it adds if it is new. At the limit of entries, or when the disk is
  // full, it returns the entry that the remaining labels of that kind share.
  EntryRef entry(const EntryKey& key);

 private:
  const EntryRef* find_or_add(const EntryKey& key, bool overflow);
  bool reserve(std::size_t bytes);

  std::string path_;
  std::byte* mapping_ = nullptr;
  std::size_t file_bytes_ = 0;
  std::unordered_map<std::string, EntryRef> entries_;
  std::string lookup_;  // It is kept so that finding an entry allocates nothing.
  Totals unrecorded_{};
};

}  // namespace memstrata::profile
