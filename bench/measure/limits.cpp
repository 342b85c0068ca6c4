#include "bench/measure/limits.hpp"

#include <malloc.h>
#include <sys/resource.h>

#include <csignal>
#include <new>
#include <system_error>

#include "core/base/errors.hpp"
#include "core/machine/host_memory.hpp"

namespace memstrata {
namespace {

const std::string& limit_note() {
  static const std::string note = read_host_memory().limit_note;
  return note;
}

}  // namespace

void adapt_to_limits() {
  std::signal(SIGXFSZ, SIG_IGN);
  // With fewer, libraries exit or describe the machine wrongly.
  constexpr rlim_t least_files = 16;
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur < least_files) {
    throw UsageError("ulimit -n allows fewer than " + std::to_string(least_files) + " open files");
  }
  // Else each thread would reserve 64 MiB of addresses.
  if (!limit_note().empty()) mallopt(M_ARENA_MAX, 1);
  // With glibc's fast bins, results settle in the holes that a sweep's growing arrays leave, and
  // memory grows faster than the cases.
  mallopt(M_MXFAST, 0);
}

void release_freed_memory() {
  if (!limit_note().empty()) malloc_trim(0);
}

Problem exhausted_resource(const std::exception& error) {
  const auto* const system = dynamic_cast<const std::system_error*>(&error);
  if (system != nullptr && system->code() == std::errc::resource_unavailable_try_again) {
    return "cannot start a thread; see ulimit -u and ulimit -s" + limit_note();
  }
  // Kokkos and CUDA tell it only in words.
  const std::string_view text = error.what();
  const bool of_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr ||
                         text.find("failed to allocate") != std::string_view::npos ||
                         text.find("out of memory") != std::string_view::npos;
  // With no such limit the memory was free a moment ago, so the failure is the node's.
  if (!of_memory || limit_note().empty()) return {};
  return "ran out of memory" + limit_note();
}

}  // namespace memstrata
