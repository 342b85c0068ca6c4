#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "bench/judge/verdict.hpp"

namespace memstrata {

// How one rank did in one case of the baseline.
struct Finding {
  std::string baseline_case;
  int rank = 0;
  judge::Answer answer = judge::Answer::pass;
  std::string run_case;  // This is the case that stands for it, if that has a metric to compare.
  std::string host;
  std::string counter;
  double expected = 0;
  std::optional<double> measured;
  std::string text;  // This names the case and the rank, and says what is wrong.
  // If the first measurement did not pass and a later one did, this is the later one's metric.
  std::optional<double> passing_retry;
  // Several GPUs can be held against one case of the baseline. This names the run's case, whether
  // or not it has a metric, and is empty if there is none.
  std::string found_case;
};

// A run's findings, the worst first.
struct Findings {
  std::vector<Finding> list;

  // Returns the run's cases that did not pass but had a metric, and so could do better next time.
  std::set<std::string> cases_to_retry() const;

  // Takes in another measurement of the `retried` cases. A fault stays while a disturbance passes,
  // so a finding remains a regression only if every measurement was one.
  void confirm(const std::set<std::string>& retried, const Findings& again);

  // Returns the finding of the run's case on rank 0, or null if the case was not compared.
  const Finding* of(const std::string& run_case) const;
};

}  // namespace memstrata
