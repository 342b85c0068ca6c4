#pragma once

#include <map>
#include <string>
#include <vector>

#include "bench/plan/case.hpp"
#include "bench/results/context.hpp"

namespace memstrata {

// The figures of an earlier result file, as a site's baseline.
class Expectation {
 public:
  // Throws UsageError unless it is a result file with a case that passed.
  Expectation(const std::string& path, double tolerance);

  // A line for each kind of device in the roster that is not the baseline's.
  std::string warnings(const std::vector<Rank>& roster, const std::string& backend) const;

  // An object for each case and rank whose figure is too bad, or missing. Its `text` says it all.
  Json misses(const std::vector<Row>& rows, const std::vector<Rank>& roster) const;

  std::size_t size() const { return cases_.size(); }

 private:
  struct Expected {
    std::string figure;
    double value = 0;
  };

  void read(const Json& document);

  std::string path_;
  double tolerance_;
  std::string device_name_;
  std::string backend_;
  std::map<std::string, Expected> cases_;
};

}  // namespace memstrata
