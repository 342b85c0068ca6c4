#include "bench/judge/sample.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>

#include "core/base/statistics.hpp"

namespace memstrata::judge {

double standard_deviation(const std::vector<double>& values) {
  const double middle = mean(values);
  double squares = 0;
  for (const double value : values) squares += (value - middle) * (value - middle);
  return std::sqrt(squares / static_cast<double>(values.size() - 1));
}

double student_t_quantile(double freedom, double probability) {
  using Policy = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  return quantile(boost::math::students_t_distribution<double, Policy>(freedom), probability);
}

Sample summarize(std::vector<double> values, double waited) {
  std::ranges::sort(values);
  const std::size_t fifth = values.size() / 5;
  Sample sample{.median = median(values),
                .least = values.front(),
                .most = values.back(),
                .low = values[fifth],
                .high = values[values.size() - 1 - fifth],
                .repetitions = static_cast<int>(values.size()),
                .noise = std::nullopt,
                .waited = waited};
  if (values.size() > 1) {
    for (double& value : values) value /= sample.most;  // Their sum must not overflow.
    sample.noise = standard_deviation(values) / mean(values);
  }
  return sample;
}

Sample moved_to(const Sample& sample, double median) {
  Sample moved = sample;
  moved.median = median;
  for (double* value : {&moved.least, &moved.most, &moved.low, &moved.high}) {
    *value *= median / sample.median;
  }
  return moved;
}

double waiting_share(double core_wait_fraction, double other_processes) {
  const double others = std::max(other_processes, 0.0);
  return std::max(core_wait_fraction, others / (others + 1));
}

double undisturbed_factor(double waited, bool higher_is_better) {
  const double running = 1 - std::clamp(waited, 0.0, 0.9);
  return higher_is_better ? 1 / running : running;
}

}  // namespace memstrata::judge
