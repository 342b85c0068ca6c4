#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bench/fleet/hardware.hpp"
#include "bench/fleet/series.hpp"
#include "bench/judge/baseline.hpp"

// Chooses the baseline for each rank of a run, and keeps what bench/judge says against it.
namespace memstrata::fleet {

// How one device did in one case of its baseline. Unlike judge::Check, it outlives the run.
struct CaseCheck {
  const judge::Run* baseline = nullptr;
  const judge::CaseResult* expected = nullptr;
  std::string found_key;  // This is the key of the run's series, or empty if it lacks the case.
  Lane lane;
  judge::Answer answer = judge::Answer::pass;
  std::optional<double> measured;
  double wanted = 0;  // This is the baseline's value.
  std::string cause;
};

struct MemberChecks {
  const judge::Run* baseline = nullptr;  // It is null if none is comparable.
  bool same_ranks = false;               // The baseline had as many ranks on a host.
  std::string obstacle;  // It says why the one of the rank's model is not comparable.
  std::vector<CaseCheck> cases;
};

class Baselines {
 public:
  // Throws UsageError if a file cannot serve as a baseline.
  Baselines(const std::vector<std::string>& paths, const judge::Tolerances& tolerances);

  const std::vector<judge::Run>& runs() const { return runs_; }

  // Returns the baselines of the kind's model and backend, whether comparable or not.
  std::vector<const judge::Run*> of_model(const Kind& kind) const;

  // Returns an entry for each member. Any number of threads may call this at once.
  std::vector<MemberChecks> check(const judge::Run& run, const Members& members) const;

 private:
  MemberChecks choose_for(const judge::Setup& setup, const judge::Run& run) const;

  std::vector<judge::Run> runs_;
  std::vector<judge::Setup> setups_;  // Each is that of a baseline's rank 0.
  judge::BaselineRules rules_;
};

}  // namespace memstrata::fleet
