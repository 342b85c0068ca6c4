#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/family/footprint.hpp"
#include "core/family/point.hpp"
#include "core/family/workload.hpp"
#include "core/machine/machine.hpp"

namespace memstrata {

class Files;
struct Adviser;

// What a point is planned for. All of it outlives the plan.
struct Setup {
  const Machine& machine;
  std::uint64_t seed;  // of all input data
  Files& files;
};

// A family's answer for one point. Planning allocates nothing; `create` does, when the case's turn
// comes and if it fits.
struct Plan {
  Problem obstacle;  // why it cannot run on this machine, memory apart
  Footprint footprint;
  bool native = false;           // it is CUDA code, which runs on Machine::native()
  bool measures_energy = false;  // even without --energy
  std::function<std::unique_ptr<Workload>()> create;
  // In place of the machine's own: some of the host's CPUs, another GPU, or another NUMA node.
  std::optional<Device> device;

  // With the device whose memory and meter the case uses.
  Machine target(Machine machine) const {
    if (native) return machine.native();
    if (device) machine.device = machine.host;
    return machine;
  }
};

// A counter by which cases are compared.
struct Figure {
  enum class Better { higher, lower };

  std::string counter;
  std::string unit;  // of the counter times `scale`; "s" gets a prefix that fits
  double scale = 1;
  Better better = Better::higher;

  // A value as a speed, of which more is better, or a speed as a value.
  [[nodiscard]] double oriented(double value) const {
    return better == Better::higher ? value : 1 / value;
  }
};

inline const Figure bandwidth_figure{"bytes_per_second", "GB/s", 1e-9};
inline const Figure time_figure{"seconds_per_pass", "s", 1, Figure::Better::lower};

// How the console shows a counter.
struct Column {
  enum class Format { number, brief, integer, seconds };

  std::string counter;
  std::string heading;
  double scale = 1;
  Format format = Format::number;

  static Column of(const Figure& figure) {
    if (figure.unit == "s") return {figure.counter, figure.counter, figure.scale, Format::seconds};
    return {figure.counter, figure.unit, figure.scale};
  }
};

// Tables with one axis as rows and another as columns, which mark each column's fastest case.
struct Grids {
  Axis rows;
  Axis columns;
  // The family's own option, its words, and the figure that each shows. The first is the default.
  // A word without a figure shows the usual table.
  std::string option;
  std::vector<std::pair<std::string, std::optional<Figure>>> choices;
};

enum class Suite { quick, standard, full, health };

// What a case of --suite=accept says about a part of the node.
struct Evidence {
  static std::string gpu_memory(const Machine& machine, const Device& gpu) {
    if (machine.other_gpus.empty()) return "the GPU's memory";
    return "the memory of GPU " + std::to_string(gpu.ordinal);
  }
  static std::string gpu_link(const Machine& machine, const Device& gpu) {
    if (machine.other_gpus.empty()) return "the GPU's link to the host";
    return "the link of GPU " + std::to_string(gpu.ordinal) + " to the host";
  }

  std::string part;
  std::string test;           // parts that are given one test should be alike
  double tolerance = 0.1;     // how much worse than the others a sound part may be
  Problem doubt;              // why this test could mislead
  Problem fault;              // that is known before any test
  bool only_informs = false;  // then only a failure or a miss counts
};

struct Check {
  Point point;
  Evidence evidence;
};

// A case of --suite=model.
struct Rate {
  Point point;
  bool metered = false;  // its energy is measured too, where the device has a meter
};

// A case that passed. With repetitions, the counters are their medians.
struct Sample {
  Point point;
  Counters counters;
};

struct Family {
  std::string name;
  std::string summary;
  std::vector<Axis> axes;
  Figure figure = bandwidth_figure;
  std::vector<Column> columns;  // after the common ones; the figure is always shown
  std::optional<Grids> grids;

  // A suite's cases. Axes that a point leaves out take their defaults, as all do without this.
  std::function<std::vector<Point>(Suite, const Machine&)> suite;

  // Also fills in the point's axes that have a `default_rule`. Throws UsageError if values
  // contradict each other.
  std::function<Plan(Point&, const Setup&)> plan;

  // Adds flags that follow from several cases together, once all of the family's have run.
  std::function<void(std::vector<Sample>&)> flag;

  // What the console says below the family's table, if anything.
  std::function<std::string(const std::vector<Sample>&, const Machine&)> remarks;

  // Its cases of --suite=accept, if it has any.
  std::function<std::vector<Check>(const Machine&)> checks;

  // Its cases of --suite=model, if it has any.
  std::function<std::vector<Rate>(const Machine&)> rates;

  // Gives the program the option --advise.
  const Adviser* adviser = nullptr;
};

}  // namespace memstrata
