#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bench/judge/baseline.hpp"
#include "bench/judge/matching.hpp"
#include "bench/judge/verdict.hpp"
#include "core/base/log.hpp"

namespace memstrata::compare {

// A case of the baseline, and the case of the run that stands for it.
struct Pair {
  const judge::CaseResult* before;
  const judge::CaseResult* after;
  judge::Judgement judgement;
  double tolerance;
  std::optional<int> rank;  // It is set if this rank is judged in place of the median of all.
  std::optional<int> rank_before = std::nullopt;  // This rank of the baseline then stands for it.

  judge::LinedUp row() const { return {before, after}; }
  const std::string& label() const { return before->label.empty() ? after->label : before->label; }
  const std::optional<judge::Sample>& sample_before() const {
    return before->sample_of(rank_before);
  }
  const std::optional<judge::Sample>& sample_after() const { return after->sample_of(rank); }
  std::string verdict() const;

  // Absent if a metric is not credible, though the judgement then has a ratio.
  std::optional<double> trusted_ratio() const;

  // Whether both sides ran once, so that nothing is known of the noise.
  bool lacks_noise() const {
    return judgement.change == judge::Change::unsure && !judgement.interval;
  }

  // Whether it has a ratio, and that is within the tolerance.
  bool is_within_tolerance() const;

  // Whether a side skipped it, and it did not fail in the run.
  bool is_skipped() const;
};

// One run against the baseline, case by case. It points into both.
struct Comparison {
  Comparison(const judge::Run& first, const judge::Run& second, const judge::BaselineRules& rules,
             bool matches_roles);

  // Returns whatever is doubtful about the pair, and the sizes in which it differs.
  std::string notes(const Pair& pair) const;

  const judge::Run& baseline;
  const judge::Run& run;
  bool by_role;
  std::vector<Pair> pairs;
  judge::CaseList only_in_baseline;
  judge::CaseList only_in_run;
};

// Whether check_health finds a fault of the run's node.
bool shows_fault(const Comparison& comparison);

// Does the work of --fail-on-regression: checks each run as bench --expect would, prints what does
// not pass, and returns the exit code.
int run_gate(const std::vector<Comparison>& comparisons, const judge::BaselineRules& rules,
             const Log& log);

// Does the same for profiles, in which a row may come or go.
int run_profile_gate(const std::vector<Comparison>& comparisons, const Log& log);

}  // namespace memstrata::compare
