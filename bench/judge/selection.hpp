#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "bench/judge/matching.hpp"
#include "bench/judge/run.hpp"

// The options that pick cases by their name or label: filters and tolerances.
namespace memstrata::judge {

// A regular expression in Perl's syntax, which includes POSIX's classes. With a leading "-" it
// drops what it matches. An empty text and "all" keep everything. Any number of threads may share
// one.
class Filter {
 public:
  Filter() = default;

  // `option`, such as "--filter", starts the messages. Throws UsageError if the text is no regular
  // expression or is too large.
  Filter(const std::string& text, const std::string& option);

  // Throws UsageError if matching would take too long.
  bool keeps(std::string_view name, std::string_view label) const;

  // Removes the other cases. Throws UsageError if none is left.
  void apply(Run& run) const;

 private:
  struct Pattern;

  std::shared_ptr<const Pattern> pattern_;
};

// Returns the fraction that "5%" or "5" stands for, up to 10,000%. Throws UsageError, whose message
// starts with `option`. A bare number above 0 and below 1 is refused, since it could be either.
double parse_percent(std::string_view text, std::string_view option);

// Returns how much worse than its baseline a case may be by default, as a fraction. The bandwidth
// of memory and the links have their own, which docs/compare.md gives. `of_others` holds for the
// remaining kinds of metric, such as latencies and the rates of caches.
double default_tolerance_of(const CaseResult& result, double of_others = 0.1);
double default_tolerance_of(Part part, bool is_rate, double of_others = 0.1);

// How much worse a metric may be, as a fraction.
class Tolerances {
 public:
  Tolerances() = default;

  // Each is "[TEXT=]PERCENT". Throws UsageError.
  explicit Tolerances(const std::vector<std::string>& arguments);

  // The last whose text is in the name or label counts, in any letter case; or else the last
  // without a text; or else `fallback`.
  double of(std::string_view name, std::string_view label, double fallback) const;
  double of(const CaseResult& result, double fallback) const;

  // Throws UsageError if a text fits no case, since a misspelt one must not go unseen.
  void require_cases(const CaseList& cases) const;

 private:
  struct Entry {
    std::string text;
    double fraction;
  };

  std::vector<Entry> entries_;
};

}  // namespace memstrata::judge
