#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/machine/machine.hpp"

namespace memstrata::model {

enum class Access { load, update, atomic };

// Gives the seconds of one random access as a function of its reuse distance, which is the bytes
// that were touched since the last access to the same place.
class Curve {
 public:
  Curve() = default;
  // The argument maps the size of a table to the mean seconds of a random access to it.
  explicit Curve(const std::map<double, double>& seconds_by_size);

  double at(double distance) const;

 private:
  std::map<double, double> seconds_up_to_;
};

// Holds the time of one operation, and the device's power while it does nothing else.
struct Cost {
  double seconds = 0;
  std::optional<double> watts;
};

// Holds the rates of a cache level or of DRAM.
struct Level {
  std::string name;
  double capacity = 0;  // On a CPU this is one thread's share.
  Cost read;            // This and `write` are the costs of one byte in a stream.
  Cost write;
  double latency = 0;
  std::array<std::optional<double>, 3> random_watts;  // The index is an Access.
};

// Maps arguments to values, between which it is linear. Beyond its ends it is constant.
using Table = std::map<double, double>;

double interpolate(const Table& table, double argument);

// Holds what only a GPU has. Times are in seconds.
struct GpuRates {
  double l2_request = 0;     // L2 takes this long for a request, however few sectors it has.
  double l2_addition = 0;    // It takes this long for an atomic addition.
  double line_addition = 0;  // Additions to one line are this far apart.

  // An older model lacks the cases for the members below, which then hold assumptions.
  bool is_complete = false;
  double far_latency = 0;    // A load from the other half of L2 takes this long.
  double mixed_write = 0;    // DRAM takes this long to write a byte between reads.
  double queued_launch = 0;  // The host takes this long to enqueue a launch.
  double launch_gap = 0;     // The GPU rests for this long between two launches.
  Table stream_misses;       // This share misses L2 if each pass touches so many bytes.
  Table loaded_latency;      // A load from DRAM takes this long at that share of DRAM's rate.
};

// Holds what a machine was measured to do. Times are those of the whole device, with all threads.
struct Rates {
  Machine machine;
  std::vector<Level> levels;         // The caches come first, and DRAM last.
  std::array<Curve, 3> random;       // The index is an Access.
  std::array<Cost, 2> multiply_add;  // One lane does it, in float and then in double.
  double launch = 0;                 // A launch and its fence take this long.
  double cached_write = 0;           // A CPU takes this long to write a byte through its caches.
  double thread_start = 0;           // A GPU takes this long to start a thread of a range policy.
  GpuRates gpu;
  std::optional<double> idle_watts;
  std::optional<double> most_watts;

  bool is_gpu() const { return machine.device.is_gpu; }

  // Returns the index of the first level that holds so many bytes.
  std::size_t level_of(double bytes) const;

  // Returns how many levels are private to one core or multiprocessor.
  std::size_t private_levels() const { return is_gpu() ? 1 : levels.size() - 2; }

  // Returns the least that a cache fetches: a sector on a GPU, and a line on a CPU.
  int granule() const { return is_gpu() ? machine.device.sector_bytes : machine.device.line_bytes; }
};

}  // namespace memstrata::model
