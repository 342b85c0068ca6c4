#include <metis.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cmath>
#include <csignal>
#include <memory>
#include <new>

#include "core/base/errors.hpp"
#include "core/base/sizes.hpp"
#include "core/base/stopwatch.hpp"
#include "core/sparse/reorder/reorder.hpp"

namespace memstrata::sparse {
namespace {

// METIS takes over SIGTERM and SIGABRT, and jumps out of its handler. In this process, a
// scheduler's signal would then crash another thread before the results are saved. So it runs in a
// child.
IndexVector find_parts(const Sparsity& graph, idx_t parts, std::int64_t most_seconds) {
  std::vector<idx_t> row_offsets(graph.row_offsets.begin(), graph.row_offsets.end());
  std::vector<idx_t> neighbours(graph.column_indices.begin(), graph.column_indices.end());
  auto vertices = static_cast<idx_t>(graph.rows());
  const std::size_t bytes = (vertices + 1) * sizeof(idx_t);
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  const std::shared_ptr<void> mapped(memory, [bytes](void* start) { munmap(start, bytes); });
  auto* const part_of = static_cast<idx_t*>(memory);
  idx_t& status = part_of[vertices];

  const Stopwatch stopwatch;
  const pid_t child = fork();
  if (child < 0) throw Unavailable("the process for METIS could not start");
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(STDERR_FILENO, STDOUT_FILENO);  // METIS prints its complaints.
    const rlimit limit{static_cast<rlim_t>(most_seconds), static_cast<rlim_t>(most_seconds)};
    setrlimit(RLIMIT_CPU, &limit);
    idx_t constraints = 1;
    idx_t cut = 0;
    status =
        METIS_PartGraphKway(&vertices, &constraints, row_offsets.data(), neighbours.data(), nullptr,
                            nullptr, nullptr, &parts, nullptr, nullptr, nullptr, &cut, part_of);
    _exit(0);
  }
  while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
  if (status == METIS_ERROR_MEMORY) throw std::bad_alloc();
  if (status != METIS_OK && stopwatch.seconds() > 0.9 * static_cast<double>(most_seconds)) {
    throw Unavailable("METIS was stopped after " + std::to_string(most_seconds) + " s");
  }
  if (status != METIS_OK) throw Unavailable("METIS could not partition this graph");
  return {part_of, part_of + vertices};
}

}  // namespace

IndexVector partition_order(const Sparsity& graph, std::int64_t part_size, double most_seconds) {
  const auto parts = static_cast<idx_t>(divide_up(graph.rows(), part_size));
  if (parts == 1 || graph.column_indices.empty()) return identity(graph.rows());
  return sorted_by(find_parts(graph, parts, std::llround(std::ceil(most_seconds))), parts);
}

}  // namespace memstrata::sparse
