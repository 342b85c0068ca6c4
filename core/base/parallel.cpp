#include "core/base/parallel.hpp"

#include <sched.h>
#include <sys/mman.h>

#ifdef _OPENMP
#include <omp.h>
#endif

#include <array>
#include <atomic>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>

#include "core/base/sizes.hpp"

namespace memstrata::parallel {
namespace {

thread_local bool runs_task = false;

// Where Kokkos has OpenMP, threads of our own would inherit the one core to which OpenMP binds the
// main thread. Elsewhere, merely loading OpenMP's runtime could bind that thread.
#ifdef _OPENMP
int available_threads() { return omp_in_parallel() != 0 ? 1 : omp_get_max_threads(); }

// The team is always whole, since the runtime would end the threads that a smaller one leaves out.
void run_on_threads(std::int64_t /*useful*/, const std::function<void()>& work) {
#pragma omp parallel
  work();
}
#else
int available_threads() {
  std::array<cpu_set_t, 16> cpus{};
  sched_getaffinity(0, sizeof(cpus), cpus.data());
  return std::max(CPU_COUNT_S(sizeof(cpus), cpus.data()), 1);
}

void run_on_threads(std::int64_t useful, const std::function<void()>& work) {
  std::vector<std::jthread> helpers;
  try {
    while (std::ssize(helpers) + 1 < useful) helpers.emplace_back(std::cref(work));
  } catch (const std::system_error&) {
    // A limit of the process allows no more threads, so those that have started do the work.
    work();
    return;
  }
  work();
}
#endif

}  // namespace

int threads() { return runs_task ? 1 : available_threads(); }

void for_tasks(std::int64_t count, const std::function<void(std::int64_t)>& task) {
  const std::int64_t useful = count <= 1 ? 1 : std::min<std::int64_t>(count, threads());
  if (useful == 1) {
    for (std::int64_t t = 0; t < count; ++t) task(t);
    return;
  }
  std::atomic<std::int64_t> next = 0;
  std::atomic<std::int64_t> first_failed = count;
  std::exception_ptr failure;
  std::mutex failure_mutex;
  run_on_threads(useful, [&] {
    runs_task = true;
    for (std::int64_t t = next++; t < first_failed; t = next++) {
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
    runs_task = false;
  });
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
