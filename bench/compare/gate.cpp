#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "bench/compare/comparison.hpp"
#include "bench/judge/health.hpp"
#include "bench/judge/text.hpp"

namespace memstrata::compare {
namespace {

using judge::Answer;

constexpr std::size_t most_lines = 12;

// Prints the worst cases with this answer, each with its worst rank. Returns how many there are.
std::size_t print_cases(const judge::BaselineReport& report, const judge::Run& run, Answer answer,
                        const Log& log) {
  std::unordered_set<const judge::CaseResult*> seen;
  for (const judge::Check& check : report.checks) {
    const bool names_found = check.expected == nullptr ||
                             (check.found != nullptr && check.found->gpu != check.expected->gpu);
    const judge::CaseResult* const result = names_found ? check.found : check.expected;
    if (check.answer != answer || !seen.insert(result).second || seen.size() > most_lines) continue;
    const bool names_rank = run.used_mpi() && check.found != nullptr;
    log.note(fmt::format(
        "{}: {}: {}: {}", answer == Answer::regression ? "regression" : "cannot tell", result->name,
        names_rank ? run.name + ", " + run.ranks.at(check.rank).describe() : run.name,
        check.cause));
  }
  return seen.size();
}

std::vector<judge::HealthFinding> health_of(const Comparison& comparison) {
  return judge::check_health(comparison.run, {.baseline = &comparison.baseline});
}

// Prints the findings with this answer. Returns how many there are.
std::size_t print_findings(const std::vector<judge::HealthFinding>& findings, const judge::Run& run,
                           Answer answer, const Log& log) {
  std::size_t count = 0;
  for (const judge::HealthFinding& finding : findings) {
    if (finding.answer != answer || ++count > most_lines) continue;
    log.note(fmt::format("{}: {}: {}", answer == Answer::regression ? "suspect" : "cannot tell",
                         run.name, finding.describe()));
  }
  return count;
}

// "2 regressions and 1 fault". A count of 0 is left out.
std::string counts_text(std::size_t cases, const char* of_cases, std::size_t findings,
                        const char* of_findings) {
  std::vector<std::string> counts;
  if (cases > 0) counts.push_back(judge::counted(cases, of_cases));
  if (findings > 0) counts.push_back(judge::counted(findings, of_findings));
  return judge::joined(counts, " and ");
}

// Returns what the user can do about cases whose noise left them undecided.
const char* remedy(const std::vector<Comparison>& comparisons) {
  const char* advice = "";
  for (const Comparison& comparison : comparisons) {
    for (const Pair& pair : comparison.pairs) {
      if (pair.judgement.change != judge::Change::unsure) continue;
      if (pair.lacks_noise()) {
        return "; they ran once, so run bench with --benchmark_repetitions=5, or give --noise";
      }
      advice = "; they are too noisy for this tolerance, so run on an idle machine, or raise it";
    }
  }
  return advice;
}

}  // namespace

bool shows_fault(const Comparison& comparison) {
  return std::ranges::count(health_of(comparison), Answer::regression,
                            &judge::HealthFinding::answer) > 0;
}

int run_gate(const std::vector<Comparison>& comparisons, const judge::BaselineRules& rules,
             const Log& log) {
  std::size_t regressions = 0;
  std::size_t undecided = 0;
  std::size_t faults = 0;
  std::size_t doubts = 0;
  std::optional<std::string> obstacle;
  for (const Comparison& comparison : comparisons) {
    const std::vector<judge::HealthFinding> findings = health_of(comparison);
    faults += print_findings(findings, comparison.run, Answer::regression, log);
    doubts += print_findings(findings, comparison.run, Answer::cannot_tell, log);
    if (comparison.run.cases.empty()) continue;
    const judge::BaselineReport report =
        judge::check_baseline(comparison.baseline, comparison.run, rules);
    if (!report.obstacle) {
      regressions += print_cases(report, comparison.run, Answer::regression, log);
      undecided += print_cases(report, comparison.run, Answer::cannot_tell, log);
    } else if (!obstacle) {
      obstacle = fmt::format("--fail-on-regression cannot compare {} with {}: {}",
                             comparison.run.path, comparison.baseline.path, *report.obstacle);
    }
  }
  if (obstacle && faults == 0) return log.error(*obstacle, exit_code::usage);
  if (faults + regressions > 0) {
    return log.error(counts_text(regressions, "regression", faults, "fault"),
                     exit_code::regression);
  }
  // An unsound baseline can show a regression, but never that there is none.
  judge::require_baseline(comparisons.front().baseline);
  if (undecided + doubts == 0) return exit_code::passed;
  return log.error(fmt::format("--fail-on-regression could not tell for {}{}",
                               counts_text(undecided, "case", doubts, "part"), remedy(comparisons)),
                   exit_code::usage);
}

}  // namespace memstrata::compare
