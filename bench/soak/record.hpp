#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bench/measure/outcome.hpp"

// What one device did during a soak. Its size does not grow with the duration.
namespace memstrata::soak {

// Combines the counters of many passes and readings. It adds up times and counts of errors, unites
// masks, and keeps the best state of a link. Of the others it takes the mean, which for a load's
// rate is weighted by that load's time.
class Totals {
 public:
  void add(const Counters& counters);
  void add(const Totals& more);

  std::optional<double> find(const std::string& name) const;
  std::optional<double> highest(const std::string& name) const;

 private:
  struct Total {
    double sum = 0;
    double weight = 0;
    double highest = 0;
  };

  void add(const std::string& name, const Total& more);

  std::map<std::string, Total> totals_;
};

struct Record {
  // The rows of a result have a repetition for each of this many equal windows of the run.
  static constexpr std::size_t windows = 10;
  static constexpr std::size_t most_intervals = 300;

  explicit Record(double duration_seconds);

  // Both take the seconds since all devices were under load.
  void add_pass(double seconds, const Counters& counters);
  void add_reading(double seconds, const Counters& counters);

  // Combines `count` intervals from `first` on.
  Totals span(std::size_t first, std::size_t count) const;
  Totals whole() const { return span(0, intervals.size()); }

  double duration;
  double interval_seconds;
  std::vector<Totals> intervals;
  Totals start;  // It holds the first fifth of the run, but at most 30 s.
  std::optional<double> last_pass_seconds;
  double longest_gap_seconds = 0;  // No pass ended for this long.
  // For each counter of errors that rose, this tells when it first did.
  std::map<std::string, double> first_error_seconds;
  std::optional<Outcome> stop;  // It says why the device's load did not start, or ended early.
};

// Returns a time as on a clock: "0:07", "12:30", "1:00:00".
std::string clock_time(double seconds);

}  // namespace memstrata::soak
