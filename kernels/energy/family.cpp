#include "kernels/energy/family.hpp"

#include "kernels/bandwidth/plan.hpp"
#include "kernels/hierarchy/levels.hpp"

namespace memstrata::energy {
namespace {

std::vector<Point> suite(Suite suite, const Machine& machine) {
  std::vector<Point> points;
  if (suite != Suite::full) return points;
  for (const std::string& level : hierarchy::levels_of(machine.device)) {
    points.push_back({{"level", level}});
  }
  return points;
}

Problem obstacle(const Point& point, const Machine& machine) {
  if (machine.device.no_energy_meter) return machine.device.no_energy_meter;
  return bandwidth::level_obstacle(point, machine);
}

}  // namespace

// Bandwidth's reads, at each level's usual size.
Family family() {
  return {.name = "Energy",
          .summary = "Joules a byte from each level of the memory hierarchy.",
          .axes = {hierarchy::level_axis(),
                   {.name = "data",
                    .meaning = "what is read; zeros switch fewer wires",
                    .kind = Axis::Kind::word,
                    .words = {"random", "zeros"},
                    .defaults = {"random"}}},
          .columns = {{"idle_watts", "idle W"},
                      {"pj_per_byte", "pJ/B"},
                      {"pj_per_byte_uncertainty", "+-", 1, Column::Format::brief},
                      {"marginal_pj_per_byte", "marginal"},
                      {"marginal_pj_per_byte_uncertainty", "+-", 1, Column::Format::brief},
                      {"celsius", "Celsius", 1, Column::Format::integer},
                      {"clock_hz", "MHz", 1e-6, Column::Format::integer}},
          .figure = "pj_per_byte",
          .suite = suite,
          .resolve =
              [](Point& point, const Machine& machine) {
                hierarchy::resolve_level_and_size(point, machine.device, machine.threads);
              },
          .obstacle = obstacle,
          .footprint = [](const Point& point) { return Footprint{.device = point.number("size")}; },
          .create =
              [](const Point& point, const Machine& machine, std::uint64_t seed) {
                return bandwidth::create_workload(bandwidth::make_plan(point, machine, seed), true);
              }};
}

}  // namespace memstrata::energy
