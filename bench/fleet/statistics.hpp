#pragma once

#include <cstddef>
#include <optional>
#include <vector>

// Statistics that a few bad nodes, or a few bad runs, cannot move.
namespace memstrata::fleet {

inline constexpr std::size_t least_runs = 3;

// Interpolates linearly between the two nearest of at least one value.
double quantile(std::vector<double> values, double share);

struct Scatter {
  double deviation = 0;
  std::size_t freedom = 0;

  // Returns the deviation. A few values can agree by luck, so theirs is at least `usual`.
  double trusted(double usual) const;

  // Returns how many deviations chance can reach among so many tests.
  double critical(std::size_t tests) const;
};

// Returns the standard deviation of the values that the median absolute deviation finds plausible.
Scatter scatter_of(const std::vector<double>& values);

// Returns the median deviation of those that have one, or else 0.
double usual_deviation(const std::vector<Scatter>& scatters);

// Returns the standard deviation of all the samples together, or 0 if they have no freedom.
double pooled_deviation(const std::vector<Scatter>& scatters);

// Returns the chance that noise with long tails falls so many of scatter_of's deviations below its
// middle. Such noise is taken to follow Student's t distribution with four degrees of freedom.
double long_tail(double deviations);

// Returns the chance that independent events are together as unlikely as these, by Fisher's method.
double combined_chance(const std::vector<double>& chances);

// The upper of two clusters.
struct Cluster {
  double middle = 0;
  double least = 0;
  double gap = 0;   // It reaches from `least` down to the other cluster.
  Scatter scatter;  // This is the larger of the two clusters' scatters.
};

// Splits the values at their widest gap that has over a tenth of them on either side. Returns
// nothing if chance could put the two sides so far apart in one of so many tests.
std::optional<Cluster> upper_cluster(std::vector<double> values, double usual, std::size_t tests);

// A fall of a series, in one step or as a drift.
struct ChangePoint {
  double score = 0;       // It is in standard deviations, and above 0 for a loss.
  std::size_t index = 0;  // It indexes the first run after a step, or the last before a drift.
  bool is_step = true;
  double level_before = 0;
  double size = 0;  // It is the loss by the last run.
};

// Returns the step or drift that fits at least `least_runs` values best. The times must rise.
ChangePoint find_change_point(const std::vector<double>& times, const std::vector<double>& values,
                              double deviation);

}  // namespace memstrata::fleet
