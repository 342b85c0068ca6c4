#include "core/machine/core_wait.hpp"

#include <algorithm>
#include <fstream>
#include <utility>

namespace memstrata {

CoreWait::CoreWait(bool all_threads, std::filesystem::path root)
    : all_threads_(all_threads), root_(std::move(root)) {}

std::map<std::string, std::int64_t> CoreWait::read() const {
  std::map<std::string, std::int64_t> nanoseconds;
  const auto add = [&nanoseconds](const std::filesystem::path& thread) {
    std::int64_t ran = 0;
    std::int64_t waited = 0;
    std::int64_t turns = 0;
    // A kernel that does not count writes zeros.
    if (std::ifstream(thread / "schedstat") >> ran >> waited >> turns && turns > 0) {
      nanoseconds[thread.filename()] = waited;
    }
  };
  if (!all_threads_) {
    add(root_ / "proc/thread-self");
    return nanoseconds;
  }
  std::error_code absent;
  for (const auto& thread : std::filesystem::directory_iterator(root_ / "proc/self/task", absent))
    add(thread);
  return nanoseconds;
}

std::optional<double> CoreWait::seconds() const {
  std::optional<double> longest;
  for (const auto& [thread, now] : read()) {
    const auto then = start_.find(thread);
    if (then == start_.end()) continue;
    longest = std::max(longest.value_or(0), 1e-9 * static_cast<double>(now - then->second));
  }
  return longest;
}

}  // namespace memstrata
