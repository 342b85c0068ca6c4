#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/family/family.hpp"

// What --advise does: it measures the cases that an adviser chooses, and reports what that
// concludes.
namespace memstrata {

struct Candidate {
  std::string family;
  std::string name;
  Point point;
  std::vector<Counters> repetitions;  // none if it did not pass
  std::string why_not;
};

struct Ranking {
  struct Entry {
    int place = 0;  // which ties share
    std::string choice;
    std::string name;  // of the case
    double seconds = 0;
    double least_seconds = 0;
    double most_seconds = 0;
    double gain = 1;  // over the baseline
    double prepare_seconds = 0;
    std::optional<double> passes_to_pay;  // none unless it is surely faster than the baseline
    bool disturbed = false;
  };

  std::string subject;
  std::string baseline;
  std::vector<Entry> entries;  // fastest first
};

struct Advice {
  std::vector<Ranking> rankings;
  std::vector<std::string> notes;
  std::string recommendation;
  std::function<std::string()> file;  // for --advise-out; empty if nothing can be recommended
};

struct Adviser {
  const char* help;
  const char* out_help;

  // The families and values to measure, as on the command line. `words` are the user's own.
  // Throws UsageError.
  std::vector<std::string> (*choose)(const std::string& path,
                                     const std::vector<std::string>& words);

  Advice (*conclude)(std::vector<Candidate> candidates, const Setup& setup);
};

// The first that any family has, or null.
inline const Adviser* adviser_of(const std::vector<Family>& families) {
  for (const Family& family : families) {
    if (family.adviser != nullptr) return family.adviser;
  }
  return nullptr;
}

}  // namespace memstrata
