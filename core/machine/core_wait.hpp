#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

namespace memstrata {

// How long threads of this process were ready to run while their core ran something else, from
// the construction on. It does not see a neighbour that takes memory bandwidth or shares a core's
// other hardware thread, nor a hypervisor.
class CoreWait {
 public:
  // Of all threads, or of the calling one. `root` is the folder that holds proc/.
  explicit CoreWait(bool all_threads, std::filesystem::path root = "/");

  // Of the thread that waited longest. Empty if Linux does not count it.
  std::optional<double> seconds() const;

 private:
  std::map<std::string, std::int64_t> read() const;

  bool all_threads_;
  std::filesystem::path root_;
  std::map<std::string, std::int64_t> start_ = read();
};

}  // namespace memstrata
