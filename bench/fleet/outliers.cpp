#include "bench/fleet/outliers.hpp"

#include <algorithm>
#include <numbers>
#include <utility>

#include "core/base/statistics.hpp"

namespace memstrata::fleet {
namespace {

// No outlier excuses a device that is slower by this factor in two readings.
constexpr double farthest_outlier = 1.5;
// In this share of sound fleets, the outliers of one case may pass for a fault in one comparison.
// Several readings must also agree in size, which their combined chance leaves out.
constexpr double accepted_chance_alone = 0.001;
constexpr double accepted_chance_together = 0.01;
// A loss is weighed with at most this many cases of its part, over at most this many runs.
constexpr std::size_t most_cases_weighed = 3;
constexpr std::size_t most_runs_weighed = 8;
// Normal noise puts this share of its values more than three standard deviations below the mean.
constexpr double normal_share_beyond_3 = 0.00135;
constexpr double spike_deviations = 5;
// A link that varies by more than this follows the load of its host.
constexpr double steady_link_deviation = 0.03;

// Adds the runs that were much slower than the one before and the one after.
void add_spikes(const Track& track, std::vector<double>& sizes, std::size_t& readings) {
  for (const auto history : track.histories) {
    for (std::size_t run = 1; run + 1 < history.size(); ++run) {
      if (!std::ranges::all_of(history.subspan(run - 1, 3), &Point::is_undisturbed)) continue;
      ++readings;
      const double size =
          std::min(history[run - 1].score, history[run + 1].score) - history[run].score;
      if (size > spike_deviations * track.run_to_run.deviation) sizes.push_back(size);
    }
  }
}

// Counts the changes from run to run that exceed three standard deviations, and all of them.
void count_jumps(const Track& track, std::size_t& jumps, std::size_t& changes) {
  const double limit = 3 * std::numbers::sqrt2 * track.run_to_run.trusted(0);
  for (const auto history : track.histories) {
    for (std::size_t run = 1; run < history.size(); ++run) {
      if (!history[run - 1].is_undisturbed() || !history[run].is_undisturbed()) continue;
      ++changes;
      if (std::abs(history[run].score - history[run - 1].score) > limit) ++jumps;
    }
  }
}

// Whether so many values in so many tails are clearly more than normal noise puts there.
bool exceeds_normal(std::size_t count, std::size_t tails) {
  const double normal = normal_share_beyond_3 * static_cast<double>(tails);
  return static_cast<double>(count) > normal + 3 * std::sqrt(normal) + 3;
}

}  // namespace

OutlierScreen::OutlierScreen(const Examination& examination) : examination_(examination) {
  for (const Standing& standing : examination.standings) {
    const PartAndMetric part = part_of(*standing.track);
    for (const Point* point : standing.points) {
      if (!examination.is_current(*point)) continue;
      by_device_[{point->device, part}].push_back({&standing, point});
      if (point->peer != Reading::no_peer)
        by_device_[{point->peer, part}].push_back({&standing, point});
    }
  }
  for (auto& [key, readings] : by_device_)
    std::ranges::stable_sort(readings, std::greater(), &Last::loss);
}

OutlierScreen::PartAndMetric OutlierScreen::part_of(const Track& track) {
  return {track.result().part, track.result().metric.counter};
}

std::span<const OutlierScreen::Last> OutlierScreen::readings_of(const Track& track,
                                                                std::size_t device) const {
  const auto found = by_device_.find({device, part_of(track)});
  return found == by_device_.end() ? std::span<const Last>() : found->second;
}

// Returns the greatest loss among the device's other readings of the same part.
std::optional<double> OutlierScreen::worst_other(const Track& track, const Point& point) const {
  std::optional<double> worst;
  for (const std::size_t device : {point.device, std::size_t{point.peer}}) {
    const auto readings = readings_of(track, device);
    const auto other =
        std::ranges::find_if(readings, [&](const Last& last) { return last.point != &point; });
    if (other != readings.end()) worst = std::max(worst.value_or(other->loss()), other->loss());
  }
  return worst;
}

// Returns the losses that lie far beyond all others of their device's part, and counts the
// readings.
std::vector<double> OutlierScreen::lone_losses(const Standing& standing,
                                               std::size_t& readings) const {
  std::vector<double> excesses;
  for (const Point* point : standing.points) {
    const auto other = worst_other(*standing.track, *point);
    if (other && point->is_undisturbed())
      excesses.push_back(standing.middle - point->score - *other);
  }
  if (excesses.empty()) return {};
  readings += excesses.size();
  const double limit =
      std::max(median(excesses), 0.0) + 3 * scatter_of(excesses).trusted(standing.deviation);
  std::erase_if(excesses, [limit](double excess) { return excess <= limit; });
  return excesses;
}

OutlierScreen::Outliers OutlierScreen::find_outliers(PartAndMetric part) const {
  Outliers lone;
  Outliers spikes;
  for (const Standing& standing : examination_.standings) {
    if (part_of(*standing.track) != part || !standing.limit) continue;
    const std::vector<double> sizes = lone_losses(standing, lone.readings);
    lone.sizes.insert(lone.sizes.end(), sizes.begin(), sizes.end());
  }
  std::size_t jumps = 0;
  std::size_t changes = 0;
  for (const Track& track : examination_.tracks) {
    if (part_of(track) != part) continue;
    add_spikes(track, spikes.sizes, spikes.readings);
    count_jumps(track, jumps, changes);
  }
  lone.are_expected = exceeds_normal(lone.sizes.size(), lone.readings);
  spikes.are_expected = spikes.sizes.size() >= least_peers || exceeds_normal(jumps, 2 * changes);
  if (lone.are_expected) return lone;
  if (spikes.are_expected) return spikes;
  // A host's memory is always shared with its system, and has too few readings to show its
  // outliers. So has each kind of path between GPUs.
  return {.are_expected =
              part.first == judge::Part::socket_memory || part.first == judge::Part::peer_link};
}

const OutlierScreen::HostLevels& OutlierScreen::host_levels(const Standing& standing) {
  const auto [entry, is_new] = host_levels_.try_emplace(&standing);
  HostLevels& levels = entry->second;
  if (!is_new) return levels;
  std::vector<double> residuals;
  for (const auto& [host, own] : examination_.scores_by_host(standing)) {
    if (own.size() <= least_peers) continue;
    const double middle = levels.middles[host] = median(own);
    for (const double score : own) residuals.push_back(score - middle);
  }
  levels.deviation = scatter_of(residuals).trusted(0);
  return levels;
}

// `runs` is the number of last runs that are weighed, and the past is what came before them.
std::optional<OutlierScreen::Level> OutlierScreen::level_of(const Last& last, Reference reference,
                                                            std::size_t runs) {
  const Standing& standing = *last.standing;
  if (reference != Reference::past && !standing.limit) return std::nullopt;
  if (reference == Reference::group) return Level{standing.middle, standing.deviation};
  if (reference == Reference::host) {
    if (standing.track->result().part != judge::Part::link) return std::nullopt;
    const HostLevels& levels = host_levels(standing);
    const auto middle = levels.middles.find(examination_.host_of(*last.point));
    if (middle == levels.middles.end()) return std::nullopt;
    return Level{middle->second, levels.deviation};
  }
  const auto history = standing.track->history_of(*last.point);
  std::vector<double> before;
  for (const Point& point : history.first(history.size() - std::min(runs, history.size()))) {
    if (point.is_undisturbed()) before.push_back(point.score);
  }
  if (before.size() < 2) return std::nullopt;
  // The lower median keeps one fast run from raising the level.
  std::ranges::sort(before);
  return Level{before[(before.size() - 1) / 2], standing.track->run_to_run.trusted(0)};
}

// Returns the chance that noise slows the last runs of these cases so much. The first case has the
// loss in question, and only a reading that shows half of that speaks for it.
double OutlierScreen::chance_of(const std::vector<Last>& readings, Reference reference,
                                std::size_t runs, const Outliers& outliers) {
  std::vector<double> chances;
  std::optional<double> least_loss;
  for (const Last& last : readings) {
    const std::optional<Level> level = level_of(last, reference, runs);
    if (!level && !least_loss) return 1;
    if (!level) continue;
    least_loss = least_loss.value_or((level->score - last.point->score) / 2);
    const auto history = last.standing->track->history_of(*last.point);
    for (const Point& point : history.last(std::min(runs, history.size()))) {
      const double loss = level->score - point.score;
      const auto as_large =
          std::ranges::count_if(outliers.sizes, [loss](double size) { return size >= loss; });
      // The few largest may be this very reading, or other faults.
      const double seen =
          std::cmp_greater(as_large, least_peers)
              ? static_cast<double>(as_large) / static_cast<double>(outliers.readings)
              : 0;
      const bool speaks = point.is_undisturbed() && loss >= *least_loss;
      chances.push_back(speaks ? std::max(long_tail(loss / level->deviation), seen) : 1);
    }
  }
  return combined_chance(chances);
}

bool OutlierScreen::could_be_outlier(const Track& track, const Point& point) {
  const Last own{examination_.standing_of(&point), &point};
  if (own.standing == nullptr) return false;
  if (std::min(own.loss(), worst_other(track, point).value_or(0)) > std::log(farthest_outlier))
    return false;
  const auto [entry, is_new] = outliers_.try_emplace(part_of(track));
  if (is_new) entry->second = find_outliers(entry->first);
  const Outliers& outliers = entry->second;
  const Standing& standing = *own.standing;
  const bool is_unsteady =
      track.result().part == judge::Part::link && own.loss() < std::log(farthest_outlier) &&
      (standing.spread ? standing.spread->deviation : standing.deviation) > steady_link_deviation;
  if (!outliers.are_expected && !is_unsteady) return false;

  // The reading is weighed alone, and with the slowest others of the device at either end.
  std::vector<std::vector<Last>> sets{{own}};
  for (const std::size_t device : {point.device, std::size_t{point.peer}}) {
    std::vector<Last> readings{own};
    for (const Last& other : readings_of(track, device)) {
      if (other.point != &point && readings.size() < most_cases_weighed) readings.push_back(other);
    }
    if (readings.size() > 1) sets.push_back(std::move(readings));
  }
  const auto tests =
      static_cast<double>(std::max(track.histories.size(), examination_.present.size()));
  const std::size_t most_runs = std::min(track.history_of(point).size(), most_runs_weighed);
  for (const std::vector<Last>& readings : sets) {
    for (const Reference reference : {Reference::group, Reference::host, Reference::past}) {
      for (std::size_t runs = 1; runs <= most_runs; ++runs) {
        const double accepted =
            readings.size() * runs == 1 ? accepted_chance_alone : accepted_chance_together;
        if (tests * chance_of(readings, reference, runs, outliers) < accepted) return false;
      }
    }
  }
  return true;
}

}  // namespace memstrata::fleet
