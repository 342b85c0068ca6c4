#include "bench/fleet/baselines.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bench/judge/reading.hpp"
#include "core/base/errors.hpp"
#include "core/base/text.hpp"

namespace memstrata::fleet {
namespace {

CaseCheck kept_check(const judge::Check& check, const judge::Run& baseline, const judge::Run& run) {
  CaseCheck kept{.baseline = &baseline,
                 .expected = check.expected,
                 .found_key = check.found == nullptr ? "" : series_key(*check.found, run),
                 .lane = lane_of(check.found == nullptr ? *check.expected : *check.found),
                 .answer = check.answer,
                 .measured = check.measured,
                 .wanted = check.expected_value(),
                 .cause = check.cause};
  // A job that ends early, as at its time limit, lacks cases through no fault of the node, and says
  // nothing against what an earlier run measured.
  if (!check.measured && !run.complete()) {
    kept.answer = judge::Answer::cannot_tell;
    kept.found_key.clear();
  }
  return kept;
}

// An older release lacks the cases that were added since. A GPU copies to another peer if its usual
// one has lost peer access, and check_health names that one.
void excuse_absence(const judge::Run& run, CaseCheck& check) {
  const bool other_release = Release::of(run) != Release::of(*check.baseline);
  if (other_release) check.cause += "; another release of memstrata made the baseline";
  if (other_release || check.expected->peer) check.answer = judge::Answer::cannot_tell;
}

}  // namespace

Baselines::Baselines(const std::vector<std::string>& paths, const judge::Tolerances& tolerances)
    : rules_{.tolerances = tolerances} {
  try {
    for (const std::string& path : paths) {
      judge::require_baseline(runs_.emplace_back(judge::read_run(path)));
      setups_.push_back(judge::setups_of(runs_.back()).front());
    }
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("--expect: {}", error.what()));
  }
}

std::vector<const judge::Run*> Baselines::of_model(const Kind& kind) const {
  std::vector<const judge::Run*> found;
  for (std::size_t b = 0; b < runs_.size(); ++b) {
    if (setups_[b].device_name == kind.model && setups_[b].backend == kind.backend) {
      found.push_back(&runs_[b]);
    }
  }
  return found;
}

// Of the comparable baselines, the last with as many ranks on a host counts, or else the last.
// A soak has other rates than any suite, so it needs no baseline and is held only against a soak.
MemberChecks Baselines::choose_for(const judge::Setup& setup, const judge::Run& run) const {
  const bool soak = is_soak(run);
  MemberChecks choice;
  for (std::size_t b = 0; b < runs_.size(); ++b) {
    if (setups_[b].device_name != setup.device_name || setups_[b].backend != setup.backend ||
        is_soak(runs_[b]) != soak) {
      continue;
    }
    const bool same_ranks = setups_[b].ranks_per_host == setup.ranks_per_host;
    auto why = judge::why_not_comparable(setups_[b], setup);
    if (!why) why = judge::why_of_another_suite(runs_[b], run);
    if (why) {
      if (choice.baseline == nullptr)
        choice.obstacle = printable(runs_[b].path) + ", since " + *why;
    } else if (same_ranks || !choice.same_ranks) {
      choice = {&runs_[b], same_ranks};
    }
  }
  if (!runs_.empty() && !soak && choice.baseline == nullptr && choice.obstacle.empty()) {
    choice.obstacle = "any baseline, since none is of their device and backend";
  }
  return choice;
}

std::vector<MemberChecks> Baselines::check(const judge::Run& run, const Members& members) const {
  std::vector<MemberChecks> checks(members.all().size());
  if (runs_.empty() || run.cases.empty()) return checks;
  const std::vector<judge::Setup> setups = judge::setups_of(run);
  for (std::size_t m = 0; m < checks.size(); ++m) {
    checks[m] = choose_for(setups[members.all()[m].rank], run);
  }
  for (const judge::Run& baseline : runs_) {
    if (std::ranges::count(checks, &baseline, &MemberChecks::baseline) == 0) continue;
    for (const judge::Check& check : judge::check_baseline(baseline, run, rules_).checks) {
      if (check.expected == nullptr) continue;
      // A case that the run lacks has one check, which stands for every rank.
      const bool lacks = check.found == nullptr;
      const int end =
          lacks && !check.expected->gpu ? static_cast<int>(setups.size()) : check.rank + 1;
      for (int rank = check.rank; rank < end; ++rank) {
        // The cases of a GPU that took no part are left to the count of GPUs.
        auto owner = members.owner_of(run, lacks ? *check.expected : *check.found, rank);
        if (!owner && !check.expected->gpu) owner = rank;
        if (!owner || checks[*owner].baseline != &baseline) continue;
        CaseCheck& kept = checks[*owner].cases.emplace_back(kept_check(check, baseline, run));
        if (lacks) excuse_absence(run, kept);
      }
    }
  }
  return checks;
}

}  // namespace memstrata::fleet
