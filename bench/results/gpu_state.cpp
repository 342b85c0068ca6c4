#include "bench/results/gpu_state.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bench/measure/conditions.hpp"

namespace memstrata {
namespace {

bool runs_on(const Case& planned, const Device& gpu) {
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

std::string gpu_memory_name(const Machine& machine, const Device& gpu) {
  if (machine.other_gpus.empty()) return "the GPU's memory";
  return fmt::format("the memory of GPU {}", gpu.ordinal);
}

std::string gpu_link_name(const Machine& machine, const Device& gpu) {
  if (machine.other_gpus.empty()) return "the GPU's link to the host";
  return fmt::format("the link of GPU {} to the host", gpu.ordinal);
}

std::vector<GpuReport> gpu_reports(const Machine& machine, const std::vector<GpuState>& gpus) {
  std::vector<GpuReport> reports;
  for (const auto& [gpu, health, loaded] : gpus) {
    const std::string memory = gpu_memory_name(machine, gpu);
    if (health.uncorrected_errors == 0U) reports.push_back({memory, false, "no uncorrected error"});
    if (const auto errors = health.uncorrected_errors.value_or(0); errors > 0) {
      reports.push_back(
          {memory, true, fmt::format("uncorrected errors since the driver started: {}", errors)});
    }
    if (health.remap_failed == true)
      reports.push_back({memory, true, "a bad row could not be replaced"});
    if (health.remap_pending == true)
      reports.push_back({memory, true, "a bad row waits for a reset of the GPU"});
    if (!loaded || !health.best_link) continue;
    reports.push_back(
        {gpu_link_name(machine, gpu), loaded->is_below(*health.best_link),
         fmt::format("under load PCIe {} x{}, of {} x{}", loaded->generation, loaded->width,
                     health.best_link->generation, health.best_link->width)});
  }
  return reports;
}

bool has_memory_fault(const Machine& machine, const std::vector<GpuState>& gpus) {
  // A link can be narrow by design, so only the memory's own state counts.
  return std::ranges::any_of(gpus, [&machine](const GpuState& state) {
    return std::ranges::any_of(gpu_reports(machine, {{state.gpu, state.health}}),
                               &GpuReport::is_fault);
  });
}

}  // namespace memstrata
