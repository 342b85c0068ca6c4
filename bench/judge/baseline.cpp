#include "bench/judge/baseline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_set>

#include "bench/judge/reading.hpp"
#include "bench/judge/text.hpp"
#include "core/base/errors.hpp"
#include "core/base/units.hpp"

namespace memstrata::judge {
namespace {

// With more noise than this, two runs can differ by a factor of 1.5 by chance.
constexpr double great_noise = 0.096;

int count_in(const Run& run, std::string_view key) {
  return static_cast<int>(std::clamp(run.context[key].number().value_or(0), 0.0, 1e9));
}

std::int64_t memory_of(const Run& run) {
  const double bytes = run.context["device_memory_bytes"].number().value_or(0);
  return static_cast<std::int64_t>(std::clamp(bytes, 0.0, 1e18));
}

bool has_less_memory(const Run& baseline, const Run& run) {
  return memory_of(run) < memory_of(baseline) / 10 * 9;
}

std::string loss_text(const CaseResult& expected, const Sample& before, const RankResult& rank,
                      double measured) {
  const Metric& metric = expected.metric;
  std::string text = fmt::format(
      "{} is {}, and {} was expected ({:+.1f}%)", metric.counter, quantity_text(measured, metric),
      quantity_text(before.median, metric), 100 * (measured / before.median - 1));
  const auto add_noise = [&text](const char* side, const std::optional<Sample>& sample) {
    const double noise = sample ? sample->noise.value_or(0) : 0;
    if (noise > 0) text += fmt::format("; {} varies by {:.1f}%", side, 100 * noise);
  };
  add_noise("the baseline", before);
  add_noise("this run", rank.sample);
  if (before.waited > disturbing_share) text += "; other work disturbed the baseline";
  if (rank.core_wait_fraction > disturbing_share) {
    text +=
        fmt::format("; it waited for a core {:.0f}% of the time", 100 * rank.core_wait_fraction);
  }
  if (rank.other_processes > 0) text += "; another process used the GPU";
  return text;
}

std::string status_text(const RankResult& rank) {
  return fmt::format("{}: {}", name_of(rank.status), rank.message);
}

// Both are then zero as far as the meter can tell.
bool both_within_uncertainty(const CaseResult& first, const CaseResult& second) {
  const auto is_within = [](const CaseResult& result) {
    return !result.credible() && result.counter("above_peak") == 0;
  };
  return is_within(first) && is_within(second);
}

// A throttled baseline expects too little. At the run's clock it could have been faster by the
// ratio of the two clocks, so a pass must hold against that too.
bool throttling_could_hide_loss(const CaseResult& expected, const Sample& before,
                                const CaseResult& found, const Sample& after, const Rules& rules) {
  const double throttled_clock = expected.median("running_clock_hz");
  const double clock = found.median("running_clock_hz");
  if (expected.median("throttled") <= 0 || throttled_clock <= 0 || clock <= throttled_clock)
    return false;
  const bool higher_is_better = expected.metric.higher_is_better;
  const double factor = higher_is_better ? clock / throttled_clock : throttled_clock / clock;
  const Sample unthrottled = moved_to(before, before.median * factor);
  return judge_samples(unthrottled, after, higher_is_better, rules).answer() != Answer::pass;
}

Check check_rank(const CaseResult& expected, const Sample& before, const CaseResult& found,
                 int rank, const BaselineRules& baseline_rules) {
  const RankResult& own = found.ranks.at(rank);
  const Rules rules = baseline_rules.for_cases(expected, own.sample ? own.sample->repetitions : 1);
  Check check{.expected = &expected,
              .found = &found,
              .rank = rank,
              .answer = Answer::regression,
              .tolerance = rules.tolerance};
  if (own.status != Status::passed) {
    // A rank that stopped because another one failed has shown nothing.
    const bool stopped = own.status == Status::skipped && found.status == Status::failed &&
                         found.rank_problems.empty();
    if (stopped || own.skip_cause == SkipCause::process_limit) check.answer = Answer::cannot_tell;
    check.cause = status_text(own);
  } else if (expected.metric.counter != found.metric.counter) {
    check.cause =
        fmt::format("the figure was {} and is {}", expected.metric.counter, found.metric.counter);
  } else if (!own.sample) {
    check.cause = "it has no figure";
  } else {
    const Judgement judgement = judge_cases(expected, found, rules, rank);
    check.measured = own.sample->median;
    check.answer = both_within_uncertainty(expected, found) ? Answer::pass : judgement.answer();
    const bool could_hide_loss =
        check.answer == Answer::pass &&
        throttling_could_hide_loss(expected, before, found, *own.sample, rules);
    if (check.answer == Answer::pass && !could_hide_loss) return check;
    check.cause = loss_text(expected, before, own, own.sample->median);
    if (could_hide_loss) {
      check.answer = Answer::cannot_tell;
      check.cause += "; the baseline was throttled, which could hide a loss";
    } else if (judgement.change == Change::not_comparable) {
      check.cause += "; a figure is above the hardware's limit or within its own uncertainty";
    } else if (!judgement.interval) {
      check.cause += "; it ran once in both";
    }
  }
  return check;
}

Check check_absent(const CaseResult& expected, const Run& baseline, const Run& run) {
  // A limit of the process is no fault of the node, but memory that has gone is one.
  const bool limited = limit_changed_sizes(baseline, run);
  Check check{.expected = &expected,
              .answer = limited ? Answer::cannot_tell : Answer::regression,
              .cause = "it was not among the cases of this run"};
  if (has_less_memory(baseline, run)) {
    check.cause +=
        fmt::format("; default sizes follow the memory, which is {} here{} and was {}",
                    format_bytes(memory_of(run)), limited ? ", under a limit of the process," : "",
                    format_bytes(memory_of(baseline)));
  }
  return check;
}

// bench --expect records the measurement that left a case undecided, which may be a later one than
// the rows hold.
bool retry_left_it_open(const Run& run, const Check& check) {
  return check.measured &&
         std::ranges::any_of(run.undecided, [&check](const RecordedFinding& finding) {
           return finding.run_name == check.found->name && finding.rank == check.rank &&
                  finding.measured && finding.measured != check.measured;
         });
}

// The logarithm of the factor by which it is worse, and 0 if it has no metric.
double loss_of(const Check& check) {
  if (!check.measured || !check.expected->sample) return 0;
  const double change = std::log(*check.measured) - std::log(check.expected->sample->median);
  return check.expected->metric.higher_is_better ? -change : change;
}

}  // namespace

std::vector<Setup> setups_of(const Run& run) {
  std::map<std::string_view, int> ranks_on_host;
  for (const Rank& rank : run.ranks) ++ranks_on_host[rank.host];
  const bool used_host = run.on_gpu() && std::ranges::any_of(run.cases, &CaseResult::placed);
  Setup setup{.device_name = "",
              .backend = run.context["backend"].text(),
              .on_gpu = run.on_gpu(),
              .threads = run.on_gpu() ? 0 : count_in(run, "threads"),
              .host_threads = used_host ? count_in(run, "host_threads") : 0,
              .flush_cache = run.context["flush_cache"].boolean().value_or(false),
              .optimized = run.context["build_type"].text() != "Debug" &&
                           !run.context["compiler_flags"].text().ends_with("(not optimized)"),
              .kokkos_tool = run.context["kokkos_tool_loaded"].boolean().value_or(false)};
  std::vector<Setup> setups;
  for (const Rank& rank : run.ranks) {
    setup.device_name = rank.device_name.empty() ? run.device_model() : rank.device_name;
    setup.ranks_per_host = ranks_on_host[rank.host];
    setups.push_back(setup);
  }
  return setups;
}

std::optional<std::string> why_not_comparable(const Setup& baseline, const Setup& run) {
  if (baseline.backend != run.backend) {
    return fmt::format("the baseline is from the {} backend, and this run from {}",
                       baseline.backend, run.backend);
  }
  if (baseline.device_name != run.device_name) {
    return fmt::format("the baseline is from another kind of device, {}, than this run's {}",
                       baseline.device_name, run.device_name);
  }
  if (baseline.flush_cache != run.flush_cache) {
    return fmt::format("the baseline ran {} --flush-cache, and this run {} it",
                       baseline.flush_cache ? "with" : "without",
                       run.flush_cache ? "with" : "without");
  }
  // A baseline that was slowed in these ways expects too little.
  if (!baseline.optimized && run.optimized)
    return "the baseline is from a build that was not optimized";
  if (baseline.kokkos_tool && !run.kokkos_tool)
    return "the baseline ran under a Kokkos tool, and this run without one";
  if (baseline.threads != run.threads) {
    return fmt::format("the baseline ran with {}, and this run with {}",
                       counted(baseline.threads, "thread"), run.threads);
  }
  if (baseline.host_threads != run.host_threads && baseline.host_threads > 0 &&
      run.host_threads > 0) {
    return fmt::format("the baseline ran with {} on the host, and this run with {}",
                       counted(baseline.host_threads, "thread"), run.host_threads);
  }
  // Ranks share their host's memory and links, so such a baseline expects too little.
  if (baseline.ranks_per_host > run.ranks_per_host) {
    return fmt::format("the baseline ran with {} ranks on a host, and this run with {}",
                       baseline.ranks_per_host, run.ranks_per_host);
  }
  return std::nullopt;
}

std::optional<std::string> why_not_comparable(const Run& baseline, const Run& run) {
  // The hosts of a job may hold different numbers of ranks, and the baseline's median mixes them.
  Setup expected = std::ranges::min(setups_of(baseline), {}, &Setup::ranks_per_host);
  expected.device_name = setups_of(baseline).front().device_name;
  const std::vector<Setup> setups = setups_of(run);
  for (std::size_t rank = 0; rank < setups.size(); ++rank) {
    if (const auto why = why_not_comparable(expected, setups[rank])) {
      return rank == 0 ? *why : fmt::format("{} ({})", *why, run.ranks[rank].describe());
    }
  }
  return std::nullopt;
}

void require_baseline(const Run& baseline) {
  require_measured(baseline);
  const auto refuse = [&baseline](const std::string& cause) {
    throw UsageError(fmt::format("cannot use {} as a baseline: {}", baseline.path, cause));
  };
  if (!baseline.complete()) refuse("its run was cut short, so it would expect too few cases");
  for (const CaseResult& result : baseline.cases) {
    if (result.status == Status::failed) {
      refuse("a case failed in it, and would go unchecked: " + result.name);
    }
    const auto metric = result.counters.find(result.metric.counter);
    if (metric != result.counters.end() && !result.sample) {
      refuse(fmt::format("{}: '{}' is not above 0", result.name, metric->first));
    }
  }
  const auto has_metric = [](const CaseResult& result) { return result.sample.has_value(); };
  if (std::ranges::none_of(baseline.cases, has_metric)) refuse("no case passed in it");
}

std::vector<std::string> baseline_warnings(const Run& baseline) {
  std::vector<std::string> lines;
  const auto warn_of = [&](bool (*is_weak)(const CaseResult&, const Sample&), const char* fault) {
    const auto weak = [is_weak](const CaseResult& result) {
      return result.sample && is_weak(result, *result.sample);
    };
    const auto example = std::ranges::find_if(baseline.cases, weak);
    if (example == baseline.cases.end()) return;
    lines.push_back(fmt::format("{} of the cases of {}, such as {}, {}",
                                std::ranges::count_if(baseline.cases, weak), baseline.path,
                                example->name, fault));
  };
  warn_of([](const CaseResult&, const Sample& sample) { return sample.waited > disturbing_share; },
          "were disturbed, so it expects too little; make it on an idle node");
  warn_of([](const CaseResult&, const Sample& sample) { return sample.noise > great_noise; },
          "vary so much that little can be decided; make it on an idle node");
  warn_of([](const CaseResult& result, const Sample&) { return result.median("throttled") > 0; },
          "were throttled, so it may expect too little");
  warn_of([](const CaseResult&, const Sample& sample) { return sample.repetitions == 1; },
          "ran once, so their noise is not known; make it with --benchmark_repetitions=5");
  return lines;
}

Rules BaselineRules::for_cases(const CaseResult& expected, int repetitions_of_run) const {
  const double fallback = default_tolerance.value_or(default_tolerance_of(expected));
  Rules rules{tolerances.of(expected, fallback), assumed_noise};
  const bool both_ran_once = expected.repetitions == 1 && repetitions_of_run == 1;
  if (both_ran_once && judges_single_runs && !assumed_noise) rules.assumed_noise = 0;
  return rules;
}

bool limit_changed_sizes(const Run& baseline, const Run& run) {
  return run.context["memory_limited"].boolean().value_or(false) && has_less_memory(baseline, run);
}

Answer BaselineReport::answer() const {
  return obstacle || checks.empty() ? Answer::cannot_tell : checks.front().answer;
}

BaselineReport check_baseline(const Run& baseline, const Run& run, const BaselineRules& rules) {
  BaselineReport report{.checks = {}, .obstacle = why_not_comparable(baseline, run)};
  if (!run.complete()) report.obstacle = run.path + " is from an interrupted run";
  const CaseList matches = match_cases(cases_of(baseline), cases_of(run));
  const auto ranks = static_cast<int>(run.ranks.size());
  std::unordered_set<const CaseResult*> checked;
  for (std::size_t place = 0; place < matches.size(); ++place) {
    const CaseResult& expected = baseline.cases[place];
    if (!expected.sample) continue;
    if (matches[place] == nullptr) {
      report.checks.push_back(check_absent(expected, baseline, run));
      continue;
    }
    checked.insert(matches[place]);
    for (int rank = 0; rank < ranks; ++rank) {
      Check check = check_rank(expected, *expected.sample, *matches[place], rank, rules);
      if (check.answer == Answer::regression && retry_left_it_open(run, check)) {
        check.answer = Answer::cannot_tell;
        check.cause += "; measuring it again did not confirm that";
      }
      report.checks.push_back(std::move(check));
    }
  }
  for (const CaseResult& result : run.cases) {
    for (int rank = 0; rank < ranks && !checked.contains(&result); ++rank) {
      if (result.ranks[rank].status != Status::failed) continue;
      report.checks.push_back({.found = &result,
                               .rank = rank,
                               .answer = Answer::regression,
                               .cause = status_text(result.ranks[rank])});
    }
  }
  std::ranges::stable_sort(report.checks, std::greater(), [](const Check& check) {
    return std::pair(check.answer, loss_of(check));
  });
  return report;
}

}  // namespace memstrata::judge
