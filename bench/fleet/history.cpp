// The tests `step` and `drift`, which compare each device, and each group, with its own past.
#include <algorithm>

#include "bench/fleet/examination.hpp"

namespace memstrata::fleet {
namespace {

// A common loss must be this many times what the noise of one host leaves in the median of all.
constexpr double common_loss_deviations = 6;

// These are the limits of the tests in one case.
struct PastLimits {
  double deviation;
  double least_score;
  double least_loss;
};

Test test_of(const ChangePoint& change) { return change.is_step ? Test::step : Test::drift; }

void compare_with_own_past(Examination& examination, const Track& track,
                           std::span<const Point> history, const PastLimits& limits) {
  std::vector<const Point*> points;
  std::vector<double> times;
  std::vector<double> beside_group;
  std::vector<double> own;
  for (const Point& point : history) {
    if (!point.is_undisturbed()) continue;
    points.push_back(&point);
    times.push_back(point.time);
    beside_group.push_back(point.score);
    own.push_back(track.score_of(point.value));
  }
  if (points.size() < least_runs || !examination.is_current(*points.back())) return;
  examination.judged.insert(points.back()->device);
  const auto lasting_loss = [&](const std::vector<double>& scores) -> std::optional<ChangePoint> {
    const ChangePoint change = find_change_point(times, scores, limits.deviation);
    const double loss = change.level_before - scores.back();
    // The last run of a device that has recovered must not pass for its old loss.
    const double recovered = std::min(change.size / 2, 1.5 * limits.least_score * limits.deviation);
    const bool lost =
        change.score > limits.least_score && loss > std::max(limits.least_loss, recovered);
    return lost ? std::optional(change) : std::nullopt;
  };
  // It must have lost both beside its group and in its own values.
  const auto change = lasting_loss(beside_group) ? lasting_loss(own) : std::nullopt;
  if (!change) return;
  Finding finding =
      loss_in(track, *points.back(), test_of(*change), change->level_before - own.back());
  finding.since = times[change->index];
  finding.earlier = points[change->index - (change->is_step ? 1 : 0)];
  examination.accuse(std::move(finding));
}

void find_common_loss(Examination& examination, const Track& track, double deviation) {
  if (track.trend.size() < 2) return;
  const auto hosts =
      static_cast<double>(examination.terms.fleet.hosts_of(examination.group).size());
  const double error = deviation / std::sqrt(hosts);
  // The trend ends at 0, so the level before a change is the loss.
  const ChangePoint change = track.trend.size() < least_runs
                                 ? ChangePoint{.index = 1, .level_before = track.trend.front()}
                                 : find_change_point(track.trend_times, track.trend, deviation);
  if (change.level_before <=
      std::max(examination.tolerated_loss(track), common_loss_deviations * error))
    return;
  const Point& example = *std::ranges::find_if(track.points, &Point::is_undisturbed);
  Finding& loss = examination.common_losses.emplace_back(
      loss_in(track, example, test_of(change), change.level_before));
  loss.since = track.trend_times[change.index];
}

}  // namespace

void compare_with_past(Examination& examination) {
  std::vector<Scatter> scatters;
  scatters.reserve(examination.tracks.size());
  for (const Track& track : examination.tracks) scatters.push_back(track.run_to_run);
  const double usual = usual_deviation(scatters);
  for (const Track& track : examination.tracks) {
    const double deviation = track.run_to_run.trusted(usual);
    const PastLimits limits{deviation, track.run_to_run.critical(examination.terms.readings),
                            std::max(examination.tolerated_loss(track), 3 * deviation)};
    for (const auto history : track.histories)
      compare_with_own_past(examination, track, history, limits);
    find_common_loss(examination, track, deviation);
  }
}

}  // namespace memstrata::fleet
