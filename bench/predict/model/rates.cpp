#include "bench/predict/model/rates.hpp"

#include <algorithm>
#include <cmath>

namespace memstrata::model {

// In a table of S bytes the distances are spread evenly from 0 to S. So S times the mean seconds is
// the integral of this curve. A farther access is never faster, so that integral is convex, and
// its lower hull passes under a measurement that was disturbed.
Curve::Curve(const std::map<double, double>& seconds_by_size) {
  const double slowest = seconds_by_size.rbegin()->second;
  double size = 0;
  double integral = 0;
  for (auto next = seconds_by_size.begin(); next != seconds_by_size.end(); ++next) {
    const auto slope = [&](const auto& point) {
      return (point.first * point.second - integral) / (point.first - size);
    };
    next = std::ranges::min_element(next, seconds_by_size.end(), {}, slope);
    seconds_up_to_[next->first] = std::min(slope(*next), slowest);
    size = next->first;
    integral = size * next->second;
  }
}

double Curve::at(double distance) const {
  const auto piece = seconds_up_to_.lower_bound(distance);
  return piece == seconds_up_to_.end() ? seconds_up_to_.rbegin()->second : piece->second;
}

std::size_t Rates::level_of(double bytes) const {
  std::size_t level = 0;
  while (bytes > levels[level].capacity) ++level;
  return level;
}

double interpolate(const Table& table, double argument) {
  const auto above = table.lower_bound(argument);
  if (above == table.begin()) return above->second;
  if (above == table.end()) return table.rbegin()->second;
  const auto below = std::prev(above);
  return std::lerp(below->second, above->second,
                   (argument - below->first) / (above->first - below->first));
}

}  // namespace memstrata::model
