#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "bench/cli/options.hpp"
#include "bench/cli/selection.hpp"
#include "bench/judge/vocabulary.hpp"

namespace memstrata {

// A case's name and its label each have at most this many bytes.
inline constexpr std::size_t longest_name = 4096;

using judge::SkipCause;

// Returns the cause of skipping a case whose footprint does not fit.
SkipCause cause_of_shortage(const Footprint& footprint, const Machine& machine);

// How much of the run's time a case gets.
struct Effort {
  double time_share = 1;  // It is warmed up and timed for this share of the usual time.
  // Repetitions that follow each other on the same buffers hide the noise between runs. So they are
  // divided among at most this many rounds, each of which runs every case on new buffers.
  int rounds = 10;
};

// A point of a family, planned for this machine.
struct Case {
  std::size_t index = 0;  // This is its place among the command's cases.
  const Family* family = nullptr;
  Point point;
  Plan plan;
  std::string name;   // It has the form Family/axis:value/...
  std::string label;  // This is the name of its preset, if any.
  bool on_gpu = false;
  std::optional<int> gpu;  // It is set if the case runs on another GPU than the process's own.
  // The same case runs on every GPU at once. A worker process measures each of the other GPUs.
  bool at_once = false;
  Effort effort;
  Problem obstacle;  // This says why it cannot run here.
  SkipCause skip_cause = SkipCause::unsupported;
  bool lacks_memory = false;
  // Memory is so short that its default sizes no longer get it past the caches.
  bool shrunk_into_cache = false;
  // The cases that one combination of the user's values stands for share a number. At least one
  // of them must run, and none may lack memory. The cases of a suite or a mode have no number.
  std::optional<std::size_t> sweep_point;
  std::optional<std::size_t> request;  // This is the index of the Request that asked for it.
};

// Cases that a mode asks for, written as on the command line: {"Stream", "op=triad"}. A request
// without words stands for every family's cases of the suite.
struct Request {
  std::vector<std::string> words;
  bool measures_energy = false;  // This holds only where the device has an energy meter.
  // Those of its cases that use a GPU and no link run on every visible GPU at once.
  bool on_every_gpu = false;
  Effort effort;
};

// A case of any family has this axis if it was repeated for another GPU.
inline constexpr Axis gpu_axis{.name = "gpu", .min = 0, .max = 1023};

// Returns the machine as the worker on another GPU sees it. All of that GPU's memory counts as
// free, since only the worker can tell, and it plans its cases again.
Machine machine_of_worker(Machine machine, Device gpu);

// Returns the family's axes, and `gpu_axis` if it has none of that name.
std::vector<Axis> axes_of(const Family& family);

// Whether the name of the point's case has this axis.
bool is_named(const Point& point, const Axis& axis);

// Plans a point that needs no sweep of defaults.
Case plan_case(const Family& family, Point point, const Options& options, const Setup& setup);

// Returns the cases that a command selects, each once and grouped by family. A mode's `requests`
// take the place of the suite. Throws UsageError if there is no case, or too many.
std::vector<Case> plan_cases(std::vector<Selection> selections, const std::vector<Family>& families,
                             const Options& options, const Setup& setup,
                             const std::optional<std::vector<Request>>& requests = {});

// A case that cannot run, if it was asked for by name or if none can.
const Case* first_unserved(const std::vector<Case>& cases);

// Returns the message for a fault test that was skipped for this reason.
std::string not_tested(const std::string& why);

// Throws UsageError if `first_unserved` finds a case.
void require_runnable(const std::vector<Case>& cases);

}  // namespace memstrata
