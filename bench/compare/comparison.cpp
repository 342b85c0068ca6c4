#include "bench/compare/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "bench/judge/text.hpp"

namespace memstrata::compare {
namespace {

using judge::CaseResult;

// Returns the median of the ranks, or the rank that did worse than that: one with a worse answer,
// or else an outlier that does not pass.
Pair judge_pair(const CaseResult& before, const CaseResult& after,
                const std::vector<std::optional<int>>& counterparts,
                const judge::BaselineRules& baseline_rules) {
  const judge::Rules rules = baseline_rules.for_cases(before, after.repetitions);
  Pair shown{&before, &after, judge::judge_cases(before, after, rules), rules.tolerance,
             std::nullopt};
  if (after.ranks.size() == 1 || !shown.trusted_ratio()) return shown;

  const double sign = after.metric.higher_is_better ? -1 : 1;
  const auto badness = [sign](const judge::Judgement& judgement) {
    return std::pair(judgement.answer(), sign * judgement.ratio.value_or(1));
  };
  const judge::Answer of_median = shown.judgement.answer();
  const std::unordered_set<int> outliers(after.outliers.begin(), after.outliers.end());
  for (int rank = 0; rank < std::ssize(after.ranks); ++rank) {
    if (!after.ranks[rank].sample) continue;
    const judge::Judgement own = judge::judge_cases(before, after, rules, rank, counterparts[rank]);
    const bool stands_out = own.answer() > of_median ||
                            (own.answer() != judge::Answer::pass && outliers.contains(rank));
    if (stands_out && badness(own) > badness(shown.judgement)) {
      shown = {&before, &after, own, rules.tolerance, rank, counterparts[rank]};
    }
  }
  return shown;
}

}  // namespace

std::string Pair::verdict() const {
  return std::string(judge::word_for(judgement.change, after->metric));
}

std::optional<double> Pair::trusted_ratio() const {
  return judgement.change == judge::Change::not_comparable ? std::nullopt : judgement.ratio;
}

bool Pair::is_within_tolerance() const {
  const auto ratio = trusted_ratio();
  return ratio && std::abs(std::log(*ratio)) <= judge::tolerated_loss(tolerance);
}

bool Pair::is_skipped() const {
  using enum judge::Status;
  return (before->status == skipped || after->status == skipped) && after->status != failed;
}

Comparison::Comparison(const judge::Run& first, const judge::Run& second,
                       const judge::BaselineRules& rules, bool matches_roles)
    : baseline(first), run(second), by_role(matches_roles), only_in_run(judge::cases_of(second)) {
  const auto match = by_role ? judge::match_cases_and_roles : judge::match_cases;
  const judge::CaseList matches = match(judge::cases_of(baseline), only_in_run);
  for (std::size_t place = 0; place < matches.size(); ++place) {
    if (matches[place] == nullptr) {
      only_in_baseline.push_back(&baseline.cases[place]);
    } else {
      const CaseResult& before = baseline.cases[place];
      pairs.push_back(judge_pair(before, *matches[place],
                                 judge::counterpart_ranks(baseline, before, run), rules));
    }
  }
  const std::unordered_set<const CaseResult*> matched(matches.begin(), matches.end());
  std::erase_if(only_in_run, [&](const CaseResult* result) { return matched.contains(result); });
}

std::string Comparison::notes(const Pair& pair) const {
  std::vector<std::string> lines;
  const auto add = [&lines](const std::string& side, const std::vector<std::string>& texts) {
    for (const std::string& text : texts) lines.push_back(fmt::format("{}: {}", side, text));
  };
  if (pair.rank) lines.push_back("the value is that of " + run.ranks.at(*pair.rank).describe());
  const std::vector<std::string> earlier = baseline.notes(*pair.before);
  const std::vector<std::string> later = run.notes(*pair.after);
  add(earlier == later ? "both" : baseline.name, earlier);
  if (earlier != later) add(run.name, later);

  const std::vector<std::string> differing = judge::differing_axes(pair.row());
  const judge::AxisValue* const size = pair.after->axis("size");
  if (differing.size() == 1 && differing.front() == "size" && size != nullptr) {
    add(run.name, {"measured on " + judge::axis_text(*size)});
  } else if (!differing.empty()) {
    add(run.name, {"measured with " + judge::own_sizes(pair.row(), *pair.after)});
  }
  if (pair.before->metric.counter != pair.after->metric.counter) {
    lines.push_back(fmt::format("the metric was {} and is {}", pair.before->metric.counter,
                                pair.after->metric.counter));
  }
  for (const auto& [side, result] : {std::pair(&baseline, pair.before), {&run, pair.after}}) {
    if (result->status == judge::Status::passed && !result->sample) {
      add(side->name, {"no " + result->metric.counter});
    }
  }
  return judge::joined(lines, "; ");
}

}  // namespace memstrata::compare
