#include "core/base/parallel.hpp"

#include <sys/mman.h>

#ifdef _OPENMP
#include <omp.h>
#endif

#include <atomic>
#include <exception>
#include <mutex>

#include "core/base/sizes.hpp"

// These are OpenMP's threads, because threads of our own would inherit the one core to which
// OpenMP binds the main thread.
namespace memstrata::parallel {

int threads() {
#ifdef _OPENMP
  return omp_in_parallel() != 0 ? 1 : omp_get_max_threads();
#else
  return 1;
#endif
}

void for_tasks(std::int64_t count, const std::function<void(std::int64_t)>& task) {
  if (count <= 1 || threads() == 1) {
    for (std::int64_t t = 0; t < count; ++t) task(t);
    return;
  }
  std::atomic<std::int64_t> first_failed = count;
  std::exception_ptr failure;
  std::mutex failure_mutex;
  // The team is always whole, since the runtime would end the threads that a smaller one leaves
  // out.
#ifdef _OPENMP
#pragma omp parallel for schedule(dynamic)
#endif
  for (std::int64_t t = 0; t < count; ++t) {
    if (t > first_failed) continue;
    try {
      task(t);
    } catch (...) {
      const std::scoped_lock lock(failure_mutex);
      if (t < first_failed) {
        first_failed = t;
        failure = std::current_exception();
      }
    }
  }
  if (failure) std::rethrow_exception(failure);
}

void prefault(void* memory, std::size_t bytes) {
  constexpr std::int64_t huge_page = 2 * mib;
  constexpr std::int64_t page = 4 * kib;
  const auto address = static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(memory));
  const std::int64_t skipped = round_up(address, huge_page) - address;
  const std::int64_t huge_pages = (static_cast<std::int64_t>(bytes) - skipped) / huge_page;
  if (huge_pages < 1) return;
  char* const start = static_cast<char*>(memory) + skipped;
  madvise(start, huge_pages * huge_page, MADV_HUGEPAGE);
  for_tasks(huge_pages, [start](std::int64_t t) {
    volatile char* const first = start + t * huge_page;
    for (std::int64_t offset = 0; offset < huge_page; offset += page) first[offset] = 0;
  });
}

}  // namespace memstrata::parallel
