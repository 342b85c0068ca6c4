#include "bench/results/gpu_state.hpp"

#include <algorithm>

#include "bench/measure/conditions.hpp"

namespace memstrata {
namespace {

bool runs_on(const Case& planned, const Device& gpu) {
  if (planned.gpu) return planned.gpu == gpu.ordinal;
  const std::optional<Device>& device = planned.plan.device;
  return device && device->is_gpu && device->ordinal == gpu.ordinal;
}

std::optional<Link> loaded_link(const Results& results, const Device& gpu) {
  std::optional<Link> best;
  for (const std::vector<Row>& rows : results.rows) {
    for (const Row& row : rows) {
      // Under MPI the counters are medians over several GPUs.
      if (row.statistic.empty() && !row.spread && runs_on(*row.source, gpu)) {
        keep_best_link(best, row.counters);
      }
    }
  }
  return best;
}

}  // namespace

std::vector<GpuState> gpu_states(const Results& results,
                                 const std::function<GpuHealth(const Device&)>& health_of) {
  std::vector<GpuState> states;
  const auto add = [&](const Device& gpu) {
    states.push_back({gpu, health_of(gpu), loaded_link(results, gpu)});
  };
  const Device own = results.machine.native().device;
  if (own.is_gpu) add(own);
  for (const Device& other : results.machine.other_gpus) {
    if (std::ranges::any_of(results.cases,
                            [&](const Case& planned) { return runs_on(planned, other); })) {
      add(other);
    }
  }
  return states;
}

Json describe_health(const std::vector<GpuState>& gpus) {
  Json context = Json::object();
  for (const GpuState& state : gpus) {
    Json& facts = &state == gpus.data()
                      ? context
                      : context["other_gpus"].emplace_back(Json{{"gpu", state.gpu.ordinal},
                                                                {"gpu_name", state.gpu.name},
                                                                {"gpu_uuid", state.gpu.uuid}});
    facts.update(describe_gpu(state.gpu, state.health, state.loaded_link));
  }
  return context;
}

}  // namespace memstrata
