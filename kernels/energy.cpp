#include <cmath>
#include <utility>

#include "kernels/bandwidth/plan.hpp"

// Bandwidth's reads, at each level's usual size.
namespace memstrata::energy {
namespace {

constexpr Axis level{.name = "level",
                     .meaning = "where the data stays; shared is a GPU's team scratch",
                     .words = {"shared", "l1", "l2", "l3", "dram"}};
constexpr Axis data{.name = "data",
                    .meaning = "what is read; zeros switch fewer wires",
                    .words = {"random", "zeros"},
                    .defaults = "random"};

// A difference that noise has made negative is no figure.
void add_picojoules(Counters& counters, const std::string& name, double joules, double uncertainty,
                    double bytes) {
  counters["below_noise"] = joules <= uncertainty ? 1 : counters["below_noise"];
  if (joules <= 0) return;
  counters[name] = joules / bytes * 1e12;
  counters[name + "_uncertainty"] = uncertainty / bytes * 1e12;
}

// A kernel, whose energy is set against the idle device's, and against its own with half the loads.
class ByteCost final : public Workload {
 public:
  ByteCost(std::unique_ptr<Workload> all, std::unique_ptr<Workload> half)
      : all_(std::move(all)), half_(std::move(half)) {}

  void reset() override { all_->reset(); }
  void run() override { all_->run(); }
  Work work() const override { return all_->work(); }
  Problem verify() override { return all_->verify(); }
  Counters counters(const Timing& timing) const override { return all_->counters(timing); }

  Counters energy(const MeasurePower& measure) override {
    const Power all = measure("all_loads", all_.get());
    const Power half = measure("half_loads", half_.get());
    // Last, while the chip is still warm and leaks as it did under load.
    const Power idle = measure("idle", nullptr);
    const auto above_idle = [&idle](const Power& kernel) {
      return (kernel.watts - idle.watts) * kernel.pass_seconds;
    };
    Counters counters = {{"idle_watts", idle.watts}};
    add_picojoules(counters, "pj_per_byte", above_idle(all),
                   std::hypot(all.uncertainty, idle.uncertainty) * all.pass_seconds, work().bytes);
    add_picojoules(
        counters, "marginal_pj_per_byte", above_idle(all) - above_idle(half),
        std::hypot(all.uncertainty * all.pass_seconds, half.uncertainty * half.pass_seconds,
                   idle.uncertainty * (all.pass_seconds - half.pass_seconds)),
        work().bytes - half_->work().bytes);
    return counters;
  }

 private:
  std::unique_ptr<Workload> all_;
  std::unique_ptr<Workload> half_;
};

Plan plan(Point& point, const Setup& setup) {
  hierarchy::resolve_level_and_size(point, setup.machine.device, setup.machine.threads);
  return {.obstacle = bandwidth::level_obstacle(point, setup.machine),
          .footprint = {.device = point.number(hierarchy::axis::size)},
          .measures_energy = true,
          .create = [=] {
            bandwidth::Plan reads = bandwidth::make_plan(point, setup.machine, setup.seed);
            reads.zeros = point.is(data["zeros"]);
            auto both = create_workloads(reads, {bandwidth::depth, bandwidth::depth / 2});
            return std::make_unique<ByteCost>(std::move(both[0]), std::move(both[1]));
          }};
}

std::vector<Point> suite(Suite suite, const Machine& machine) {
  std::vector<Point> points;
  if (suite != Suite::full) return points;
  for (const std::string& one : hierarchy::levels_of(machine.device))
    points.push_back({{level, one}});
  return points;
}

}  // namespace

Family family() {
  const Figure cost{"pj_per_byte", "pJ/B", 1, Figure::Better::lower};
  return {.name = "Energy",
          .summary = "Joules a byte from each level of the memory hierarchy.",
          .axes = {level, data},
          .figure = cost,
          .columns = {{"idle_watts", "idle W"},
                      Column::of(cost),
                      {"pj_per_byte_uncertainty", "+-", 1, Column::Format::brief},
                      {"marginal_pj_per_byte", "marginal"},
                      {"marginal_pj_per_byte_uncertainty", "+-", 1, Column::Format::brief},
                      {"celsius", "Celsius", 1, Column::Format::integer},
                      {"clock_hz", "MHz", 1e-6, Column::Format::integer}},
          .suite = suite,
          .plan = plan,
          .rates = hierarchy::level_rates};
}

}  // namespace memstrata::energy
