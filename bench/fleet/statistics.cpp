#include "bench/fleet/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "bench/judge/verdict.hpp"
#include "core/base/statistics.hpp"

namespace memstrata::fleet {
namespace {

// One test over a whole fleet with normal noise is expected to raise this many false alarms.
constexpr double expected_false_alarms = 0.02;
constexpr std::size_t least_trusted_freedom = 20;
// The median absolute deviation of a normal distribution, times this, is its standard deviation.
constexpr double deviations_per_mad = 1.4826;
constexpr double plausible_deviations = 3.5;

// One run that lies far from both of its neighbours is no change.
std::vector<double> without_spikes(const std::vector<double>& values, double deviation) {
  std::vector<double> smooth = values;
  for (std::size_t i = 1; i + 1 < values.size(); ++i) {
    const auto [low, high] = std::minmax(values[i - 1], values[i + 1]);
    const double middle = std::clamp(values[i], low, high);
    if (std::abs(values[i] - middle) > 4 * deviation) smooth[i] = middle;
  }
  return smooth;
}

}  // namespace

double quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  const double position = share * static_cast<double>(values.size() - 1);
  return std::lerp(values[static_cast<std::size_t>(position)],
                   values[static_cast<std::size_t>(std::ceil(position))],
                   position - std::floor(position));
}

double Scatter::trusted(double usual) const {
  return std::max({deviation, freedom < least_trusted_freedom ? usual : 0, 1e-9});
}

double Scatter::critical(std::size_t tests) const {
  return -judge::student_t_quantile(
      std::max(static_cast<double>(freedom), 1.0),
      expected_false_alarms / std::max(static_cast<double>(tests), 10.0));
}

Scatter scatter_of(const std::vector<double>& values) {
  if (values.size() < 2) return {};
  const double middle = median(values);
  std::vector<double> distances = values;
  for (double& distance : distances) distance = std::abs(distance - middle);
  const double plausible = plausible_deviations * deviations_per_mad * median(distances);
  double squares = 0;
  double kept = 0;
  for (const double distance : distances) {
    if (distance > plausible) continue;
    squares += distance * distance;
    ++kept;
  }
  return {std::sqrt(squares / std::max(kept - 1, 1.0)), values.size() - 1};
}

double usual_deviation(const std::vector<Scatter>& scatters) {
  std::vector<double> deviations;
  for (const Scatter& scatter : scatters) {
    if (scatter.freedom > 0) deviations.push_back(scatter.deviation);
  }
  return deviations.empty() ? 0 : median(deviations);
}

double pooled_deviation(const std::vector<Scatter>& scatters) {
  double squares = 0;
  double freedom = 0;
  for (const Scatter& scatter : scatters) {
    squares += static_cast<double>(scatter.freedom) * scatter.deviation * scatter.deviation;
    freedom += static_cast<double>(scatter.freedom);
  }
  return std::sqrt(squares / std::max(freedom, 1.0));
}

double long_tail(double deviations) {
  // scatter_of finds a deviation of about 1.2 in that distribution, whose tail has a closed form.
  const double t = 1.2 * deviations;
  const double x = t / std::hypot(2.0, t);
  return (1 - x) * (1 - x) * (2 + x) / 4;
}

double combined_chance(const std::vector<double>& chances) {
  double surprise = 0;
  for (const double chance : chances) surprise -= std::log(std::max(chance, 1e-30));
  double term = std::exp(-surprise);
  double sum = 0;
  for (std::size_t k = 1; k <= chances.size(); ++k) {
    sum += term;
    term *= surprise / static_cast<double>(k);
  }
  return sum;
}

std::optional<Cluster> upper_cluster(std::vector<double> values, double usual, std::size_t tests) {
  const std::ptrdiff_t fewest = std::max<std::ptrdiff_t>(2, std::ssize(values) / 10 + 1);
  if (std::ssize(values) < 2 * fewest) return std::nullopt;
  std::ranges::sort(values);
  auto split = values.begin() + fewest;
  for (auto next = split; next <= values.end() - fewest; ++next) {
    if (next[0] - next[-1] > split[0] - split[-1]) split = next;
  }
  const std::vector<double> lower(values.begin(), split);
  const std::vector<double> upper(split, values.end());
  const Scatter scatter{std::max(scatter_of(lower).deviation, scatter_of(upper).deviation),
                        values.size() - 2};
  const double middle = median(upper);
  if (middle - median(lower) <= scatter.critical(tests) * scatter.trusted(usual))
    return std::nullopt;
  return Cluster{middle, upper.front(), upper.front() - lower.back(), scatter};
}

// For every index of the change, this fits y = level - slope * x by least squares. For a step x is
// 1 from that index on, and for a drift it is the time since. Going backwards keeps the sums over
// the runs from that index on, so the time is linear.
ChangePoint find_change_point(const std::vector<double>& times, const std::vector<double>& values,
                              double deviation) {
  const std::vector<double> smooth = without_spikes(values, deviation);
  const double mean_value = mean(smooth);
  const auto runs = static_cast<double>(values.size());
  ChangePoint best{.score = -std::numeric_limits<double>::infinity()};
  struct Sums {
    double x, xx, xy, last_x;
  };
  const auto consider = [&](std::size_t index, bool is_step, const Sums& sums) {
    const double variation = std::max(sums.xx - sums.x * sums.x / runs, 1e-12);
    const double score = -sums.xy / std::sqrt(variation) / deviation;
    const double slope = -sums.xy / variation;
    if (score < best.score) return;
    best = {score, index, is_step, mean_value + slope * sums.x / runs, slope * sums.last_x};
  };
  double count = 0;
  double sum_y = 0;
  double sum_t = 0;
  double sum_tt = 0;
  double sum_ty = 0;
  for (std::size_t i = values.size(); i-- > 0;) {
    const double y = smooth[i] - mean_value;
    const double t = (times[i] - times.back()) / (times.back() - times.front());
    ++count;
    sum_y += y;
    sum_t += t;
    sum_tt += t * t;
    sum_ty += t * y;
    // Fewer than three slower runs are no drift, and one fast first run is no level before a step.
    if (count > 3) {
      consider(i, false,
               {sum_t - count * t, sum_tt - 2 * t * sum_t + count * t * t, sum_ty - t * sum_y, -t});
    }
    if (i >= 2) consider(i, true, {count, count, sum_y, 1});
  }
  return best;
}

}  // namespace memstrata::fleet
