#pragma once

#include <optional>
#include <vector>

namespace memstrata::judge {

// All that a verdict needs of the repetitions of one metric. Every value is above 0.
struct Sample {
  double median = 0;
  double least = 0;
  double most = 0;
  // From five repetitions on, these leave out the lowest and the highest fifth.
  double low = 0;
  double high = 0;
  int repetitions = 1;
  // The relative standard deviation that waiting for a core does not explain. A few repetitions can
  // agree by luck, so in a Run it is at least the median one of all cases. Absent if it ran once.
  std::optional<double> noise;
  double waited = 0;  // Its waiting_share.
};

// Summarizes at least one value.
Sample summarize(std::vector<double> values, double waited = 0);

// Returns the sample with all of its values multiplied so that it has this median.
Sample moved_to(const Sample& sample, double median);

// Returns the standard deviation of at least two values.
double standard_deviation(const std::vector<double>& values);

// Returns the quantile of Student's t distribution. `freedom` may be infinite.
double student_t_quantile(double freedom, double probability);

// Returns the share of a timing that other work may have taken: what its threads waited for a core,
// or the turns of the other processes on its GPU.
double waiting_share(double core_wait_fraction, double other_processes);

// Returns the factor by which a metric might have differed without that share of waiting.
double undisturbed_factor(double waited, bool higher_is_better);

// A case that waited for more than this share of its timing is flagged as disturbed.
inline constexpr double disturbing_share = 0.05;

}  // namespace memstrata::judge
