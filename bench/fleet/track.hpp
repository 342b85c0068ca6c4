#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "bench/fleet/fleet.hpp"
#include "bench/fleet/statistics.hpp"

namespace memstrata::fleet {

// One case's readings in one group, ordered by device, lane and date. A score is the logarithm of a
// metric, signed so that more is better, and a loss is a difference of scores.
class Track {
 public:
  struct Point : Reading {
    std::size_t device = 0;
    Lane lane;
    double time = 0;
    double score = 0;  // The group's trend since its time is taken off, so it is as of now.

    bool failed() const { return std::isnan(value); }
    bool is_undisturbed() const { return !failed() && waited == 0; }
    bool continues(const Point& earlier) const {
      return device == earlier.device && lane == earlier.lane;
    }
  };

  // `hosts` is the number of the group's hosts. The series must outlive the track.
  Track(const Series& series, const std::vector<Visit>& visits, std::size_t hosts);
  Track(Track&&) = default;  // A copy's histories would point into the original.

  const Series& series() const { return *series_; }
  const judge::CaseResult& result() const { return series_->rows.front(); }
  const judge::CaseResult& result_of(const Point& point) const { return series_->rows[point.row]; }
  const std::string& error_of(const Point& point) const {
    return series_->errors.at({point.visit, point.lane});
  }
  double score_of(double value) const { return sign() * std::log(value); }
  double value_of(double score) const { return std::exp(std::min(sign() * score, 700.0)); }

  // Returns an empty span if the device never ran the case.
  std::span<const Point> history_of(std::size_t device, Lane lane) const;
  std::span<const Point> history_of(const Point& point) const {
    return history_of(point.device, point.lane);
  }

  std::vector<Point> points;
  // Each has the points of one device and lane from the release of memstrata that it last ran.
  std::vector<std::span<const Point>> histories;
  Scatter run_to_run;
  // What nine in ten of the group have gained since their first runs, period by period, less its
  // last value. Both are empty for a small group.
  std::vector<double> trend_times;
  std::vector<double> trend;

 private:
  double sign() const { return result().metric.higher_is_better ? 1 : -1; }
  void drop_other_releases(const std::vector<Visit>& visits);
  Scatter scatter_of_differences(double scale) const;
  void remove_trend();

  const Series* series_;
};

// Returns the last point that is not dated ahead, or else the last. Its faults still count.
inline const Track::Point& last_before_now(std::span<const Track::Point> history) {
  const auto ahead = std::ranges::find_if(history, is_ahead, &Track::Point::time);
  return ahead == history.begin() ? history.back() : ahead[-1];
}

}  // namespace memstrata::fleet
