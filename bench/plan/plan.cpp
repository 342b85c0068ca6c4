// Plans one case, and decides whether a list of cases can run.

#include "bench/plan/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/base/errors.hpp"
#include "core/base/text.hpp"

namespace memstrata {
namespace {

// A family is not asked to plan a point that lacks an axis without a default, such as a file.
Plan plan_point(const Family& family, Point& point, const Setup& setup) {
  for (const Axis& axis : family.axes) {
    const bool has_default = !axis.defaults.empty() || !axis.default_rule.empty();
    if (axis.takes_text() && !has_default && !point.has(axis)) {
      return {.obstacle = fmt::format("give {}=, which takes {}", axis.name, axis.text)};
    }
  }
  return family.plan(point, setup);
}

Problem obstacle_of(const Plan& plan, const Machine& machine, const Options& options) {
  if (plan.native && !machine.gpu) return machine.no_gpu;
  if (plan.native && options.flush_cache && machine.backend != "cuda") {
    return "--flush-cache can flush a GPU only on the cuda backend";
  }
  if (plan.device && !plan.native && options.flush_cache) {
    return "--flush-cache cannot flush the caches of chosen CPUs";
  }
  if (plan.measures_energy && machine.device.no_energy_meter) return machine.device.no_energy_meter;
  return plan.obstacle;
}

}  // namespace

Machine machine_of_worker(Machine machine, Device gpu) {
  gpu.free_bytes = gpu.memory_bytes;
  machine.gpu = gpu;
  if (machine.device.is_gpu) machine.device = gpu;
  return machine;
}

std::vector<Axis> axes_of(const Family& family) {
  std::vector<Axis> axes = family.axes;
  if (std::ranges::count(axes, gpu_axis.name, &Axis::name) == 0) axes.push_back(gpu_axis);
  return axes;
}

bool is_named(const Point& point, const Axis& axis) {
  return point.has(axis) && axis.kind != Axis::Kind::label &&
         (axis.unnamed.empty() || point.spelled(axis) != axis.unnamed);
}

SkipCause cause_of_shortage(const Footprint& footprint, const Machine& machine) {
  return exceeds_only_process_limit(footprint, machine) ? SkipCause::process_limit
                                                        : SkipCause::memory;
}

Case plan_case(const Family& family, Point point, const Options& options, const Setup& setup) {
  Plan plan = plan_point(family, point, setup);
  Case planned{
      .family = &family, .point = std::move(point), .plan = std::move(plan), .name = family.name};
  for (const Axis& axis : axes_of(family)) {
    if (!planned.point.has(axis)) continue;
    if (axis.kind == Axis::Kind::label) {
      planned.label = planned.point.spelled(axis);
    } else if (is_named(planned.point, axis)) {
      planned.name += fmt::format("/{}:{}", axis.name, planned.point.spelled(axis));
    }
  }
  for (const std::string& text : {planned.name, planned.label}) {
    if (text.size() <= longest_name) continue;
    throw UsageError(fmt::format("{}: the name {} is beyond the limit of {} bytes", family.name,
                                 quoted_input(text), longest_name));
  }
  const Machine machine = planned.plan.target(setup.machine);
  planned.on_gpu = planned.plan.native || machine.device.is_gpu;
  if (const auto& device = planned.plan.device;
      device && device->is_gpu && device->ordinal != machine.device.ordinal) {
    planned.gpu = device->ordinal;
  }
  planned.obstacle = obstacle_of(planned.plan, machine, options);
  if (planned.obstacle) return planned;
  planned.obstacle = memory_shortage(planned.plan.footprint, machine);
  planned.lacks_memory = planned.obstacle.has_value();
  if (planned.lacks_memory) planned.skip_cause = cause_of_shortage(planned.plan.footprint, machine);
  if (options.energy.every_case && machine.device.no_energy_meter) {
    planned.obstacle = "--energy: " + *machine.device.no_energy_meter;
    planned.skip_cause = SkipCause::unsupported;
  }
  return planned;
}

const Case* first_unserved(const std::vector<Case>& cases) {
  std::set<std::optional<std::size_t>> served;
  for (const Case& planned : cases) {
    if (!planned.obstacle) served.insert(planned.sweep_point);
  }
  for (const Case& planned : cases) {
    const bool required =
        planned.sweep_point && (planned.lacks_memory || planned.plan.is_fault_test ||
                                !served.contains(planned.sweep_point));
    if (planned.obstacle && (served.empty() || required)) return &planned;
  }
  return nullptr;
}

std::string not_tested(const std::string& why) {
  const std::string prefix = "not tested: ";
  return why.find(prefix) == std::string::npos ? prefix + why : why;
}

void require_runnable(const std::vector<Case>& cases) {
  if (const Case* planned = first_unserved(cases)) {
    const std::string why = planned->obstacle.value_or("");
    throw UsageError(planned->plan.is_fault_test
                         ? fmt::format("{}: {}", planned->name, not_tested(why))
                         : fmt::format("{} cannot run here: {}", planned->name, why));
  }
}

}  // namespace memstrata
