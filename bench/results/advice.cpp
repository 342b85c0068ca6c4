#include "bench/results/advice.hpp"

namespace memstrata {

std::vector<Candidate> candidates_of(const Results& results) {
  std::vector<Candidate> candidates;
  for (const Case& one : results.cases) {
    Candidate candidate{one.family->name, one.name, one.point};
    for (const Row& row : results.rows[one.index]) {
      if (row.status != Status::passed) {
        candidate.why_not = (row.status == Status::failed ? "FAILED: " : "") + row.message;
      } else if (row.statistic.empty()) {
        candidate.repetitions.push_back(row.counters);
      }
    }
    candidates.push_back(std::move(candidate));
  }
  return candidates;
}

Json describe_advice(const Advice& advice) {
  Json rankings = Json::array();
  for (const Ranking& ranking : advice.rankings) {
    Json entries = Json::array();
    for (const Ranking::Entry& entry : ranking.entries) {
      entries.push_back({{"place", entry.place},
                         {"choice", entry.choice},
                         {"name", entry.name},
                         {"seconds", entry.seconds},
                         {"least_seconds", entry.least_seconds},
                         {"most_seconds", entry.most_seconds},
                         {"gain", entry.gain},
                         {"prepare_seconds", entry.prepare_seconds},
                         {"disturbed", entry.disturbed}});
      if (entry.passes_to_pay) entries.back()["passes_to_pay"] = *entry.passes_to_pay;
    }
    rankings.push_back(
        {{"subject", ranking.subject}, {"baseline", ranking.baseline}, {"entries", entries}});
  }
  return {
      {"rankings", rankings}, {"notes", advice.notes}, {"recommendation", advice.recommendation}};
}

}  // namespace memstrata
