#include "bench/profile/tool/record_file.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>
#include <stdexcept>

namespace memstrata::profile {
namespace {

constexpr std::size_t growth_bytes = 65'536;
// This much of the file is always kept free for the entries that overflowing labels share.
constexpr std::size_t overflow_bytes = 16'384;
constexpr std::size_t fixed_entry_bytes = sizeof(EntryHeader) + sizeof(Totals);
constexpr std::size_t max_file_bytes =
    sizeof(RecordHeader) + max_entries * (fixed_entry_bytes + 4 * max_label_bytes) + growth_bytes;
static_assert(sizeof(RecordHeader) % 8 == 0 && sizeof(EntryHeader) % alignof(Totals) == 0);

// Appends `text`. The hash keeps long labels apart that differ only in their ends, as types do.
std::uint16_t append_label(std::string& to, std::string_view text) {
  const std::size_t before = to.size();
  if (text.size() <= max_label_bytes) {
    to += text;
  } else {
    const std::string ending = "...#" + std::to_string(std::hash<std::string_view>{}(text));
    to.append(text, 0, max_label_bytes - ending.size()).append(ending);
  }
  return static_cast<std::uint16_t>(to.size() - before);
}

std::string launcher_variables() {
  std::string lines;
  for (const char* name :
       {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "PMI_RANK",
        "PMI_SIZE", "PMIX_RANK", "MPI_LOCALNRANKS", "PALS_RANKID", "PALS_LOCAL_SIZE",
        "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_NODEID", "SLURM_STEP_TASKS_PER_NODE"}) {
    if (const char* value = std::getenv(name)) lines.append(name).append("=").append(value) += '\n';
  }
  return lines;
}

// OpenMP binds each thread to its own CPUs, so no single thread's mask describes the process.
void add_cpus_of_threads(decltype(RecordHeader::cpus)& cpus) {
  const std::unique_ptr<DIR, int (*)(DIR*)> threads(opendir("/proc/self/task"), closedir);
  if (!threads) return;
  while (const dirent* thread = readdir(threads.get())) {
    decltype(RecordHeader::cpus) mask{};
    const auto id = static_cast<pid_t>(std::strtol(thread->d_name, nullptr, 10));
    sched_getaffinity(id, sizeof mask, reinterpret_cast<cpu_set_t*>(mask.data()));
    for (std::size_t word = 0; word < mask.size(); ++word) cpus[word] |= mask[word];
  }
}

}  // namespace

RecordFile::RecordFile(const std::string& folder)
    : path_(folder + "/" + std::to_string(getpid()) + "-XXXXXX" + std::string(record_ending)) {
  const int file = mkostemps(path_.data(), static_cast<int>(record_ending.size()), O_CLOEXEC);
  if (file < 0) throw std::runtime_error("cannot create " + path_);
  // The mapping covers the largest record at once, so that it never moves while the file grows.
  void* mapping = reserve(sizeof(RecordHeader) + overflow_bytes)
                      ? mmap(nullptr, max_file_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                      : MAP_FAILED;
  close(file);
  if (mapping == MAP_FAILED) {
    unlink(path_.c_str());
    throw std::runtime_error("cannot map " + path_);
  }
  mapping_ = static_cast<std::byte*>(mapping);

  auto* created = new (mapping_)
      RecordHeader{.magic = record_magic, .used_bytes = sizeof(RecordHeader), .pid = getpid()};
  gethostname(created->host.data(), created->host.size() - 1);
  set_text(created->program, program_invocation_name);
  set_text(created->launcher_variables, launcher_variables());
  add_cpus_of_threads(created->cpus);
}

RecordFile::~RecordFile() { munmap(mapping_, max_file_bytes); }

// Blocks are allocated before they are used, because a store to a full disk would raise SIGBUS. The
// file is opened anew each time, because the program may close or reuse any descriptor.
bool RecordFile::reserve(std::size_t bytes) {
  if (bytes <= file_bytes_) return true;
  const std::size_t grown = (bytes / growth_bytes + 1) * growth_bytes;
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && grown > limit.rlim_cur) return false;
  const int file = open(path_.c_str(), O_RDWR | O_CLOEXEC);
  if (file < 0) return false;
  const bool allocated = posix_fallocate(file, static_cast<off_t>(file_bytes_),
                                         static_cast<off_t>(grown - file_bytes_)) == 0;
  close(file);
  if (allocated) file_bytes_ = grown;
  return allocated;
}

const EntryRef* RecordFile::find_or_add(const EntryKey& key, bool overflow) {
  EntryHeader added{.region = key.region,
                    .kind = key.kind,
                    .timing = key.timing,
                    .overflow = static_cast<std::uint16_t>(overflow)};
  lookup_.clear();
  added.text_bytes = {append_label(lookup_, key.label), append_label(lookup_, key.source_label),
                      append_label(lookup_, key.space), append_label(lookup_, key.source_space)};
  const std::size_t text_bytes = lookup_.size();
  added.bytes = (fixed_entry_bytes + text_bytes + 7) / 8 * 8;
  static_assert(std::has_unique_object_representations_v<EntryHeader>);
  lookup_.append(reinterpret_cast<const char*>(&added), sizeof added);
  if (const auto found = entries_.find(lookup_); found != entries_.end()) return &found->second;

  const std::size_t end = header().used_bytes + added.bytes;
  const bool fits = overflow ? end <= std::min(file_bytes_, max_file_bytes)
                             : entries_.size() < max_entries && reserve(end + overflow_bytes);
  if (!fits) return nullptr;
  std::byte* place = mapping_ + header().used_bytes;
  const EntryRef entry{static_cast<std::uint32_t>(entries_.size()),
                       new (place + sizeof added) Totals{}};
  const EntryRef* stored = &entries_.emplace(lookup_, entry).first->second;
  std::memcpy(place, &added, sizeof added);
  std::memcpy(place + fixed_entry_bytes, lookup_.data(), text_bytes);
  // A process that is killed here must not leave half an entry inside `used_bytes`.
  std::atomic_signal_fence(std::memory_order_release);
  header().used_bytes = end;
  return stored;
}

EntryRef RecordFile::entry(const EntryKey& key) {
  const EntryRef* found = find_or_add(key, false);
  if (found == nullptr) {
    found = find_or_add({.kind = key.kind,
                         .timing = key.timing,
                         .label = "(other labels)",
                         .space = key.space,
                         .source_space = key.source_space},
                        true);
  }
  return found != nullptr ? *found : EntryRef{no_region, &unrecorded_};
}

}  // namespace memstrata::profile
