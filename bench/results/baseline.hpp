#pragma once

#include <map>
#include <string>
#include <vector>

#include "bench/results/results.hpp"

namespace memstrata {

// For each case of a baseline, the case of the run that stands for it: the one of the same name, or
// else the first whose files have the same contents. bench/analysis has this rule too, and
// tests/bench/results/matching.json holds both to it.
std::map<std::string, std::string> match_cases(const std::vector<std::string>& baseline,
                                               const std::vector<std::string>& run);

// The figures of an earlier result file, as a site's baseline.
class Baseline {
 public:
  // Throws UsageError unless it is a result file with a case that passed.
  Baseline(const std::string& path, double tolerance);

  // A line for each kind of device among the ranks that is not the baseline's.
  std::vector<std::string> warnings(const std::vector<Rank>& rank_list,
                                    const std::string& backend) const;

  // An object for each case and rank whose figure is too bad, or missing. Its `text` says it all.
  Json misses(const Results& results, const std::vector<Rank>& rank_list) const;

  // A line for each miss, or one that says that there is none.
  std::string summary(const Json& misses) const;

 private:
  struct Expected {
    std::string figure;
    double value = 0;
  };

  void read(const Json& document);
  std::string why_other_sizes(const Machine& machine) const;

  std::string path_;
  double tolerance_;
  std::string device_name_;
  std::string backend_;
  std::int64_t memory_bytes_ = 0;
  std::map<std::string, Expected> cases_;
};

}  // namespace memstrata
