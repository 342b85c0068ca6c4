#include "core/machine/host_memory.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <memory>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>

#include "core/base/sizes.hpp"
#include "core/base/units.hpp"

namespace memstrata {
namespace {

namespace fs = std::filesystem;

// The number after the word `key` and `skip` more, or the file's first word if the key is empty.
std::optional<std::int64_t> read_number(const fs::path& path, const std::string& key = "",
                                        int skip = 0) {
  std::ifstream file(path);
  std::string word;
  while (word != key && file >> word) {
  }
  for (; skip > 0; --skip) file >> word;
  std::int64_t number = 0;
  if (file >> number) return number;
  return {};
}

struct CgroupFiles {
  const char* mount;
  const char* limit;
  const char* usage;
  const char* active_cache;  // keys of memory.stat: page cache counts as usage but is given back
  const char* inactive_cache;
};
constexpr CgroupFiles version1{"sys/fs/cgroup/memory", "memory.limit_in_bytes",
                               "memory.usage_in_bytes", "total_active_file", "total_inactive_file"};
constexpr CgroupFiles version2{"sys/fs/cgroup", "memory.max", "memory.current", "active_file",
                               "inactive_file"};

void narrow(HostMemory& memory, const fs::path& root, const CgroupFiles& files, fs::path group) {
  for (group = group.relative_path();; group = group.parent_path()) {
    const fs::path folder = root / files.mount / group;
    if (const auto limit = read_number(folder / files.limit); limit && *limit < tib * mib) {
      const fs::path stat = folder / "memory.stat";
      const std::int64_t used = read_number(folder / files.usage).value_or(0) -
                                read_number(stat, files.active_cache).value_or(0) -
                                read_number(stat, files.inactive_cache).value_or(0);
      memory.capacity = std::min(memory.capacity, *limit);
      memory.available =
          std::min(memory.available, std::clamp(*limit - used, std::int64_t{0}, *limit));
    }
    if (group.empty()) return;
  }
}

void apply_strict_limits(HostMemory& memory, const fs::path& root) {
  const auto apply = [&memory](const char* name, std::int64_t limit, std::int64_t used) {
    const std::int64_t left = std::max<std::int64_t>(limit - used, 0);
    if (memory.limit_note.empty() || left < memory.available) {
      memory.limit_note = fmt::format(" ({} allows {})", name, format_bytes(limit));
    }
    memory.available = std::min(memory.available, left);
    return left;
  };
  const auto bytes = [&root](const char* file, const char* key) {
    return read_number(root / file, key).value_or(0) * kib;
  };
  // "Max address space" and "Max data size" are found by a word that no other line has.
  if (const auto limit = read_number(root / "proc/self/limits", "space")) {
    memory.capacity = std::min(memory.capacity, *limit);
    memory.addressable = apply("ulimit -v", *limit, bytes("proc/self/status", "VmSize:"));
  }
  if (const auto limit = read_number(root / "proc/self/limits", "data", 1)) {
    memory.capacity = std::min(memory.capacity, *limit);
    apply("ulimit -d", *limit, bytes("proc/self/status", "VmData:"));
  }
  if (read_number(root / "proc/sys/vm/overcommit_memory") == 2) {
    apply("vm.overcommit_memory=2", bytes("proc/meminfo", "CommitLimit:"),
          bytes("proc/meminfo", "Committed_AS:"));
  }
}

// Where a GPU shares the CPU's address space, as on GH200, its memory is a NUMA node that Linux
// counts as the host's. The host's own pages never go there.
void leave_out_gpus(HostMemory& memory, const fs::path& root) {
  std::set<std::int64_t> nodes;
  std::error_code no_driver;
  for (const auto& gpu : fs::directory_iterator(root / "proc/driver/nvidia/gpus", no_driver)) {
    if (const auto node = read_number(gpu.path() / "numa_status", "Node:")) nodes.insert(*node);
  }
  for (const std::int64_t node : nodes) {
    const fs::path info =
        root / ("sys/devices/system/node/node" + std::to_string(node)) / "meminfo";
    const auto bytes = [&info](const char* key) {
      return read_number(info, key).value_or(0) * kib;
    };
    memory.capacity -= bytes("MemTotal:");
    memory.available -= bytes("MemFree:") + bytes("Active(file):") + bytes("Inactive(file):");
  }
  memory.available = std::max<std::int64_t>(memory.available, 0);
}

}  // namespace

HostMemory read_host_memory(const fs::path& root) {
  const fs::path meminfo = root / "proc/meminfo";
  const auto total = read_number(meminfo, "MemTotal:");
  const auto available = read_number(meminfo, "MemAvailable:");
  if (!total || !available) throw std::runtime_error("cannot read " + meminfo.string());
  HostMemory memory{*total * kib, *available * kib};
  leave_out_gpus(memory, root);

  std::ifstream groups(root / "proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string group;
  while (std::getline(groups, id, ':') && std::getline(groups, controllers, ':') &&
         std::getline(groups, group)) {
    if (controllers.empty()) narrow(memory, root, version2, group);
    if (controllers.find("memory") != std::string::npos) narrow(memory, root, version1, group);
  }
  apply_strict_limits(memory, root);
  return memory;
}

void prefer_huge_pages(void* memory, std::size_t bytes) {
  // Advice that is refused changes nothing, and the context records the policy.
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  if (std::align(page, 2 * mib, memory, bytes) != nullptr) madvise(memory, bytes, MADV_HUGEPAGE);
}

std::string huge_page_policy(const fs::path& root) {
  // A launcher can turn them off for a process and its children, with PR_SET_THP_DISABLE.
  if (read_number(root / "proc/self/status", "THP_enabled:") == 0) return "never";
  std::ifstream file(root / "sys/kernel/mm/transparent_hugepage/enabled");
  for (std::string word; file >> word;) {
    if (word.front() == '[') return word.substr(1, word.size() - 2);
  }
  return "never";
}

}  // namespace memstrata
