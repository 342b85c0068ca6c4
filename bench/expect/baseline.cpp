#include "bench/expect/baseline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <thread>

#include "bench/judge/baseline.hpp"
#include "bench/judge/health.hpp"
#include "bench/judge/reading.hpp"
#include "bench/judge/text.hpp"
#include "bench/report/formats.hpp"
#include "core/base/errors.hpp"

namespace memstrata {
namespace {

using judge::Answer;

judge::Run parse_rows(Json context, const std::vector<Row>& rows) {
  context["complete"] = true;
  return judge::parse_run(to_json(context, rows, ""), "this run");
}

// Returns for each check of a copy between GPUs that did not pass the ordinals of those at fault.
std::map<const judge::Check*, std::vector<int>> ends_at_fault(const judge::BaselineReport& report,
                                                              const judge::Run& run) {
  std::vector<const judge::Check*> copies;
  std::vector<judge::PeerPath> paths;
  for (const judge::Check& check : report.checks) {
    if (check.found == nullptr || !check.found->peer) continue;
    const judge::Gpu* const gpu = run.gpu_of(*check.found, check.rank);
    if (gpu == nullptr || !gpu->ordinal) continue;
    copies.push_back(&check);
    paths.push_back({*gpu->ordinal, *check.found->peer, check.answer != Answer::pass});
  }
  const std::vector<std::vector<int>> at_fault = judge::gpus_at_fault(paths);
  std::map<const judge::Check*, std::vector<int>> ends;
  for (std::size_t copy = 0; copy < copies.size(); ++copy) ends[copies[copy]] = at_fault[copy];
  return ends;
}

// Names the case and the rank that ran it, with the GPUs at fault, or else with the case's own.
std::string subject_of(const judge::Check& check, const judge::Run& run,
                       const std::vector<Rank>& ranks, std::vector<int> at_fault) {
  const judge::CaseResult& result =
      check.found != nullptr && (check.found->gpu || check.expected->gpu) ? *check.found
                                                                          : *check.expected;
  if (at_fault.empty() && result.gpu) at_fault = {*result.gpu};
  if (at_fault.empty()) return fmt::format("{}: {}", result.name, name_rank(ranks, check.rank));
  std::vector<std::string> names;
  for (const int ordinal : at_fault) {
    const judge::Gpu* const gpu = run.gpu_numbered(ordinal);
    const bool has_uuid = gpu != nullptr && !gpu->uuid.empty();
    names.push_back(fmt::format("GPU {}{}", ordinal, has_uuid ? ", " + gpu->uuid : ""));
  }
  return fmt::format("{}: {} ({})", result.name, run.ranks.at(check.rank).host,
                     judge::joined(names, " or "));
}

Json describe(const Finding& finding) {
  Json entry = {{"case", finding.baseline_case},
                {"rank", finding.rank},
                {"host", finding.host},
                {"figure", finding.counter},
                {"expected", finding.expected}};
  if (finding.measured)
    entry.update({{"measured", *finding.measured}, {"run_name", finding.run_case}});
  if (finding.passing_retry) entry["measured_again"] = *finding.passing_retry;
  entry["text"] = finding.text;
  return entry;
}

// Lists some findings in the context under `key`, and on standard error after `prefix`.
template <class Select>
std::size_t list(const Findings& findings, const Select& select, const char* key,
                 const char* prefix, Conclusion& conclusion) {
  Json& entries = conclusion.context[key] = Json::array();
  for (const Finding& finding : findings.list) {
    if (!select(finding)) continue;
    entries.push_back(describe(finding));
    conclusion.notes.push_back(fmt::format("{}: {}", prefix, finding.text));
  }
  return entries.size();
}

}  // namespace

judge::Run as_saved(const Json& context, const Results& results) {
  std::vector<Row> rows;
  for (const std::vector<Row>& of_case : results.rows)
    rows.insert(rows.end(), of_case.begin(), of_case.end());
  return parse_rows(context, rows);
}

Baseline::Baseline(const Options& options) : options_(options) {
  try {
    baseline_ = judge::read_run(options.expect);
    judge::require_baseline(baseline_);
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("--expect: {}", error.what()));
  }
}

