#include "kernels/energy/workload.hpp"

#include <cmath>
#include <utility>

#include "kernels/common/level_walk/plan.hpp"

// Energy measures the joules of Bandwidth's reads, at each level's default size.
namespace memstrata::energy {
namespace {

constexpr Axis level{.name = "level",
                     .meaning = "the level that holds the data; shared is a GPU's shared memory",
                     .words = {"shared", "l1", "l2", "l3", "dram"}};
constexpr Axis data{.name = "data",
                    .meaning = "what is read; zeros switch fewer wires",
                    .words = {"random", "zeros"},
                    .defaults = "random"};
constexpr Axis block = [] {
  Axis axis = bandwidth::axis::block;
  axis.defaults = axis.unnamed = "auto";
  return axis;
}();

// A difference that noise has made negative is left out.
void add_picojoules(Counters& counters, const std::string& name, double joules, double uncertainty,
                    double bytes) {
  counters["below_noise"] = joules <= uncertainty ? 1 : counters["below_noise"];
  if (joules <= 0) return;
  counters[name] = joules / bytes * 1e12;
  counters[name + "_uncertainty"] = uncertainty / bytes * 1e12;
}

// Returns the further power that an idle chip may draw when it is as warm as under load. That
// cannot be measured, since the chip cools faster than its meter updates, so it counts as
// uncertainty.
double leakage_by_heat(const Power& resting, const Power& loaded) {
  constexpr double share_a_degree = 0.005;
  if (!resting.celsius || !loaded.celsius) return 0;
  return resting.watts * share_a_degree * std::abs(*loaded.celsius - *resting.celsius);
}

Plan plan(Point& point, const Setup& setup) {
  hierarchy::resolve_level_and_size(point, setup.machine.device, setup.machine.threads);
  const Problem obstacle = bandwidth::level_obstacle(point, setup.machine);
  Plan whole{.obstacle = obstacle ? obstacle : bandwidth::shape_obstacle(point, setup.machine),
             .footprint = {.device = point.number(hierarchy::axis::size)},
             .measures_energy = true,
             .create = [=] {
               bandwidth::Plan reads = bandwidth::make_plan(point, setup.machine, setup.seed);
               reads.zeros = point.is(data["zeros"]);
               auto both = create_workloads(reads, {bandwidth::depth, bandwidth::depth / 2});
               return std::make_unique<ByteCost>(
                   std::move(both[0]), std::move(both[1]),
                   bandwidth::create_waiting(reads, setup.machine.threads));
             }};
  hierarchy::describe_level(whole, point);
  return whole;
}

std::vector<Point> suite(Suite suite, const Machine& machine) {
  std::vector<Point> points;
  if (suite != Suite::full) return points;
  for (const std::string& name : hierarchy::levels_of(machine.device))
    points.push_back({{level, name}});
  return points;
}

}  // namespace

Counters ByteCost::energy(const MeasurePower& measure) {
  const Power all = measure("all_loads", all_.get());
  const Power half = measure("half_loads", half_.get());
  const Power waiting = measure("waiting", waiting_.get());
  const Power idle = measure("idle", nullptr);
  const double bytes = work().bytes;
  Counters counters = {{"idle_watts", idle.watts}, {"waiting_watts", waiting.watts}};
  if (idle.celsius) counters["idle_celsius"] = *idle.celsius;

  const double heat = leakage_by_heat(idle, all);
  add_picojoules(counters, "pj_per_byte", (all.watts - idle.watts) * all.pass_seconds,
                 std::hypot(all.uncertainty, idle.uncertainty, heat) * all.pass_seconds, bytes);

  const double wait = all.pass_seconds - half.pass_seconds;
  add_picojoules(
      counters, "marginal_pj_per_byte",
      all.watts * all.pass_seconds - half.watts * half.pass_seconds - waiting.watts * wait,
      std::hypot(all.uncertainty * all.pass_seconds, half.uncertainty * half.pass_seconds,
                 std::hypot(waiting.uncertainty, leakage_by_heat(waiting, all)) * wait),
      bytes - half_->work().bytes);
  return counters;
}

Family family() {
  const Figure cost{"pj_per_byte", "pJ/B", 1, Figure::Better::lower};
  return {.name = "Energy",
          .summary = "Energy per byte read from each level of the memory hierarchy.",
          .axes = {level, data, block, bandwidth::axis::blocks},
          .figure = cost,
          .columns = {{"idle_watts", "idle W"},
                      Column::of(cost),
                      {"pj_per_byte_uncertainty", "+-", 1, Column::Format::brief},
                      {"marginal_pj_per_byte", "marginal"},
                      {"marginal_pj_per_byte_uncertainty", "+-", 1, Column::Format::brief},
                      {"celsius", "Celsius", 1, Column::Format::integer},
                      {"idle_celsius", "idle", 1, Column::Format::integer},
                      {"clock_hz", "MHz", 1e-6, Column::Format::integer}},
          .suite = suite,
          .plan = plan};
}

}  // namespace memstrata::energy
