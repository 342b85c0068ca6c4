#pragma once

#include <cstdint>
#include <functional>
#include <map>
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

// A point is planned for this machine, seed and set of input files. They outlive the plan.
struct Setup {
  const Machine& machine;
  std::uint64_t seed;  // All input data is a hash of this seed and the index.
  Files& files;
};

// The part of a node that limits a case, and so is suspected if the case slows down.
// `link` joins a GPU to the host, and `peer_link` joins two GPUs.
enum class Part { cores, memory, link, peer_link };

// Why two cases may differ in an axis and still be comparable.
enum class Freedom {
  repeats,          // The axis only repeats the pass.
  amount,           // It sets the amount of data, which in this case is beyond the caches.
  streamed_amount,  // It counts as an amount if the pass's `dram_bytes` exceed the caches.
  choice,           // Each device chooses its own best value.
  cache,            // It is the size that fits a cache, and follows what is known of that cache.
};

// A family's answer for one point. Planning allocates nothing. The harness calls `create` when the
// case's turn comes, if the footprint fits.
struct Plan {
  Problem obstacle;  // This gives the reason to skip the case, other than a lack of memory.
  Footprint footprint;
  bool native = false;           // The case is CUDA code, which runs on Machine::native().
  bool measures_energy = false;  // Its energy is measured even without --energy.
  std::function<std::unique_ptr<Workload>()> create;
  // The case runs here instead of on the backend's device: on some CPUs, or on another GPU.
  std::optional<Device> device;
  // Without this, the part is the memory if most of the case's bytes come from DRAM.
  std::optional<Part> part;
  // A sound part comes near the hardware's limit in this case, so one far below it is suspect.
  bool saturates = false;
  // This names the kind of path that a link's case takes. Paths of one kind should be equally fast.
  std::string path;
  // Cases of two machines are compared although they differ in these axes, given by name.
  std::map<std::string_view, Freedom> free_axes;
  // The case looks for faults of the hardware. It has no warm-up, and a repetition is one pass. The
  // device's error counters are read around it, and a failed row keeps its counters and details.
  // If it is skipped, the part counts as not tested. `Workload::work` is asked again after a pass.
  bool is_fault_test = false;
  // This replaces `create` in a case that takes all that is free on a GPU at its turn. The
  // footprint is then the least that it needs. It is skipped if another process uses that GPU.
  std::function<std::unique_ptr<Workload>(std::int64_t free_bytes)> create_in_free_memory;

  // Returns the machine with the device whose memory and energy meter the case uses.
  Machine target(Machine machine) const {
    if (native) return machine.native();
    if (device) machine.device = machine.host;
    return machine;
  }
};

// The metric by which a family's cases are compared.
struct Figure {
  enum class Better { higher, lower };

  std::string counter;
  std::string unit;  // The counter times `scale` is in this unit. "s" gets a prefix that fits.
  double scale = 1;
  Better better = Better::higher;

  // Converts a value to a speed, of which more is better. The conversion is its own inverse.
  [[nodiscard]] double oriented(double value) const {
    return better == Better::higher ? value : 1 / value;
  }
};

inline const Figure bandwidth_figure{"bytes_per_second", "GB/s", 1e-9};
inline const Figure time_figure{"seconds_per_pass", "s", 1, Figure::Better::lower};

// A counter that the console shows in the family's table.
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
  // The user picks one of the `choices` with this option. The first is the default, and a choice
  // without a metric shows the usual table.
  std::string option;
  std::vector<std::pair<std::string, std::optional<Figure>>> choices;
};

enum class Suite { quick, standard, full, health };

// A case that passed. With repetitions, the counters are their medians.
struct Sample {
  Point point;
  Counters counters;
};

// One kernel with its parameters.
struct Family {
  std::string name;
  std::string summary;
  std::vector<Axis> axes;
  Figure figure = bandwidth_figure;
  std::vector<Column> columns;  // These follow the common columns. The metric is always shown.
  std::optional<Grids> grids;

  // Returns a suite's points. An axis that a point leaves out is swept over its defaults. Without
  // this function, every suite sweeps all defaults.
  std::function<std::vector<Point>(Suite, const Machine&)> suite;

  // Plans a point, and fills in its axes that have a `default_rule`. Throws UsageError if values
  // contradict each other.
  std::function<Plan(Point&, const Setup&)> plan;

  // Sets the flags that follow from several cases together, once all of the family's have run.
  std::function<void(std::vector<Sample>&)> flag;

  // Returns what the console prints below the family's table, if anything.
  std::function<std::string(const std::vector<Sample>&, const Machine&)> remarks;
};

}  // namespace memstrata
