#include "core/machine/mapping.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <fstream>
#include <memory>
#include <new>
#include <string>

#include "core/base/sizes.hpp"

namespace memstrata {

Mapping::Mapping(std::size_t bytes, bool huge_pages)
    : length_(bytes + 4 * mib),
      start_(mmap(nullptr, length_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)),
      data_(start_) {
  if (start_ == MAP_FAILED) throw std::bad_alloc();
  const auto whole_pages =
      static_cast<std::size_t>(round_up(static_cast<std::int64_t>(bytes), 2 * mib));
  std::size_t room = length_;
  std::align(2 * mib, whole_pages, data_, room);
  madvise(data_, whole_pages, huge_pages ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

Mapping::~Mapping() { munmap(start_, length_); }

std::optional<double> Mapping::share_in_huge_pages() const {
  // The advice has made it a mapping of its own, whose entry starts with its address.
  const std::string head = fmt::format("{:08x}-", reinterpret_cast<std::uintptr_t>(data_));
  std::ifstream entries("/proc/self/smaps");
  std::string word;
  while (entries >> word && !word.starts_with(head)) {
  }
  double resident = 0;
  double huge = 0;
  while (entries >> word && word != "VmFlags:") {
    if (word == "Rss:") entries >> resident;
    if (word == "AnonHugePages:" && entries >> huge && resident > 0) return huge / resident;
  }
  return {};
}

}  // namespace memstrata
