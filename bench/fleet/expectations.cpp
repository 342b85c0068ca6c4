// The tests `baseline` and `missing`, which weigh what bench/judge said against the spread of the
// group.
#include <algorithm>
#include <cstring>

#include "bench/fleet/examination.hpp"

namespace memstrata::fleet {
namespace {

// The default tolerance of a link allows for noise that is not known. Where the spread of a group
// tells it, no default need be wider than 10%.
double tolerated_in_group(const Examination& examination, const judge::CaseResult& expected) {
  const double usual = std::min(judge::default_tolerance_of(expected), 0.1);
  return judge::tolerated_loss(examination.terms.tolerances.of(expected, usual));
}

Finding baseline_finding(const Examination& examination, std::size_t device,
                         const LastChecks::Dated& dated) {
  const CaseCheck& check = dated.check;
  const auto series = examination.group.find_series(check.found_key, check.expected->metric);
  const auto history = series ? examination.tracks[*series].history_of(device, check.lane)
                              : std::span<const Point>();
  const auto point = std::ranges::find(history, dated.time, &Point::time);
  if (!check.measured || point == history.end() || point->failed()) {
    return {.device = device,
            .result = check.expected,
            .test = Test::missing,
            .time = dated.time,
            .message = check.cause};
  }
  const Track& track = examination.tracks[*series];
  return loss_in(track, *point, Test::baseline,
                 track.score_of(check.wanted) - track.score_of(point->value));
}

// Returns whether the whole group is below the baseline in the finding's case, and then keeps that
// once.
bool record_shared_loss(Examination& examination, const Finding& finding,
                        const judge::CaseResult& expected, const Standing::Spread& spread) {
  const Track& track = *finding.track;
  const double wanted = track.score_of(*finding.expected);
  const double loss = wanted - spread.middle;
  double limit = tolerated_in_group(examination, expected);
  // The middle of a group is surer than one device, so the tolerance of `group` can hold. But the
  // baseline is still one device, and with fewer ranks it had more of its host.
  if (std::ranges::all_of(examination.group.baselines,
                          [](const auto& entry) { return entry.second; })) {
    const double noise = std::hypot(spread.deviation, expected.sample->noise.value_or(0));
    limit = std::min(limit, std::max(examination.tolerated_loss(track), 3 * noise));
  }
  if (loss <= limit || spread.top_decile >= wanted) return false;
  if (std::ranges::count(examination.common_losses, &track, &Finding::track) == 0) {
    examination.common_losses.push_back({.result = &track.result(),
                                         .test = Test::baseline,
                                         .loss = loss,
                                         .value = track.value_of(spread.middle),
                                         .expected = finding.expected,
                                         .track = &track});
  }
  return true;
}

// Counts the devices by the release of memstrata that they last ran.
class ReleaseCounts {
 public:
  explicit ReleaseCounts(const Examination& examination) {
    for (const std::size_t device : examination.present) {
      most_ = std::max(most_, ++users_[*examination.group.latest.at(device).release]);
    }
  }

  // A baseline stays in force when the fleet has moved on to a later release. It says nothing
  // against a device that was left behind, whose kernels may have been slower.
  bool can_explain_loss(const Release& own, const Release& of_baseline) const {
    if (own == of_baseline) return false;
    const auto users = users_.find(own);
    return strverscmp(own.version.c_str(), of_baseline.version.c_str()) < 0 ||
           users_.contains(of_baseline) || users == users_.end() || users->second < most_;
  }

 private:
  std::map<Release, std::size_t> users_;
  std::size_t most_ = 0;
};

}  // namespace

// A run that left a case out, such as a retest of other cases, does not undo an earlier run of it.
void compare_with_baseline(Examination& examination) {
  const Terms& terms = examination.terms;
  // Ranks share their host's links, so a baseline that was made for a group with fewer ranks can
  // clear this one, but not accuse it.
  const bool may_accuse = std::ranges::none_of(examination.group.baselines, [&](const auto& entry) {
    return !entry.second && terms.baselines_with_own_group.contains(entry.first);
  });
  const ReleaseCounts releases(examination);
  for (const auto& [key, last] : examination.group.checks) {
    const std::size_t device = std::get<0>(key);
    const auto counts = [&](const auto& dated) {
      return dated && terms.attendance.is_current(device, dated->time);
    };
    const auto& dated = counts(last.with_case) ? last.with_case : last.without_case;
    if (!counts(dated)) continue;
    const CaseCheck& check = dated->check;
    examination.checked.emplace(device, dated->time);
    Finding finding = baseline_finding(examination, device, *dated);
    const Standing* const standing = examination.standing_of(finding.point);
    const bool is_typical = standing != nullptr && standing->is_typical(*finding.point);
    const bool is_excused = finding.point != nullptr &&
                            releases.can_explain_loss(*examination.visit_of(*finding.point).release,
                                                      Release::of(*check.baseline));
    const bool is_shared =
        is_typical && may_accuse && !is_excused &&
        record_shared_loss(examination, finding, *check.expected, *standing->spread);
    const bool lags = standing != nullptr && standing->spread && !is_typical &&
                      finding.point->is_undisturbed() &&
                      finding.loss > tolerated_in_group(examination, *check.expected);
    const judge::Answer answer =
        lags && check.answer == judge::Answer::pass ? judge::Answer::regression : check.answer;
    if (answer == judge::Answer::pass || is_shared) {
      examination.judged.insert(device);
    } else if (is_excused) {
      examination.doubt(Reason::other_release, std::move(finding));
    } else if (answer == judge::Answer::regression && may_accuse && !is_typical) {
      examination.accuse(std::move(finding));
    } else {
      if (is_typical) finding.message = "within the spread of its group";
      examination.doubt(Reason::baseline, std::move(finding));
    }
  }
}

}  // namespace memstrata::fleet
