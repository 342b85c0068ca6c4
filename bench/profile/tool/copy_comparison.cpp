// Finds out whether a deep copy would change anything.

#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "bench/profile/tool/session.hpp"

namespace memstrata::profile {
namespace {

// Most copies differ at once, so the first part is small.
constexpr std::size_t first_part_bytes = 4096;
constexpr std::size_t max_part_bytes = 1 << 20;

// Kokkos reports the span of only one side, which may be longer than the other. The kernel reads
// the host's memory for us, so that such an overrun is an error and no fault.
bool read_part(std::vector<char>& part, const CopySide& side, std::size_t offset, Tracer* tracer) {
  const char* from = static_cast<const char*>(side.data) + offset;
  if (!is_host_memory(side.space)) {
    return tracer != nullptr && tracer->read(part.data(), from, part.size());
  }
  const iovec local{part.data(), part.size()};
  const iovec remote{const_cast<char*>(from), part.size()};
  return process_vm_readv(getpid(), &local, 1, &remote, 1, 0) == std::ssize(part);
}

}  // namespace

std::optional<bool> sides_are_equal(const DeepCopy& copy, Tracer* tracer,
                                    std::uint64_t deadline_ns) {
  std::vector<char> to;
  std::vector<char> from;
  for (std::size_t offset = 0; offset < copy.bytes; offset += to.size()) {
    if (offset > max_part_bytes && clock_ns() > deadline_ns) return std::nullopt;
    const std::size_t bytes = std::clamp(4 * offset, first_part_bytes, max_part_bytes);
    to.resize(std::min<std::size_t>(bytes, copy.bytes - offset));
    from.resize(to.size());
    if (!read_part(to, copy.to, offset, tracer) || !read_part(from, copy.from, offset, tracer)) {
      return std::nullopt;
    }
    if (std::memcmp(to.data(), from.data(), to.size()) != 0) return false;
  }
  return true;
}

}  // namespace memstrata::profile
