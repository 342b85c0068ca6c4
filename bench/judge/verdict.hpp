#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "bench/judge/run.hpp"
#include "bench/judge/sample.hpp"

// Decides "is it slower?" for every program. docs/compare.md states the rule.
namespace memstrata::judge {

// Of several answers, the greatest stands for all.
enum class Answer { pass, cannot_tell, regression };

// Returns 0, 2 or 3.
int exit_code_for(Answer answer);

enum class Change {
  improved,
  regressed,
  same,       // The whole interval lies within the tolerance.
  not_worse,  // It passes, though the interval reaches across an edge of the tolerance.
  unsure,
  predicted,
  failed,
  not_comparable,
};

inline constexpr double confidence = 0.95;

struct Rules {
  double tolerance = 0;  // Ratios from 1 / (1 + tolerance) to 1 + tolerance count as the same.
  // The relative standard deviation of a side that ran once. By default that side is taken to be as
  // noisy as the other, and nothing is decided if both ran once.
  std::optional<double> assumed_noise = std::nullopt;
};

// Returns the logarithm of the factor by which a metric may be worse within a tolerance.
double tolerated_loss(double tolerance);

struct Interval {
  double low = 0;
  double high = 0;
};

struct Judgement {
  Change change = Change::unsure;
  std::optional<double> ratio = std::nullopt;       // It divides the later median by the earlier.
  std::optional<Interval> interval = std::nullopt;  // This is the ratio's confidence interval.

  Answer answer() const;
};

Judgement judge_samples(const Sample& before, const Sample& after, bool higher_is_better,
                        const Rules& rules);

// Also tells cases that failed, were predicted, or have no credible metric in common. With `rank`,
// that rank of `after` is judged in place of the median of all, and `rank_before` does the same
// for `before`.
Judgement judge_cases(const CaseResult& before, const CaseResult& after, const Rules& rules,
                      std::optional<int> rank = std::nullopt,
                      std::optional<int> rank_before = std::nullopt);

// Returns the word of bench-compare, such as "slower" or "too few repetitions to tell".
std::string_view word_for(Change change, const Metric& metric);

struct PeerJudgement {
  Answer answer = Answer::cannot_tell;
  double typical = 0;  // The median of the peers' medians.
};

// Compares one part's repetitions with those of at least one comparable part. It has regressed if,
// without the fastest and slowest fifth, it trails the typical peer by more than the tolerance
// throughout, and if no repetition reaches the peer's. It passes if it never trails by that much.
// With fewer than three repetitions nothing is decided.
PeerJudgement judge_among_peers(const Sample& own, const std::vector<Sample>& peers,
                                bool higher_is_better, double tolerance);

}  // namespace memstrata::judge
