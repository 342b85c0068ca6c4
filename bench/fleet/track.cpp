#include "bench/fleet/track.hpp"

#include <algorithm>
#include <numbers>

namespace memstrata::fleet {
namespace {

double day_number(const Track::Point& point) { return std::floor(point.time / day); }

// Joins days into periods of at least `least` undisturbed readings, and returns each day's period.
std::map<double, std::size_t> periods_by_day(const std::vector<Track::Point>& points,
                                             std::size_t least) {
  std::map<double, std::size_t> counts;
  for (const Track::Point& point : points) {
    if (point.is_undisturbed()) ++counts[day_number(point)];
  }
  std::map<double, std::size_t> periods;
  std::size_t full = 0;
  std::size_t held = 0;
  for (const auto& [number, count] : counts) {
    periods[number] = full;
    held += count;
    if (held < least) continue;
    ++full;
    held = 0;
  }
  // The days that are left over join the last full period.
  for (auto& [number, period] : periods) period = std::min(period, full == 0 ? 0 : full - 1);
  return periods;
}

}  // namespace

Track::Track(const Series& series, const std::vector<Visit>& visits, std::size_t hosts)
    : series_(&series) {
  std::vector<Lane> lanes;
  lanes.reserve(series.rows.size());
  for (const judge::CaseResult& row : series.rows) lanes.push_back(lane_of(row));
  points.reserve(series.readings.size());
  for (const Reading& reading : series.readings) {
    const Visit& visit = visits[reading.visit];
    points.push_back(
        {reading, visit.device, lanes[reading.row], visit.time, score_of(reading.value)});
  }
  std::sort(points.begin(), points.end(), [](const Point& a, const Point& b) {
    return std::tie(a.device, a.lane, a.time, b.visit) <
           std::tie(b.device, b.lane, b.time, a.visit);
  });
  // A copy of a file is no second run. The one that was read last comes first, and stays.
  const auto is_copy = [](const Point& a, const Point& b) {
    return a.continues(b) && a.time == b.time;
  };
  points.erase(std::unique(points.begin(), points.end(), is_copy), points.end());
  drop_other_releases(visits);
  for (std::size_t first = 0; first < points.size(); first += histories.back().size()) {
    histories.push_back(history_of(points[first]));
  }
  if (hosts >= least_hosts_in_common) remove_trend();
  run_to_run = scatter_of_differences(1 / std::numbers::sqrt2);
}

// Another release can have a faster or slower kernel, so an upgrade cuts a device's history.
void Track::drop_other_releases(const std::vector<Visit>& visits) {
  auto kept = points.end();
  for (auto point = points.end(); point != points.begin();) {
    --point;
    const bool is_stale = kept != points.end() && kept->continues(*point) &&
                          visits[kept->visit].release != visits[point->visit].release;
    if (!is_stale) *--kept = *point;
  }
  points.erase(points.begin(), kept);
}

std::span<const Track::Point> Track::history_of(std::size_t device, Lane lane) const {
  return std::ranges::equal_range(points, std::pair(device, lane), {}, [](const Point& point) {
    return std::pair(point.device, point.lane);
  });
}

// The differences are those between each device's consecutive undisturbed scores.
Scatter Track::scatter_of_differences(double scale) const {
  std::vector<double> differences;
  const Point* previous = nullptr;
  for (const Point& point : points) {
    if (!point.is_undisturbed()) continue;
    if (previous != nullptr && point.continues(*previous)) {
      differences.push_back(scale * (point.score - previous->score));
    }
    previous = &point;
  }
  return scatter_of(differences);
}

void Track::remove_trend() {
  const auto periods =
      periods_by_day(points, std::max(least_hosts_in_common, (histories.size() + 1) / 2));
  if (periods.empty()) return;
  struct Gain {
    double size;
    std::size_t since;  // This is the period of the history's first run.
  };
  std::vector<std::vector<Gain>> gains(periods.rbegin()->second + 1);
  std::vector<std::vector<double>> times(gains.size());
  const Point* first = nullptr;
  for (const Point& point : points) {
    if (!point.is_undisturbed()) continue;
    if (first == nullptr || !point.continues(*first)) first = &point;
    const std::size_t period = periods.at(day_number(point));
    gains[period].push_back({point.score - first->score, periods.at(day_number(*first))});
    times[period].push_back(point.time);
  }
  const double noise = scatter_of_differences(1).deviation;
  for (std::size_t period = 0; period < gains.size(); ++period) {
    // A history that began later, as after an upgrade, starts from the trend of its time.
    std::vector<double> totals;
    for (const auto [size, since] : gains[period]) {
      if (since < period) totals.push_back(trend[since] + size);
    }
    // The trend is the median, unless a tenth lie above it by more than noise.
    if (totals.size() >= least_hosts_in_common) {
      trend.push_back(std::max(quantile(totals, 0.5), quantile(totals, 0.9) - 3 * noise));
    } else {
      trend.push_back(period == 0 ? 0 : trend.back());
    }
    trend_times.push_back(quantile(times[period], 0.5));
  }
  const double last = trend.back();
  for (double& gain : trend) gain -= last;
  for (Point& point : points) {
    if (point.is_undisturbed()) point.score -= trend[periods.at(day_number(point))];
  }
}

}  // namespace memstrata::fleet
