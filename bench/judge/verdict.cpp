#include "bench/judge/verdict.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/log.hpp"
#include "core/base/statistics.hpp"

namespace memstrata::judge {
namespace {

// A change of this many standard deviations of the difference between two runs is not chance.
constexpr double chance_deviations = 3;
// Where no repetition comes near any of the other side, no noise excuses this factor between the
// medians, or this one between the two nearest repetitions.
constexpr double far_medians = 1.5;
constexpr double far_repetitions = 4.0 / 3;
// Rounding must not move a ratio across the edge of the tolerance.
constexpr double rounding = 1e-12;

// The logarithms of a sample, negated if lower is better. A loss is then a plain difference.
struct Merits {
  double worst, poor, median, good, best;
  double excused;  // What waiting may have cost.

  Merits(const Sample& sample, bool higher_is_better)
      : worst(higher_is_better ? std::log(sample.least) : -std::log(sample.most)),
        poor(higher_is_better ? std::log(sample.low) : -std::log(sample.high)),
        median(higher_is_better ? std::log(sample.median) : -std::log(sample.median)),
        good(higher_is_better ? std::log(sample.high) : -std::log(sample.low)),
        best(higher_is_better ? std::log(sample.most) : -std::log(sample.least)),
        excused(std::log(undisturbed_factor(sample.waited, true))) {}
};

// How the logarithm of the ratio varies from one pair of runs to the next.
struct Uncertainty {
  double deviation;
  double margin;  // Half of the interval.
};

// Repetitions share a process and a minute, so their median counts as no surer than a single one.
// The degrees of freedom are Welch's.
std::optional<Uncertainty> uncertainty_of(const Sample& first, const Sample& second,
                                          std::optional<double> assumed_noise) {
  if (!first.noise && !second.noise && !assumed_noise) return std::nullopt;
  const auto variance_of = [&](const Sample& own, const Sample& other) {
    return std::pow(own.noise.value_or(assumed_noise.value_or(other.noise.value_or(0))), 2);
  };
  const double variance = variance_of(first, second) + variance_of(second, first);
  if (variance == 0) return Uncertainty{0, 0};
  double inverse_freedom = 0;
  for (const auto& [own, other] : {std::pair(&first, &second), std::pair(&second, &first)}) {
    if (!own->noise) continue;
    // If the other side borrows this one's noise, the whole variance rests on these repetitions.
    const double share = other->noise || assumed_noise ? variance_of(*own, *other) / variance : 1;
    inverse_freedom += share * share / std::max(own->repetitions - 1, 1);
  }
  const double freedom = 1 / std::max(inverse_freedom, 1e-6);
  const double deviation = std::sqrt(variance);
  const double margin = student_t_quantile(freedom, (1 + confidence) / 2) * deviation;
  return Uncertainty{deviation, std::min(margin, 100.0)};
}

// Whether `after` is worse by more than the tolerance, and by more than noise or waiting explains.
bool is_surely_worse(const Merits& before, const Merits& after, double edge,
                     const Uncertainty& uncertainty) {
  const double excused = std::max(after.excused - before.excused, 0.0);
  const double loss = before.median - after.median - excused;
  const double gap = before.worst - after.best - excused;
  const double chance =
      std::min(chance_deviations * uncertainty.deviation, edge + uncertainty.margin);
  if (loss <= edge) return false;
  if (loss > chance) return true;
  return gap > edge && (loss >= std::log(far_medians) || gap >= std::log(far_repetitions));
}

// Returns how far the poor repetitions of `after` trail the good ones of `before`. A side that ran
// once is taken to spread as the assumed noise says, or else as the other side does.
double loss_at_worst(const Sample& before, const Sample& after, bool higher_is_better,
                     std::optional<double> assumed_noise) {
  const Merits earlier(before, higher_is_better);
  const Merits later(after, higher_is_better);
  const double above = earlier.good - earlier.median;
  const double below = later.median - later.poor;
  const double upper = before.noise ? above : assumed_noise.value_or(later.good - later.median);
  const double lower = after.noise ? below : assumed_noise.value_or(earlier.median - earlier.poor);
  const double held_back = std::max(earlier.excused - later.excused, 0.0);
  return earlier.median + upper + held_back - (later.median - lower);
}

}  // namespace

double tolerated_loss(double tolerance) { return std::log1p(tolerance) + rounding; }

int exit_code_for(Answer answer) {
  if (answer == Answer::pass) return exit_code::passed;
  return answer == Answer::regression ? exit_code::regression : exit_code::usage;
}

Answer Judgement::answer() const {
  if (change == Change::regressed || change == Change::failed) return Answer::regression;
  const bool passes =
      change == Change::improved || change == Change::same || change == Change::not_worse;
  return passes ? Answer::pass : Answer::cannot_tell;
}

Judgement judge_samples(const Sample& before, const Sample& after, bool higher_is_better,
                        const Rules& rules) {
  Judgement judgement{.change = Change::unsure, .ratio = after.median / before.median};
  const auto uncertainty = uncertainty_of(before, after, rules.assumed_noise);
  if (!uncertainty) return judgement;

  // The interval also reaches to the ratio that the runs might have had without waiting.
  const double measured = std::log(after.median) - std::log(before.median);
  const double alone = measured + std::log(undisturbed_factor(after.waited, higher_is_better) /
                                           undisturbed_factor(before.waited, higher_is_better));
  const double low = std::min(measured, alone) - uncertainty->margin;
  const double high = std::max(measured, alone) + uncertainty->margin;
  judgement.interval = Interval{std::exp(low), std::exp(high)};

  const double edge = tolerated_loss(rules.tolerance);
  const Merits first(before, higher_is_better);
  const Merits second(after, higher_is_better);
  if (is_surely_worse(first, second, edge, *uncertainty)) {
    judgement.change = Change::regressed;
  } else if (is_surely_worse(second, first, edge, *uncertainty)) {
    judgement.change = Change::improved;
  } else if (-edge <= low && high <= edge) {
    judgement.change = Change::same;
  } else if (first.median - second.median <= edge &&
             loss_at_worst(before, after, higher_is_better, rules.assumed_noise) <= 2 * edge) {
    judgement.change = Change::not_worse;
  }
  return judgement;
}

Judgement judge_cases(const CaseResult& before, const CaseResult& after, const Rules& rules,
                      std::optional<int> rank, std::optional<int> rank_before) {
  const Status status = rank ? after.ranks.at(*rank).status : after.status;
  const std::optional<Sample>& sample = after.sample_of(rank);
  const std::optional<Sample>& earlier = before.sample_of(rank_before);
  if (status == Status::failed) return {Change::failed};
  if (!earlier || !sample || before.metric.counter != after.metric.counter) {
    return {Change::not_comparable};
  }
  const double ratio = sample->median / earlier->median;
  // A case that failed on another rank has no counters that could speak against this one's metric.
  if (!before.credible() || (after.sample && !after.credible())) {
    return {Change::not_comparable, ratio};
  }
  if (before.counter("predicted") > 0 || after.counter("predicted") > 0) {
    return {Change::predicted, ratio};
  }
  return judge_samples(*earlier, *sample, after.metric.higher_is_better, rules);
}

std::string_view word_for(Change change, const Metric& metric) {
  const std::string& unit = metric.unit;
  const bool of_speed = unit.ends_with("/s") || unit == "s" || unit == "ms" || unit == "us" ||
                        unit == "ns" || unit == "cycles";
  switch (change) {
    case Change::improved:
      return of_speed ? "faster" : "better";
    case Change::regressed:
      return of_speed ? "slower" : "worse";
    case Change::same:
      return "same";
    case Change::not_worse:
      return "no regression";
    case Change::unsure:
      return "too few repetitions to tell";
    case Change::predicted:
      return "predicted";
    case Change::failed:
      return "failed";
    case Change::not_comparable:
      break;
  }
  return "not comparable";
}

PeerJudgement judge_among_peers(const Sample& own, const std::vector<Sample>& peers,
                                bool higher_is_better, double tolerance) {
  Sample typical;
  for (const auto member :
       {&Sample::least, &Sample::low, &Sample::median, &Sample::high, &Sample::most}) {
    std::vector<double> values;
    values.reserve(peers.size());
    for (const Sample& peer : peers) values.push_back(peer.*member);
    typical.*member = median(values);
  }
  PeerJudgement judgement{.answer = Answer::cannot_tell, .typical = typical.median};
  if (own.repetitions < 3) return judgement;
  const Merits part(own, higher_is_better);
  const Merits peer(typical, higher_is_better);
  const double edge = tolerated_loss(tolerance);
  if (peer.poor - part.good > edge && part.best < peer.worst) {
    judgement.answer = Answer::regression;
  } else if (peer.good - part.poor <= edge) {
    judgement.answer = Answer::pass;
  }
  return judgement;
}

}  // namespace memstrata::judge
