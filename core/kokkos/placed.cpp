#include "core/kokkos/placed.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "core/base/errors.hpp"
#include "core/kokkos/kokkos.hpp"
#include "core/machine/host.hpp"

namespace memstrata {
namespace {

// Each of the first threads calls `step` with its own number.
void on_host_threads(std::size_t count, const std::function<void(std::size_t)>& step) {
  if (count == 0) return;
  using HostTeams = Kokkos::TeamPolicy<HostExec>;
  Kokkos::parallel_for("Placed", HostTeams(HostExec().concurrency(), 1),
                       [count, &step](const HostTeams::member_type& team) {
                         const auto thread = static_cast<std::size_t>(team.league_rank());
                         if (thread < count) step(thread);
                       });
  HostExec().fence();
}

}  // namespace

std::vector<pid_t> host_thread_ids() {
  std::vector<pid_t> ids(HostExec().concurrency());
  // glibc has gettid only since 2.30.
  on_host_threads(ids.size(), [&ids](std::size_t thread) {
    ids[thread] = static_cast<pid_t>(syscall(SYS_gettid));
  });
  return ids;
}

Placed::Placed(Placement placement)
    : placement_(std::move(placement)), bindings_(placement_.cpus.size()) {
  on_host_threads(bindings_.size(), [this](std::size_t thread) {
    bindings_[thread] = bind_to_cpu(placement_.cpus[thread]);
  });
  const auto unbound = std::ranges::find(bindings_, nullptr);
  if (unbound == bindings_.end()) return;
  const int cpu = placement_.cpus[unbound - bindings_.begin()];
  release();
  throw Unavailable("a thread cannot be bound to CPU " + std::to_string(cpu));
}

Placed::~Placed() { release(); }

void Placed::release() {
  on_host_threads(bindings_.size(), [this](std::size_t thread) { bindings_[thread].reset(); });
}

}  // namespace memstrata
