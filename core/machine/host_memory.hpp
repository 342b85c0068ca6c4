#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace memstrata {

struct HostMemory {
  std::int64_t capacity = 0;
  std::int64_t available = 0;
};

// The memory of the machine's CPUs, narrowed by every cgroup (v1 or v2) above this process.
// `root` is the folder that holds proc/ and sys/.
HostMemory read_host_memory(const std::filesystem::path& root = "/");

// Asks Linux for huge pages. With small ones, random access measures the page tables.
void prefer_huge_pages(void* memory, std::size_t bytes);

// Whether it grants them: "always", "madvise" (on request) or "never".
std::string huge_page_policy(const std::filesystem::path& root = "/");

}  // namespace memstrata
