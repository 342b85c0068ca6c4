// The test `group`, which compares each device's last readings with those of comparable devices.
#include <algorithm>

#include "bench/fleet/examination.hpp"
#include "core/base/statistics.hpp"

namespace memstrata::fleet {
namespace {

using Points = std::vector<const Point*>;

constexpr double least_cluster_ratio = 1.25;
// Sound hosts have given the same link 39 to 56 GB/s.
constexpr double widest_ratio_of_hosts = 1.5;

std::vector<double> scores_of(const Points& points) {
  std::vector<double> scores;
  scores.reserve(points.size());
  for (const Point* point : points) scores.push_back(point->score);
  return scores;
}

double chance_of(const Examination& examination, const Scatter& scatter, double usual) {
  return scatter.critical(examination.terms.latest_readings) * scatter.trusted(usual);
}

// The devices of a few hosts do not show how far sound ones can differ.
double tolerated_among(const Examination& examination, const Track& track, std::size_t hosts) {
  return examination.tolerated_loss(track, hosts < least_hosts_in_common
                                               ? judge::default_tolerance_of(track.result())
                                               : default_tolerance);
}

// A slot that is slow in nearly every host, such as one of x8, was built so, and its devices are
// compared only with each other.
std::vector<Points> split_by_slot(const Examination& examination, const Track& track) {
  const Terms& terms = examination.terms;
  PointsBySlot slots = last_readings_by_slot(track, terms.fleet, terms.attendance);
  std::size_t hosts = 0;
  for (const auto& [slot, points] : slots) hosts = std::max(hosts, examination.count_hosts(points));
  const auto slow =
      losses_of_slots(slots, terms.attendance, tolerated_among(examination, track, hosts));
  std::vector<Points> sets(1);
  for (auto& [slot, points] : slots) {
    if (slow.contains(slot) || track.series().by_slot) {
      sets.push_back(std::move(points));
    } else {
      sets.front().insert(sets.front().end(), points.begin(), points.end());
    }
  }
  std::ranges::sort(sets.front());
  std::erase(sets, Points());
  return sets;
}

// The set with the most devices is first.
std::vector<Points> split_by_release(const Examination& examination, const Points& points) {
  std::map<Release, Points> releases;
  for (const Point* point : points)
    releases[*examination.visit_of(*point).release].push_back(point);
  std::vector<Points> sets;
  sets.reserve(releases.size());
  for (auto& [release, own] : releases) sets.push_back(std::move(own));
  std::ranges::stable_sort(sets, std::greater(), [](const Points& own) { return own.size(); });
  return sets;
}

// A few fast devices, a small gain, or a slow device that every host has, must not accuse the rest.
bool sets_the_standard(const Examination& examination, const Cluster& faster,
                       const Points& points) {
  Points slower = points;
  std::erase_if(slower, [&](const Point* point) { return point->score >= faster.least; });
  const std::size_t hosts = examination.count_hosts(points);
  const std::size_t spared = hosts - examination.count_hosts(slower);
  return faster.gap > std::log(least_cluster_ratio) && spared >= least_peers && 3 * spared >= hosts;
}

// The links of one host are alike, so eight of them say no more of how hosts differ than one does.
void allow_for_hosts(const Examination& examination, Standing& standing) {
  std::map<std::string_view, double> middles;
  std::vector<double> scores;
  for (const auto& [host, own] : examination.scores_by_host(standing)) {
    middles[host] = scores.emplace_back(median(own));
  }
  if (scores.size() == standing.points.size()) return;
  const double limit = std::min(chance_of(examination, scatter_of(scores), standing.deviation),
                                std::log(widest_ratio_of_hosts));
  for (const Point* point : standing.points) {
    const double middle = middles.at(examination.host_of(*point));
    const double loss_of_host = standing.middle - middle;
    if (loss_of_host > *standing.limit / 2 && loss_of_host <= limit &&
        middle - point->score <= *standing.limit) {
      standing.explained.insert(point);
    }
  }
}

// Other cases or a baseline can show that a slot is slow, where too few hosts ran this case in it.
void allow_for_slots(const Examination& examination, Standing& standing) {
  PointsBySlot slots;
  for (const Point* point : standing.points)
    slots[examination.visit_of(*point).slot].push_back(point);
  for (const auto& [slot, points] : slots) {
    const double loss = examination.terms.slow_slots.loss_of(examination.group.kind,
                                                             standing.track->result().part, slot);
    const bool stands_for_itself =
        is_known_slot(slot) &&
        (slots.size() == 1 || examination.count_hosts(points) >= least_peers);
    if (loss == 0 || stands_for_itself) continue;
    for (const Point* point : points) {
      if (standing.middle - loss - point->score <= *standing.limit)
        standing.explained.insert(point);
    }
  }
}

// Returns the noise of all the group's PCIe links together. The gap to a slower cluster is no
// noise.
double deviation_of_links(const Examination& examination, double usual) {
  std::vector<Scatter> scatters;
  for (const Standing& standing : examination.standings) {
    if (standing.track->result().part != judge::Part::link) continue;
    const std::vector<double> scores = scores_of(standing.points);
    const auto faster = upper_cluster(scores, usual, examination.terms.latest_readings);
    scatters.push_back(faster ? faster->scatter : scatter_of(scores));
  }
  return pooled_deviation(scatters);
}

// `usual` is the usual deviation of the group's cases.
void set_limits(const Examination& examination, double usual, Standing& standing) {
  const std::vector<double> scores = scores_of(standing.points);
  standing.middle = median(scores);
  if (scores.size() < least_peers) return;
  const std::size_t hosts = examination.count_hosts(standing.points);
  const Track& track = *standing.track;
  standing.tolerated = tolerated_among(examination, track, hosts);
  Scatter scatter = scatter_of(scores);
  const auto faster = upper_cluster(scores, usual, examination.terms.latest_readings);
  if (hosts >= least_hosts_in_common) {
    const Scatter& own = faster ? faster->scatter : scatter;
    standing.spread = {faster ? faster->middle : standing.middle, own.trusted(usual),
                       std::max(chance_of(examination, own, usual), standing.tolerated),
                       quantile(scores, 0.9)};
  }
  if (faster && sets_the_standard(examination, *faster, standing.points)) {
    standing.middle = faster->middle;
    scatter = faster->scatter;
  }
  standing.deviation = scatter.trusted(usual);
  standing.limit = std::max(chance_of(examination, scatter, usual), standing.tolerated);
  if (track.result().part == judge::Part::link) allow_for_hosts(examination, standing);
  allow_for_slots(examination, standing);
}

void compare_in_case(Examination& examination, const Standing& standing) {
  for (const Point* point : standing.points) {
    if (!examination.is_current(*point)) continue;
    const double loss = standing.middle - point->score;
    const double excused = std::log(judge::undisturbed_factor(point->waited, true));
    if (loss <= *standing.limit || standing.explained.contains(point)) {
      examination.judged.insert(point->device);
    } else if (Finding finding = loss_in(*standing.track, *point, Test::group, loss);
               loss - excused <= *standing.limit) {
      examination.doubt(Reason::disturbed, std::move(finding));
    } else {
      examination.accuse(std::move(finding));
    }
  }
}

// Devices that ran otherwise than those of the standing can clear these points, but not accuse
// them.
void compare_with_others(Examination& examination, const Track& track, const Points& points,
                         const Standing& others, Reason reason) {
  for (const Point* point : points) {
    if (!others.limit || !examination.is_current(*point)) continue;
    const double loss = others.middle - point->score;
    if (loss > *others.limit && !others.explained.contains(point)) {
      examination.doubt(reason, loss_in(track, *point, Test::group, loss));
    } else if (reason == Reason::other_release) {
      examination.judged.insert(point->device);
    }
  }
}

// The mean loss over the cases of one part shows what the noise of each case hides.
void compare_in_part(Examination& examination, const std::vector<const Standing*>& standings) {
  struct Tally {
    double total = 0;  // It sums the losses, each as a share of its case's limit.
    std::size_t cases = 0;
    const Track* last_case = nullptr;
    double worst_loss = 0;
    const Standing* worst_case = nullptr;  // It is null if every loss is within the tolerance.
    const Point* worst_point = nullptr;
  };
  std::map<std::size_t, Tally> tallies;
  std::map<const Track*, std::size_t> readings;
  for (const Standing* standing : standings) {
    readings[standing->track] += standing->points.size();
    for (const Point* point : standing->points) tallies.try_emplace(point->device);
  }
  // A case that too few have would keep the others from being judged.
  std::erase_if(readings, [&](const auto& entry) { return 2 * entry.second <= tallies.size(); });
  if (readings.size() < 2) return;
  for (const Standing* standing : standings) {
    if (!readings.contains(standing->track)) continue;
    for (const Point* point : standing->points) {
      Tally& tally = tallies[point->device];
      if (!examination.is_current(*point) || !point->is_undisturbed() ||
          tally.last_case == standing->track)
        continue;
      const double loss = standing->explained.contains(point) ? 0 : standing->middle - point->score;
      tally.total += loss / *standing->limit;
      ++tally.cases;
      tally.last_case = standing->track;
      if (loss > std::max(tally.worst_loss, standing->tolerated)) {
        tally = {tally.total, tally.cases, tally.last_case, loss, standing, point};
      }
    }
  }
  std::erase_if(tallies, [&](const auto& entry) { return entry.second.cases < readings.size(); });
  if (tallies.size() < 2 * least_peers) return;
  std::vector<double> totals;
  totals.reserve(tallies.size());
  for (const auto& [device, tally] : tallies) totals.push_back(tally.total);
  // Faster devices have a loss below 0, so the median is not exactly 0.
  const double limit = median(totals) + chance_of(examination, scatter_of(totals), 0);
  for (const auto& [device, tally] : tallies) {
    // A loss beyond the limit of its own case has been reported already.
    const Standing* worst = tally.worst_case;
    if (tally.total <= limit || worst == nullptr || tally.worst_loss > *worst->limit) continue;
    examination.accuse(loss_in(*worst->track, *tally.worst_point, Test::group, tally.worst_loss));
  }
}

}  // namespace

void compare_with_peers(Examination& examination) {
  // These hold the devices of all releases, beside those whose release has too few hosts.
  std::vector<std::pair<Standing, Points>> mixed;
  std::vector<Scatter> scatters;
  for (const Track& track : examination.tracks) {
    for (const Points& points : split_by_slot(examination, track)) {
      const std::vector<Points> releases = split_by_release(examination, points);
      for (const Points& own : releases) {
        for (const Point* point : own)
          examination.standing_index[point] = examination.standings.size();
        examination.standings.push_back({&track, own});
        scatters.push_back(scatter_of(scores_of(own)));
        if (releases.size() > 1 && examination.count_hosts(own) < least_hosts_in_common) {
          mixed.emplace_back(Standing{&track, points}, own);
        }
      }
    }
  }
  // Links are far noisier than the usual case, so a few that agree by luck are held to all links.
  const double usual = usual_deviation(scatters);
  const double of_link = deviation_of_links(examination, usual);
  const auto usual_for = [&](const Standing& standing) {
    return standing.track->result().part == judge::Part::link ? std::max(usual, of_link) : usual;
  };
  for (Standing& standing : examination.standings)
    set_limits(examination, usual_for(standing), standing);
  if (examination.terms.fleet.is_one_judged_run()) {
    examination.judged.insert(examination.present.begin(), examination.present.end());
    return;
  }
  for (auto& [all, few] : mixed) {
    set_limits(examination, usual_for(all), all);
    compare_with_others(examination, *all.track, few, all, Reason::other_release);
    // What all releases together have cleared, its own few hosts cannot accuse.
    for (const Point* point : few) {
      if (all.limit && all.middle - point->score <= *all.limit)
        examination.standings[examination.standing_index.at(point)].explained.insert(point);
    }
  }
  std::map<std::pair<judge::Part, bool>, std::vector<const Standing*>> by_part;
  for (const Standing& standing : examination.standings) {
    if (!standing.limit) continue;
    compare_in_case(examination, standing);
    const Track& track = *standing.track;
    by_part[{track.result().part, track.series().key.ends_with(soak_mark)}].push_back(&standing);
  }
  for (const auto& [part, standings] : by_part) compare_in_part(examination, standings);
}

void compare_with_larger_group(Examination& small, const Examination& large) {
  // Of several standings of a case, as for slots or releases, the slowest is the fairest.
  std::map<std::string_view, const Standing*> by_key;
  for (const Standing& standing : large.standings) {
    if (!standing.limit) continue;
    const Standing*& slowest =
        by_key.try_emplace(standing.track->series().key, &standing).first->second;
    if (standing.middle < slowest->middle) slowest = &standing;
  }
  for (const Standing& standing : small.standings) {
    const auto others = by_key.find(standing.track->series().key);
    if (others == by_key.end()) continue;
    compare_with_others(small, *standing.track, standing.points, *others->second,
                        Reason::other_setup);
  }
}

}  // namespace memstrata::fleet
