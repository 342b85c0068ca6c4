#include "core/kokkos/check.hpp"
#include "core/kokkos/gpu_instructions.hpp"
#include "kernels/common/level_walk/plan.hpp"

namespace memstrata::bandwidth {
namespace {

// Each nap takes about a microsecond, so a pass lasts as long as one that reads.
constexpr int naps = 1000;

struct Wait {
  Array<int> taken;

  KOKKOS_INLINE_FUNCTION void operator()(const Team& team) const {
    int count = 0;
    for (; count < naps; ++count) nap();
    taken(team.league_rank() * team.team_size() + team.team_rank()) = count;
  }
};

}  // namespace

std::unique_ptr<Workload> create_waiting(const Plan& plan, int resident_threads) {
  const int teams = std::clamp(resident_threads / plan.team_size, 1, plan.teams);
  const Teams policy(teams, plan.team_size);
  const auto taken = allocate<int>("Energy::naps", Index{teams} * plan.team_size);
  const auto finished = KOKKOS_LAMBDA(Index i) { return taken(i) == naps; };
  return workload_of({.reset = [=] { poison_array("Energy::poison", taken); },
                      .run = [=] { Kokkos::parallel_for("Energy::wait", policy, Wait{taken}); },
                      .verify =
                          [=] {
                            return check_each("Energy::verify", static_cast<Index>(taken.size()),
                                              finished);
                          }});
}

}  // namespace memstrata::bandwidth