void Baseline::check_comparable(const Json& context, const std::vector<Case>& cases) const {
  std::vector<Row> planned;
  planned.reserve(cases.size());
  for (const Case& next : cases) {
    planned.push_back(
        {.source = &next, .status = Status::skipped, .message = "it has not run yet"});
  }
  const judge::Run run = parse_rows(context, planned);
  if (const auto cause = judge::why_not_comparable(baseline_, run)) {
    const auto faults = judge::check_health(run, {.baseline = &baseline_});
    if (!faults.empty() && faults.front().answer == Answer::regression) return;
    throw UsageError(
        fmt::format("--expect: cannot compare this run with {}: {}", options_.expect, *cause));
  }
  bench_log.warn(judge::baseline_warnings(baseline_));
}

Findings Baseline::check(const Json& context, const Results& results,
                         const std::vector<Rank>& ranks) const {
  const judge::Run run = as_saved(context, results);
  const judge::BaselineReport report =
      judge::check_baseline(baseline_, run, {.default_tolerance = options_.expect_tolerance});
  auto at_fault = ends_at_fault(report, run);
  Findings findings;
  for (const judge::Check& check : report.checks) {
    // A failed case that the baseline lacks is reported as a failure, and needs no finding.
    if (check.expected == nullptr) continue;
    // The judge knows that a limit of the process changed the sizes, and only this process knows
    // which.
    const bool limited = check.found == nullptr && check.answer == Answer::cannot_tell &&
                         judge::limit_changed_sizes(baseline_, run);
    const std::optional<double> measured = report.obstacle ? std::nullopt : check.measured;
    const std::string cause = check.cause + (limited ? results.machine.host.limit_note : "");
    findings.list.push_back(
        {.baseline_case = check.expected->name,
         .rank = check.rank,
         .answer = report.obstacle ? Answer::cannot_tell : check.answer,
         .run_case = measured ? check.found->name : "",
         .host = run.ranks.at(check.rank).host,
         .counter = check.expected->metric.counter,
         .expected = check.expected_value(),
         .measured = measured,
         .text = fmt::format("{}: {}", subject_of(check, run, ranks, at_fault[&check]),
                             report.obstacle.value_or(cause)),
         .found_case = check.found != nullptr ? check.found->name : ""});
  }
  return findings;
}

// The tables and the file keep the first measurement.
void Baseline::retry(Findings& findings, Session& session, const Json& context,
                     const Results& first) const {
  constexpr int most_retries = 3;
  for (int attempt = 1; attempt <= most_retries; ++attempt) {
    const std::set<std::string> names = findings.cases_to_retry();
    if (names.empty()) return;
    std::vector<Case> cases;
    for (const Case& planned : first.cases) {
      if (!names.contains(planned.name)) continue;
      cases.push_back(planned);
      cases.back().index = cases.size() - 1;
    }
    const TimingOptions& timing = options_.timing;
    const double pause = timing.iterations ? 0 : std::min(4 * timing.min_seconds, 1.0) * attempt;
    std::this_thread::sleep_for(std::chrono::duration<double>(pause));
    const std::optional<Results> again = session.measure_again(cases);
    if (!again) return;
    findings.confirm(names, check(context, *again, session.ranks()));
  }
}

Findings Baseline::conclude(Session& session, const Results& results,
                            Conclusion& conclusion) const {
  // Only the end of a run describes its other GPUs.
  Json context = results.context;
  context.update(conclusion.context);
  Findings findings = check(context, results, session.ranks());
  conclusion.context["measured_again"] = findings.cases_to_retry();
  context.erase("memstrata_suite");  // A retry holds only some of the suite's cases.
  retry(findings, session, context, results);

  const auto answer_is = [](Answer answer) {
    return [answer](const Finding& finding) { return finding.answer == answer; };
  };
  const std::size_t cleared = list(
      findings, [](const Finding& finding) { return finding.passing_retry.has_value(); },
      "passed_on_retry", "passed only when measured again", conclusion);
  const std::size_t undecided =
      list(findings, answer_is(Answer::cannot_tell), "undecided", "cannot tell", conclusion);
  conclusion.regression =
      list(findings, answer_is(Answer::regression), "misses", "miss", conclusion) > 0;
  if (undecided > 0) {
    conclusion.undecided =
        fmt::format("--expect could not decide {} of {} checks", undecided, findings.list.size());
  } else if (!conclusion.regression) {
    conclusion.notes.push_back(fmt::format(
        "all {} expected cases are within {}{}", findings.list.size() / session.ranks().size(),
        options_.expect_tolerance ? fmt::format("{:g}%", 100 * *options_.expect_tolerance)
                                  : "their tolerances",
        cleared == 0
            ? ""
            : ", some only when measured again; the results hold their first measurement"));
  }
  return findings;
}

}  // namespace memstrata
