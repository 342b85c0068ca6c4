#pragma once

#include <cstdint>
#include <filesystem>

namespace memstrata {

struct HostMemory {
  std::int64_t capacity = 0;
  std::int64_t available = 0;
};

// The machine's memory, narrowed by every cgroup (v1 or v2) above this process.
// `root` is the folder that holds proc/ and sys/.
HostMemory read_host_memory(const std::filesystem::path& root = "/");

}  // namespace memstrata
