#pragma once

#include <filesystem>
#include <vector>

#include "bench/profile/child.hpp"
#include "bench/profile/tool/record.hpp"
#include "core/base/log.hpp"

// Makes a program load the Kokkos Tools library, and collects what that leaves.
namespace memstrata::profile {

// Returns this process's environment with the library in place of any other Kokkos tool. Throws
// UsageError if the command names a tool itself.
Environment environment_with_tool(const Command& command, const std::filesystem::path& library,
                                  const Log& log);

// A new folder for records, which is deleted with this object.
class RecordFolder {
 public:
  // Throws UsageError.
  explicit RecordFolder(const std::filesystem::path& parent);
  RecordFolder(const RecordFolder&) = delete;
  RecordFolder& operator=(const RecordFolder&) = delete;
  ~RecordFolder();

  const std::filesystem::path& path() const { return path_; }

  // Returns the records in the order in which their processes started Kokkos.
  std::vector<Record> read(const Log& log) const;

 private:
  std::filesystem::path path_;
};

}  // namespace memstrata::profile
